"""The same behaviour in another action space, or with other gains."""

from __future__ import annotations

import copy
import dataclasses
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from isaaclab.envs import mdp
from isaaclab.utils import validate
from torch import Tensor

from ..actions.generalized_cfg import COEFFICIENTS, SPACE_SETTING, GeneralizedActionCfg, generalized_term
from ..actions.stock import SPACE_OF
from ..common.configs import get_path, is_within, set_path, terms_of
from ..common.errors import UserError
from ..common.outputs import write_together
from ..isaac.env import TaskEnv, task_env_in
from ..isaac.origin import Origin
from ..isaac.overrides import in_space
from ..isaac.rebuild import Rebuilt, runner_cfg_of
from ..isaac.runner import embedded_files, files_of_run, new_record
from ..isaac.session import build_learner, open_env, open_policy
from ..mdp import observations
from ..policy.arguments import key_of
from ..policy.checkpoint import checkpoint_bytes, load_checkpoint
from ..policy.kept_files import KeptFile
from ..policy.network import OPENED, with_all_vectors
from ..policy.record import Record
from ..policy.run import Run
from .imitation import ROUND, Teacher, imitate, noise_of
from .warm_start import with_offsets

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv

_ENVS, _TEACHER_GROUP = 256, "teacher_{}"


@dataclasses.dataclass
class Student:
    """A transferred policy that is not yet written."""

    content: dict[str, Any]
    """Its checkpoint."""
    record: Record
    files: dict[str, KeptFile]
    error: float | None
    """What distillation left in its outputs, or None if nothing had to be trained."""

    def write(self, folder: Path) -> Run:
        """Writes it as a run folder, and returns that run."""
        checkpoint = folder / "model.pt"
        write_together(files_of_run(folder, self.record, self.files) | {checkpoint: checkpoint_bytes(self.content)})
        return Run.open(checkpoint)


def transfer(run: Run, space: str | None, overrides: Sequence[str], steps: int, plain: bool = False) -> Student:
    """Returns a policy whose torques are those of ``run``.

    The network keeps its outputs, and the action term solves for the new action. Where the two laws then still differ
    between control steps, the network is distilled for ``steps`` control steps to make up for it. A ``plain`` student
    is instead a new network that gives the new actions itself.
    """
    run = _on_the_generalized_action(run)
    teacher_cfg = Rebuilt(run).env_cfg
    name, old = _with_numbers(Rebuilt(run))
    prefix = f"env.actions.{name}."
    for arg in overrides:
        if not re.match(rf"{re.escape(prefix)}(c[1-4]|update)[.=]", arg):
            raise UserError(f"A transfer can change {prefix}c1 to c4 and {prefix}update, and not '{arg}'.")
    saved = load_checkpoint(run.checkpoint)
    if "RNN" in str(run.record.spec.network.get("class_name")):
        raise UserError(f"{run.name} is recurrent, and a transfer cannot carry its memory over.")
    if "actor_state_dict" not in saved:
        raise UserError(f"{run.name} is a distilled student. Transfer its teacher, and distil that again.")
    _, new = _with_numbers(Rebuilt(_in_space(run, space), overrides))
    validate(new)
    exact = not plain and _is_exact(old, new, teacher_cfg.decimation)
    settings: dict[str, Any] = {"source": None, "action_limit": old.action_limit if exact else None}
    if new.derive is not None:
        settings |= dict(zip(COEFFICIENTS, new.coefficients(), strict=True))
    if not plain:
        settings |= {"source": old.source or old.coefficients(), "h_limit": old.h_limit}
    overrides = [*overrides, *(f"{prefix}{key}={value}" for key, value in settings.items())]
    rebuilt = Rebuilt(_in_space(run, space), overrides)
    cfg = rebuilt.env_cfg
    cfg.scene.num_envs, cfg.seed, cfg.curriculum = (2 if exact else _ENVS), 0, None
    changed = [key_of(arg) for arg in overrides]
    args = [arg for arg in rebuilt.run.record.args if not is_within(key_of(arg), changed)]
    origin = Origin(run.task, [*args, *overrides], run.record.agent, rebuilt.files, run.record.unrecorded)
    lesson = None if exact else _Teaching(run, old, name)

    def build(cfg: Any) -> TaskEnv:
        return rebuilt.build(origin, None if lesson is None else lesson.add_inputs, check=False)

    error = None
    with open_env(cfg, None, build) as env:
        learner = build_learner(env, rebuilt.agent_cfg)
        task_env_in(env).final_groups = []  # imitation bootstraps nothing
        if not plain:
            actor = with_all_vectors(saved["actor_state_dict"], len(run.record.spec.hold.lengths))
            critic = with_offsets(saved["critic_state_dict"], True, learner.critic)
            weights = {"actor_state_dict": actor, "critic_state_dict": critic}
            learner.load(weights, {"actor": True, "critic": True}, strict=True)
        elif OPENED in saved["actor_state_dict"]:
            learner.get_policy().distribution.opened.copy_(saved["actor_state_dict"][OPENED])
        if lesson is not None:
            rounds = math.ceil(steps / (_ENVS * ROUND))
            error = imitate(env, learner, lesson.teacher, rounds, led=math.ceil(rounds / 20), normalize=plain)
        groups = {"actor": learner.actor.obs_groups, "critic": learner.critic.obs_groups}
        runner_cfg = runner_cfg_of(rebuilt.agent_cfg) | {"obs_groups": groups}
        record = new_record(task_env_in(env), runner_cfg, rebuilt.agent_cfg.clip_actions)
        content = {key: value for key, value in learner.save().items() if key != "optimizer_state_dict"}
    record.seed, record.num_envs = run.record.seed, run.record.num_envs
    curriculum = saved.get("actionlab", {}).get("curriculum", {})
    content["actionlab"] = {"record": record.to_dict(), "files": embedded_files(origin), "curriculum": curriculum}
    return Student(content, record, origin.files, error)


