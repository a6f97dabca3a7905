"""One trial: train, then evaluate. It may run on another machine, so it hands back everything it made."""

from __future__ import annotations

import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from isaaclab_rl.rsl_rl import check_rsl_rl_version, create_rsl_rl_runner, handle_deprecated_rsl_rl_cfg

from ..cli import EVALUATION_SEED
from ..env import start_run, task_env_in
from ..evaluation.evaluate import evaluate
from ..learning.setup import steps_per_iteration
from ..learning.transfer import transfer
from ..names import BACK_ENDS
from ..overrides import presets_in, resolve
from ..runs import RECORD, Run
from ..session import open_env, quiet
from .spec import Point, Study

STAGES = 9
"""A trial reports its score this many times, and a search may stop it at any of them."""


def run_trial(study: Study, point: Point, seed: int, report: Callable[[int, float], None]) -> dict[str, Any]:
    """``report`` gets each stage's number and its score: the mean training reward per second, less switch costs."""
    began, args = time.monotonic(), study.arguments(point)
    with tempfile.TemporaryDirectory() as scratch, quiet():
        folder = Path(scratch)
        iterations, curve = _train(study, args, seed, folder, report)
        physics = next((name for name in presets_in(args) if name in BACK_ENDS), None)
        run = Run.open(folder)
        metrics = evaluate(run, study.scenario, study.episodes, EVALUATION_SEED, physics).metrics
        for space in study.students:
            student = transfer(run, space, [], folder / space, study.student_steps, plain=True)[0]
            result = evaluate(student, study.scenario, study.episodes, EVALUATION_SEED, physics)
            metrics[f"{space}_student_return"] = result.metrics["return"]
        files = {name: (folder / name).read_bytes() for name in ("model.pt", RECORD)}
    outcome = {"metrics": metrics, "curve": curve, "iterations": iterations, "files": files}
    return outcome | {"seconds": time.monotonic() - began}


def _train(
    study: Study, args: list[str], seed: int, folder: Path, report: Callable[[int, float], None]
) -> tuple[int, list]:
    cfg, agent_cfg = resolve(study.task, args)
    cfg.seed = agent_cfg.seed = seed
    step_dt, reference_dt = cfg.decimation * cfg.sim.dt, getattr(agent_cfg.algorithm, "reference_dt", None)
    per_iteration = cfg.scene.num_envs * steps_per_iteration(agent_cfg.num_steps_per_env, reference_dt, step_dt)
    total = agent_cfg.max_iterations = math.ceil(study.steps * ((study.step_dt or step_dt) / step_dt) / per_iteration)
    curve, done = [], 0
    with open_env(cfg, agent_cfg.clip_actions, lambda cfg: start_run(cfg, study.task, args, folder)) as env:
        task, agent_cfg.device = task_env_in(env), env.device
        runner = create_rsl_rl_runner(env, handle_deprecated_rsl_rl_cfg(agent_cfg, check_rsl_rl_version()))
        task.on_close, rewards = None, []
        task.on_step = lambda reward: rewards.append((reward - task.hold.cost if task.hold else reward).mean())
        for stage in range(1, STAGES + 1):
            if (count := math.ceil(total * stage / STAGES) - done) > 0:
                runner.learn(count, init_at_random_ep_len=done == 0 and agent_cfg.init_at_random_ep_len)
                done += count
                curve.append((done * per_iteration, float(sum(rewards)) / len(rewards) / env.unwrapped.step_dt))
                rewards.clear()
            report(stage, curve[-1][1])
        runner.save(str(folder / "model.pt"))
    return total, curve
