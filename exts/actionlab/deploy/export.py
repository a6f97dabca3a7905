"""Exports a run, and checks the files against the policy in its simulator."""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import Tensor

from ..configs import drop_events, terms_of
from ..env import task_env_in
from ..errors import UserError
from ..files import write_together
from ..runs import Run
from ..session import open_policy
from .c_files import to_c
from .compiled import CompiledController
from .controller import Controller, Outputs
from .describe import Description
from .onnx_file import to_onnx
from .spec import Spec

TOLERANCE = 1e-4
"""Of the torque limit, or of a full action."""
_ROBOTS, _STEPS, _EXAGGERATION = 4, 100, 5.0


@dataclass
class _Sample:
    readings: dict[str, Tensor]
    state: Tensor
    """The controller's, before this step."""


def export(run: Run, folder: Path) -> dict[str, float]:
    """Writes the three files, and returns the largest relative difference from torch of each one checked."""
    controller, samples, worst = _record(run)
    files: dict[str, str | bytes] = {
        "policy.onnx": (model := to_onnx(controller)),
        **(sources := to_c(controller.spec)),
    }
    samples += [_Sample({k: v * _EXAGGERATION for k, v in sample.readings.items()}, sample.state) for sample in samples]
    expected = [controller(*sample.readings.values(), sample.state) for sample in samples]
    differences = {"controller": worst, "policy.onnx": _compare(controller, expected, _run_onnx(model, samples))}
    if shutil.which("cc"):
        differences["controller.c"] = _compare(controller, expected, _run_c(controller, sources, samples))
    for name, difference in differences.items():
        if not difference <= TOLERANCE:
            raise UserError(f"The exported {name} differs from the policy by {difference:.2g}. Nothing was written.")
    write_together({folder / name: content for name, content in files.items()})
    return differences


def _ideal_sensors(cfg: Any) -> None:
    """Start-up events may shift what the terms report, as an encoder's offset does."""
    cfg.curriculum = None
    drop_events(cfg, "startup")
    for group in terms_of(cfg.observations).values():
        group.enable_corruption = False
        for term in terms_of(group).values():
            term.delay_min_lag = term.delay_max_lag = 0


def _record(run: Run) -> tuple[Controller, list[_Sample], float]:
    """Runs the controller beside the policy. Returns it, what it was given, and how far their actions differed."""
    samples, worst = [], 0.0
    with open_policy(run, _ROBOTS, configure=_ideal_sensors) as (env, policy):
        description, hold = Description(run.task, env, policy), task_env_in(env).hold
        controller = Controller(description.spec)
        states = torch.zeros(_ROBOTS, sum(controller.state_sizes), dtype=torch.float64)
        obs = env.get_observations()
        for _ in range(_STEPS):
            readings = description.read()
            obs, _, done, _ = env.step(policy(obs))
            applied = env.unwrapped.action_manager.action.cpu()
            applied, left = (hold.without_column(applied), hold.clock.remaining.cpu()) if hold else (applied, 0 * done)
            for robot in range(_ROBOTS):
                samples.append(_Sample({k: v[robot] for k, v in readings.items()}, states[robot].clone()))
                outputs = controller(*samples[-1].readings.values(), states[robot])
                if done[robot]:
                    states[robot] = 0
                    continue
                scale = max(1.0, float(applied[robot].abs().max()))
                action = outputs.next_state.split(controller.state_sizes)[2]
                worst = max(worst, float((action - applied[robot]).abs().max()) / scale)
                worst = max(worst, _hold_difference(controller, outputs, int(left[robot]) + 1))
                # Carrying on from the simulator's action keeps rounding errors from feeding back.
                states[robot] = outputs.next_state
                states[robot, 1], states[robot, 2 : 2 + applied.shape[1]] = left[robot], applied[robot]
    return controller, samples, worst


def _hold_difference(controller: Controller, expected: Outputs, hold: int) -> float:
    """Zero for the same hold; otherwise how much less the network liked it, which is tiny only in a tie."""
    spec: Spec = controller.spec
    if hold == int(expected.hold):
        return 0.0
    if not spec.min_hold <= hold <= spec.max_hold or spec.holds == 1:
        return 1.0
    scores = controller.network(expected.next_state[-len(spec.features) :].float())[-spec.holds :]
    return float((scores[int(expected.hold) - spec.min_hold] - scores[hold - spec.min_hold]).abs())


def _compare(controller: Controller, expected: list[Outputs], results: list[dict[str, np.ndarray]]) -> float:
    effort = np.array(controller.spec.per_joint("effort"))
    differences = []
    for want, got in zip(expected, results, strict=True):
        action = want.action.numpy()
        differences += [_hold_difference(controller, want, int(got["hold"].item()))]
        differences += list(np.abs(got["action"] - action) / max(1.0, np.abs(action).max()))
        differences += list(np.abs(got["torque"] - want.torque.numpy()) / effort) if len(effort) else []
    return float(np.max(differences))


def _run_onnx(model: bytes, samples: list[_Sample]) -> list[dict[str, np.ndarray]]:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    feeds = ({k: v.numpy() for k, v in (sample.readings | {"state": sample.state}).items()} for sample in samples)
    return [dict(zip(names, map(np.asarray, session.run(None, feed)), strict=True)) for feed in feeds]


def _run_c(controller: Controller, sources: dict[str, str], samples: list[_Sample]) -> list[dict[str, np.ndarray]]:
    with tempfile.TemporaryDirectory() as scratch:
        write_together({Path(scratch) / name: text for name, text in sources.items()})
        compiled = CompiledController(Path(scratch), controller.spec.metadata())
    results = []
    for sample in samples:
        state, readings = compiled.state, {name: value.numpy() for name, value in sample.readings.items()}
        step, left, state["action"], state["h"], state["features"] = sample.state.split(controller.state_sizes)
        state["step"], state["hold"] = int(step), int(left) + 1
        if controller.spec.solves:
            state["output"] = state["action"]
        compiled.step(readings)
        results.append({"action": state["action"].copy(), "hold": state["hold"].copy()})
        if controller.spec.joints:
            results[-1]["torque"] = compiled.torque(readings["joint_position"], readings["joint_velocity"])[1]
    return results
