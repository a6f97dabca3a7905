"""One trial: train, then evaluate. It may run on another machine, so it hands back everything it made."""

from __future__ import annotations

import math
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from isaaclab_rl.rsl_rl import check_rsl_rl_version, create_rsl_rl_runner, handle_deprecated_rsl_rl_cfg

from ..common.names import EVALUATION_SEED
from ..evaluation.evaluate import evaluate
from ..isaac.env import build_env, task_env_in
from ..isaac.origin import Origin, with_copies
from ..isaac.overrides import resolve
from ..isaac.process import quiet
from ..isaac.runner import extend_runner, files_of_run
from ..isaac.session import open_env
from ..learning.setup import steps_per_iteration
from ..learning.transfer import transfer
from ..policy.arguments import back_end_in, key_of, portable
from ..policy.kept_files import KeptFile
from ..policy.run import Run
from .score import TrainingScore
from .spec import Point, Study

STAGES = 9
"""A trial reports its score this many times, and a search may stop it at any of them."""
_UNTRAINED = "untrained.pt"


def run_trial(
    study: Study, point: Point, seed: int, report: Callable[[int, float], None], kept: Mapping[str, KeptFile]
) -> dict[str, Any]:
    """Trains and evaluates one point.

    Args:
        study: The study.
        point: Its values.
        seed: The seed of training.
        report: Is given each stage's number and its :class:`TrainingScore`, in which switch costs count.
        kept: The study's robot files, by the argument that names each.
    """
    began, args = time.monotonic(), study.arguments(point)
    origin = Origin(study.task, portable(args))
    origin.files = {key_of(arg): kept[arg] for arg in origin.args if arg in kept}
    with tempfile.TemporaryDirectory() as scratch, quiet():
        folder, physics = Path(scratch), back_end_in(args)
        iterations, curve = _train(study, args, origin, seed, folder, report)
        run = Run.open(folder / "model.pt")
        before = evaluate(
            Run.open(folder / _UNTRAINED), study.scenario, min(study.episodes, 16), EVALUATION_SEED, physics
        )
        metrics = evaluate(run, study.scenario, study.episodes, EVALUATION_SEED, physics).metrics
        for space in study.students:
            student = transfer(run, space, [], study.student_steps, plain=True).write(folder / space)
            result = evaluate(student, study.scenario, study.episodes, EVALUATION_SEED, physics)
            metrics[f"{space}_student_return"] = result.metrics["return"]
        files = files_of_run(Path(), run.record, origin.files) | {Path("model.pt"): run.checkpoint.read_bytes()}
    outcome = {"metrics": metrics, "curve": curve, "iterations": iterations, "files": files}
    return outcome | {"untrained": before.metrics["return"], "seconds": time.monotonic() - began}


def _train(
    study: Study, args: list[str], origin: Origin, seed: int, folder: Path, report: Callable[[int, float], None]
) -> tuple[int, list]:
    extend_runner()
    cfg, agent_cfg = resolve(study.task, with_copies(args, origin.files))
    cfg.seed = agent_cfg.seed = seed
    step_dt, reference_dt = cfg.decimation * cfg.sim.dt, getattr(agent_cfg.algorithm, "reference_dt", None)
    per_iteration = cfg.scene.num_envs * steps_per_iteration(agent_cfg.num_steps_per_env, reference_dt, step_dt)
    total = agent_cfg.max_iterations = math.ceil(study.steps * ((study.step_dt or step_dt) / step_dt) / per_iteration)
    curve, done = [], 0
    with open_env(cfg, agent_cfg.clip_actions, lambda cfg: build_env(cfg, origin)) as env:
        task, agent_cfg.device = task_env_in(env), env.device
        runner = create_rsl_rl_runner(env, handle_deprecated_rsl_rl_cfg(agent_cfg, check_rsl_rl_version()))
        runner.save(str(folder / _UNTRAINED))
        scores = TrainingScore(step_dt, env.unwrapped.max_episode_length)
        task.on_step = lambda reward, ended: scores.add_step(reward - task.hold.cost if task.hold else reward, ended)
        for stage in range(1, STAGES + 1):
            if (count := math.ceil(total * stage / STAGES) - done) > 0:
                runner.learn(count, init_at_random_ep_len=done == 0 and agent_cfg.init_at_random_ep_len)
                done += count
                curve.append((done * per_iteration, scores.take()))
            _, score = curve[-1]
            report(stage, score)
        runner.save(str(folder / "model.pt"))
    return total, curve