def _on_the_generalized_action(run: Run) -> Run:
    """Returns a run on one of Isaac Lab's joint actions as one on a generalized action with the same torques."""
    cfg = Rebuilt(run).env_cfg
    stock = {name: term for name, term in terms_of(cfg.actions).items() if type(term) in SPACE_OF}
    if len(stock) != 1 or not hasattr(cfg, "actionlab"):
        return run
    ((name, term),), record = stock.items(), run.record
    settings = {path: value for path, value in record.spec.settings.items() if not is_within(path, [f"actions.{name}"])}
    spec, args = dataclasses.replace(record.spec, settings=settings), in_space(record.args, SPACE_OF[type(term)])
    return dataclasses.replace(run, record=dataclasses.replace(record, args=args, spec=spec))


def _with_numbers(rebuilt: Rebuilt) -> tuple[str, GeneralizedActionCfg]:
    """Returns a task's generalized action. If it derives its coefficients, that takes building the task."""
    name, term = generalized_term(rebuilt.env_cfg)
    if term.is_derived:
        rebuilt.env_cfg.scene.num_envs = 1
        with open_env(rebuilt.env_cfg, None, lambda cfg: rebuilt.build(check=False)) as env:
            term = env.unwrapped.action_manager.get_term(name).cfg
    return name, term


def _in_space(run: Run, space: str | None) -> Run:
    """Returns the run as if it had been trained with the preset ``space``, if there is one."""
    if space is None:
        return run
    record = run.record
    settings = {path: value for path, value in record.spec.settings.items() if not SPACE_SETTING.match(f"env.{path}=")}
    spec = dataclasses.replace(record.spec, settings=settings)
    return dataclasses.replace(run, record=dataclasses.replace(record, args=in_space(record.args, space), spec=spec))


def _is_exact(old: GeneralizedActionCfg, new: GeneralizedActionCfg, decimation: int) -> bool:
    """Whether two laws that agree at the start of a control step agree until its end."""

    def feedback(cfg: GeneralizedActionCfg) -> Any:
        _, longest_delay = cfg.motor.delay
        once = cfg.update == "control" or (decimation == 1 and not longest_delay)
        return [0, 0] if once else [cfg.c1, cfg.c2]

    return feedback(old) == feedback(new)


class _Teaching:
    """A run's policy as a teacher, with the observation groups that show it the student's robot."""

    def __init__(self, run: Run, term_cfg: GeneralizedActionCfg, name: str) -> None:
        self._name = name
        with open_policy(run, 2) as session:
            std = noise_of(session.policy, session.env.get_observations())
        policy, self._spec = session.policy, session.spec
        policy.obs_groups = [_TEACHER_GROUP.format(group) for group in self._spec.groups]
        self.teacher = Teacher(term_cfg, lambda obs: policy.mlp(policy.get_latent(obs)), std)

    def add_inputs(self, student_cfg: Any) -> None:
        """Copies the policy's groups without noise, and with the teacher's own last action and h."""
        widths = {(term.group, term.name): term.width for term in self._spec.inputs or ()}
        teacher, name = self.teacher, self._name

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

        replacements: dict[Any, Any] = {mdp.last_action: last_action, observations.integrator: integrator}
        for group_name in self._spec.groups:
            group = copy.deepcopy(get_path(student_cfg.observations, group_name))
            group.enable_corruption = False
            for term_name, term in terms_of(group).items():
                term.func = replacements.get(term.func, term.func)
                term.params = {key: value for key, value in term.params.items() if not key.startswith("only_with_c")}
                if not widths.get((group_name, term_name)):
                    setattr(group, term_name, None)
            set_path(student_cfg.observations, _TEACHER_GROUP.format(group_name), group)
