"""The same behaviour in another action space, or with other gains."""

from __future__ import annotations

import copy
import dataclasses
import math
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from isaaclab.envs import ManagerBasedRLEnv, mdp
from isaaclab.utils import validate
from torch import Tensor

from ..actions.generalized_cfg import SPACE_SETTING, GeneralizedActionCfg, generalized_term
from ..configs import get_path, set_path, terms_of
from ..env import start_run, task_env_in
from ..errors import UserError
from ..mdp import observations
from ..overrides import in_space
from ..runs import Run, load_checkpoint, write_record
from ..session import build_learner, open_env, open_policy, quiet
from .checkpoints import write_checkpoint
from .imitation import ROUND, Teacher, imitate, noise_of
from .setup import layout_of

_ENVS, _TEACHER_GROUP = 256, "teacher_{}"


def transfer(
    run: Run, space: str | None, overrides: Sequence[str], out: Path, steps: int, plain: bool = False
) -> tuple[Run, float | None]:
    """Writes a run to ``out`` whose torques are those of ``run``.

    The network keeps its outputs, and the action term solves for the new action. Where the two laws then still differ
    between control steps, the network is distilled for ``steps`` control steps to make up for it. A ``plain`` student
    is instead a new network that gives the new actions itself.

    Returns:
        The new run, and the error that distillation left in its outputs, or None if nothing had to be trained.
    """
    with quiet():
        teacher_cfg = run.rebuild()[0]
        name, old = generalized_term(teacher_cfg)
        prefix = f"env.actions.{name}."
        for arg in overrides:
            if not re.match(rf"{re.escape(prefix)}(c[1-4]|update)[.=]", arg):
                raise UserError(f"A transfer can change {prefix}c1 to c4 and {prefix}update, and not '{arg}'.")
        new = generalized_term(_with_law(run, space, overrides).rebuild()[0])[1]
    validate(new)
    exact = not plain and _is_exact(old, new, teacher_cfg.decimation)
    settings: dict[str, Any] = {"source": None, "action_limit": old.action_limit if exact else None}
    if not plain:
        settings |= {"source": old.source or old.coefficients(), "h_limit": old.h_limit}
    student = _with_law(run, space, [*overrides, *(f"{prefix}{key}={value}" for key, value in settings.items())])
    with quiet():
        cfg, agent_cfg = student.rebuild()
    cfg.scene.num_envs, cfg.seed, cfg.curriculum = (2 if exact else _ENVS), 0, None
    teacher = None if exact else _teacher(run, old, cfg, name)
    saved, error = load_checkpoint(run.checkpoint), None
    with (
        tempfile.TemporaryDirectory() as scratch,
        open_env(cfg, None, lambda cfg: start_run(cfg, run.task, student.record["args"], Path(scratch))) as env,
    ):
        task = task_env_in(env)
        task.folder = None  # this is no training run, so there is nothing to save or print on closing
        learner = build_learner(env, agent_cfg)
        if not plain:
            learner.load(saved, {"actor": True, "critic": True}, strict=True)
        if teacher is not None:
            rounds = math.ceil(steps / (_ENVS * ROUND))
            error = imitate(env, learner, teacher, rounds, led=math.ceil(rounds / 20), normalize=plain)
        content = learner.save()
    del content["optimizer_state_dict"]
    if "actionlab" in content:
        content["actionlab"]["curriculum"] = saved.get("actionlab", {}).get("curriculum", {})
    assert task.record is not None
    write_record(out, task.record)
    write_checkpoint(out / "model.pt", content)
    return Run.open(out), error


def _with_law(run: Run, space: str | None, overrides: Sequence[str]) -> Run:
    """The run's record with another action space, and with ``overrides`` in place of its own values for them."""
    changed = {arg.partition("=")[0] for arg in overrides}
    args = [arg for arg in in_space(run.record["args"], space) if arg.partition("=")[0] not in changed]
    settings = {
        path: value
        for path, value in run.record["env"].items()
        if not any(f"{key}.".startswith(f"env.{path}.") for key in changed)
        and not (space and SPACE_SETTING.match(f"env.{path}="))
    }
    return dataclasses.replace(run, record=run.record | {"args": [*args, *overrides], "env": settings})


def _is_exact(old: GeneralizedActionCfg, new: GeneralizedActionCfg, decimation: int) -> bool:
    """Whether two laws that agree at the start of a control step agree until its end."""

    def feedback(cfg: GeneralizedActionCfg) -> Any:
        once = cfg.update == "control" or (decimation == 1 and not cfg.motor.delay[1])
        return [0, 0] if once else cfg.coefficients()[:2]

    return feedback(old) == feedback(new)


def _teacher(run: Run, term_cfg: GeneralizedActionCfg, student_cfg: Any, name: str) -> Teacher:
    """The run's policy. Its inputs are added to the student's task, without noise."""
    with open_policy(run, 2) as (env, policy):
        std = noise_of(policy, env.get_observations())
        widths = {group: dict(layout_of(task_env_in(env), [group])) for group in policy.obs_groups}
    teacher = Teacher(term_cfg, lambda obs: policy.mlp(policy.get_latent(obs)), std)

    def own(env: ManagerBasedRLEnv, state: Tensor) -> Tensor:
        running = env.episode_length_buf[:, None] > 0
        return torch.zeros_like(env.action_manager.get_term(name).h) + state * running

    def last_action(env: ManagerBasedRLEnv, action_name: str | None = None) -> Tensor:
        manager = env.action_manager
        if action_name is not None:
            return own(env, teacher.action) if action_name == name else mdp.last_action(env, action_name)
        parts = dict(zip(manager.active_terms, manager.action.split(manager.action_term_dim, dim=1), strict=True))
        return torch.cat(list((parts | {name: own(env, teacher.action)}).values()), dim=1)

    def integrator(env: ManagerBasedRLEnv, action_name: str = name) -> Tensor:
        return own(env, teacher.h)

    for group_name in policy.obs_groups:
        group = copy.deepcopy(get_path(student_cfg.observations, group_name))
        group.enable_corruption = False
        for term_name, term in terms_of(group).items():
            term.func = {mdp.last_action: last_action, observations.integrator: integrator}.get(term.func, term.func)
            term.params = {key: value for key, value in term.params.items() if not key.startswith("only_with_c")}
            if not widths[group_name][term_name]:
                setattr(group, term_name, None)
        set_path(student_cfg.observations, _TEACHER_GROUP.format(group_name), group)
    policy.obs_groups = [_TEACHER_GROUP.format(group) for group in policy.obs_groups]
    return teacher
