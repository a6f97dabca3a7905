"""The two studies that need no file: which action space suits a task, and how often its policy should decide."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
from isaaclab_rl.rsl_rl import check_rsl_rl_version, create_rsl_rl_runner, handle_deprecated_rsl_rl_cfg

from ..actions.generalized_cfg import GeneralizedActionCfg
from ..actions.hold_cfg import HoldCfg
from ..actions.stock import SPACE_OF
from ..common.configs import terms_of
from ..common.errors import UserError
from ..common.names import HOLDS, SPACES
from ..evaluation.protocol import TRAINING, Protocol
from ..isaac.overrides import presets_of, resolve, usable_back_end
from ..isaac.process import quiet
from ..isaac.session import open_env
from ..learning.setup import steps_per_iteration
from ..policy.arguments import back_end_in, presets_in
from .advice import lowest_rates
from .folder import StudyFolder
from .results import Table
from .spec import Study

CONTENDERS = 3
_QUICK_STEPS, _OVERHEAD_S = 800_000, 15.0
_HOLDS_S = (0.04, 0.06, 0.1, 0.2)


def plan_question(question: str, task: str, args: Sequence[str], quick: bool, seed: int) -> Study:
    """Returns the study that answers ``spaces`` or ``rates``. Each trial is as long as the task's own training."""
    for name in set(presets_in(args)) & set(SPACES if question == "spaces" else HOLDS):
        raise UserError(f"The study of {question} chooses that itself, so leave out the preset '{name}'.")
    back_end = None if back_end_in(args) else usable_back_end(task, None)
    args = [*args, *([f"physics={back_end}"] if back_end else [])]
    with quiet():
        cfg, agent_cfg = resolve(task, args)
    step_dt = cfg.decimation * cfg.sim.dt
    rollout = steps_per_iteration(
        agent_cfg.num_steps_per_env, getattr(agent_cfg.algorithm, "reference_dt", None), step_dt
    )
    steps = agent_cfg.max_iterations * rollout * cfg.scene.num_envs
    if quick:
        steps = min(steps, max(_QUICK_STEPS, 60 * rollout * cfg.scene.num_envs))
    return Study(
        task=task,
        steps=steps,
        variants=_spaces(task, args) if question == "spaces" else _rates(task, cfg, step_dt),
        args=args,
        seeds=list(range(seed, seed + (3 if quick else 5))),
        scenario=next(iter(Protocol.of(task).scenarios), TRAINING),
        episodes=64 if quick else 256,
        step_dt=step_dt,
        prefers_low_rates=question == "rates",
        contenders=CONTENDERS,
        baseline=_own_space(task, args, cfg) if question == "spaces" else None,
    )


def _spaces(task: str, args: list[str]) -> dict[str, list[str]]:
    with quiet():
        if not set(SPACES) <= set(presets_of(task)):
            raise UserError(f"{task} has no action spaces to compare. `study rates` still applies.")
        resolve(task, [*args, f"presets={SPACES[0]}"])  # it says why, if none applies
    return {space: [f"presets={space}"] for space in SPACES}


def _own_space(task: str, args: list[str], cfg: object) -> str | None:
    """Returns the action space that the task has without a preset, if it is one of the seven."""
    if stock := {SPACE_OF[type(term)] for term in _actions(cfg).values() if type(term) in SPACE_OF}:
        return stock.pop() if len(stock) == 1 else None
    for space in SPACES:
        with quiet():
            in_space, _ = resolve(task, [*args, f"presets={space}"])
        if _laws(in_space) == _laws(cfg):
            return space
    return None


def _actions(cfg: object) -> dict[str, Any]:
    return terms_of(getattr(cfg, "actions", None))


def _laws(cfg: object) -> list[Any]:
    terms = [term for term in _actions(cfg).values() if isinstance(term, GeneralizedActionCfg)]
    return [term.derive if term.is_derived else term.coefficients() for term in terms]


def _rates(task: str, cfg: object, step_dt: float) -> dict[str, list[str]]:
    holds = [name for name, term in _actions(cfg).items() if isinstance(term, HoldCfg)]
    if not holds:
        raise UserError(f"{task} has no hold. Call actionlab.add_presets on it, or name its twin.")
    variants: dict[str, list[str]] = {f"every step ({1 / step_dt:.3g} Hz)": []}
    for steps in sorted({2, *(math.floor(seconds / step_dt + 0.1) for seconds in _HOLDS_S)} - {0, 1}):
        ends = [f"env.actions.{holds[0]}.{end}_steps={steps}" for end in ("min", "max")]
        variants[f"a hold of {steps} ({1 / (steps * step_dt):.3g} Hz)"] = ends
    return variants | {"adaptive": ["presets=adaptive"]}


def minutes_for(study: Study, folder: StudyFolder) -> float:
    """Estimates the time for the trials that are left on this machine, from two iterations of training."""
    points = len(study.points())
    trials = points + min(study.contenders or points, points) * (len(study.seeds) - 1) - len(folder.results)
    if trials <= 0:
        return 0.0
    workers, threads = torch.cuda.device_count() or len(os.sched_getaffinity(0)), torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with quiet():
            cfg, agent_cfg = resolve(study.task, study.arguments(study.points()[0]))
            with open_env(cfg, agent_cfg.clip_actions) as env:
                agent_cfg.device = env.device
                runner = create_rsl_rl_runner(env, handle_deprecated_rsl_rl_cfg(agent_cfg, check_rsl_rl_version()))
                runner.learn(1)  # it compiles
                began = time.monotonic()
                runner.learn(2)
                per_step = (time.monotonic() - began) / (2 * env.num_envs * runner.cfg["num_steps_per_env"])
    finally:
        torch.set_num_threads(threads)
    return (math.ceil(trials / workers) + 0.5) * (study.steps * per_step + _OVERHEAD_S) / 60


def run_contest(study: Study, folder: StudyFolder, run: Callable[..., None]) -> None:
    """Gives every candidate one seed, and the other seeds to the contenders."""
    first, *others = study.seeds
    run(seeds=[first])
    table = Table(study, {name: result for name, result in folder.results.items() if result["seed"] == first})
    if not (ranked := table.ranked()):
        return
    order = [ranked[0], *lowest_rates(table, 0.05)[:2], *ranked] if study.prefers_low_rates else ranked
    order = [*filter(table.is_baseline, ranked), *order]
    points = list({table.label(trials): trials[0]["point"] for trials in order}.values())
    if others:
        run(points[: study.contenders], others)
