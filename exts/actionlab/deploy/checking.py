"""Compares a controller with the simulator, and its two exported forms with the controller."""

from __future__ import annotations

import itertools
import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..common.outputs import write_together
from .compiled import CompiledController
from .controller import Controller, Outputs
from .recording import Step

_EXAGGERATION = 5.0


@dataclass
class Sample:
    readings: dict[str, Tensor]
    state: Tensor
    """The controller's, before this step."""
    expected: Outputs


class Check:
    """Each comparison returns its largest difference: for an action as a share of a full one, and for a torque as a
    share of the joint's limit. Where the run stayed far below that limit, the largest torque in it takes its place."""

    def __init__(self, controller: Controller, steps: list[Step]) -> None:
        self._controller, self._steps = controller, steps
        self._samples: list[Sample] = []
        figures = controller.blueprint.per_joint()
        self._strength = torch.tensor(figures["strength"])
        self._torque_scale = torch.empty(0)
        if controller.blueprint.joints:
            seen = torch.cat([substep.torque for step in steps for substep in step.substeps]).nan_to_num().abs().amax(0)
            _, _, c3, c4 = torch.tensor(figures["source"]).abs().T
            self._torque_scale = (
                torch.minimum(torch.tensor(figures["effort"]), 10 * seen).maximum(c3 + c4).clamp(min=1e-6)
            )

    def against_simulator(self) -> float:
        """Runs the controller on each robot's readings. Call this first, because it collects the others' samples."""
        differences = [0.0]
        for robot in range(len(self._steps[0].done)):
            state = fresh = torch.zeros(sum(self._controller.state_sizes))
            for step in self._steps:
                sample = self._add_sample({name: values[robot] for name, values in step.readings.items()}, state)
                outputs, hold = sample.expected, int(step.hold[robot])
                if step.done[robot]:  # the reset has wiped the action and the hold
                    if self._controller.blueprint.holds == 1:
                        differences += self._torque_differences(outputs, step, robot)
                    state = fresh
                    continue
                after, action = self._controller.unpack(outputs.next_state), step.action[robot]
                differences.append(self._hold_difference(sample, hold))
                differences.append(float(bool(outputs.woken) != bool(step.woken[robot])))
                if hold == int(outputs.hold):
                    differences += self._torque_differences(outputs, step, robot)
                    differences.append(_action_difference(after.action, action))
                # Carrying on from the simulator's action keeps rounding errors from feeding back.
                state = self._controller.pack(after._replace(action=action, left=step.hold[robot, None] - 1.0))
        self._add_hard_samples()
        return float(np.max(differences))

    def of_onnx(self, model: bytes) -> float:
        import onnxruntime

        session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
        names = [output.name for output in session.get_outputs()]
        differences: list[float] = []
        for sample in self._samples:
            feed = {name: values.numpy() for name, values in (sample.readings | {"state": sample.state}).items()}
            found = dict(zip(names, map(torch.tensor, session.run(None, feed)), strict=True))
            outputs = sample.expected._replace(**found)
            differences += self._differences(sample, outputs)
            if int(outputs.hold) != int(sample.expected.hold):
                continue
            differences.append(_action_difference(outputs.next_state, sample.expected.next_state, each=True))
            if self._controller.blueprint.joints:
                differences.append(
                    self._torque_difference(self._later(outputs, sample), self._later(sample.expected, sample))
                )
        return float(np.max(differences))

    def of_c(self, sources: dict[str, str]) -> float:
        blueprint = self._controller.blueprint
        with tempfile.TemporaryDirectory() as scratch:
            write_together({Path(scratch) / name: text for name, text in sources.items()})
            compiled = CompiledController(Path(scratch), blueprint.metadata())
        differences, state = [], compiled.state
        for sample in self._samples:
            before, readings = self._controller.unpack(sample.state), sample.readings
            state["step"], state["hold"] = int(before.steps), int(before.left) + 1
            state["action"], state["features"] = before.action, before.features
            if blueprint.joints:
                state["h"] = torch.cat([before.h, before.own_h])
            if blueprint.memory is not None:
                state["memory"] = before.memory
            if blueprint.solves:
                state["output"] = before.action
            if blueprint.budget is not None:
                state["debt"], state["budget_hz"] = float(before.debt), float(before.budget_hz)
            compiled.step(readings)
            found = sample.expected._replace(action=torch.tensor(state["action"]), hold=torch.tensor(state["hold"]))
            if blueprint.memory is not None:
                memory = self._controller.unpack(sample.expected.next_state).memory
                differences.append(_action_difference(torch.tensor(state["memory"]), memory))
            if blueprint.wake_up is not None:
                found = found._replace(woken=torch.tensor(state["woken"]))
            if blueprint.budget is not None:
                debt = self._controller.unpack(sample.expected.next_state).debt
                differences.append(_action_difference(torch.tensor(state["debt"]), debt))
            if blueprint.joints and int(found.hold) == int(sample.expected.hold):
                _, torque = compiled.torque(readings["joint_position"], readings["joint_velocity"])
                _, later = compiled.torque(*_later_state(sample))
                found = found._replace(torque=torch.tensor(torque))
                differences.append(self._torque_difference(torch.tensor(later), self._later(sample.expected, sample)))
            differences += self._differences(sample, found)
        return float(np.max(differences))

    def _add_sample(self, readings: dict[str, Tensor], state: Tensor) -> Sample:
        self._samples.append(Sample(readings, state, self._controller(*readings.values(), state)))
        return self._samples[-1]

    def _add_hard_samples(self) -> None:
        """Adds readings that saturate the controller or are not numbers, and other debts and budgets."""
        recorded = list(self._samples)
        for sample in recorded[::2]:
            self._add_sample({name: _EXAGGERATION * values for name, values in sample.readings.items()}, sample.state)
        if (budget := self._controller.blueprint.budget) is not None:
            debts, rates = (-2.0, 0.9, 1.5), (0.1, 2 * budget.range.lowest, math.nan, math.inf)
            for sample, (debt, hz) in zip(recorded, itertools.cycle(itertools.product(debts, rates))):
                account = {"debt": torch.tensor([debt * budget.reserve]), "budget_hz": torch.tensor([hz])}
                state = self._controller.unpack(sample.state)._replace(**account)
                self._add_sample(sample.readings, self._controller.pack(state))
        last = recorded[-1]
        for name, values in last.readings.items():
            for bad in (math.nan, math.inf):
                self._add_sample(last.readings | {name: values.index_fill(0, torch.tensor(0), bad)}, last.state)

    def _torque_differences(self, outputs: Outputs, step: Step, robot: int) -> Iterator[float]:
        """The simulator's motors deliver their strength times what the controller demands."""
        for index, substep in enumerate(step.substeps):
            demand = outputs.torque
            if index > 0:
                demand = self._controller.torque_of_drive(outputs, substep.position[robot], substep.velocity[robot])
            if substep.torque[robot].isfinite().all():  # the simulation may have diverged
                yield self._torque_difference(demand, substep.torque[robot] / self._strength)

    def _later(self, outputs: Outputs, sample: Sample) -> Tensor:
        return self._controller.torque_of_drive(outputs, *_later_state(sample))

    def _differences(self, sample: Sample, found: Outputs) -> Iterator[float]:
        """The action depends on the hold, so in a tie between two holds only their scores are compared."""
        expected = sample.expected
        yield float(int(found.woken) != int(expected.woken))
        yield self._hold_difference(sample, int(found.hold))
        if int(found.hold) == int(expected.hold):
            yield _action_difference(found.action, expected.action)
            if self._controller.blueprint.joints:
                yield self._torque_difference(found.torque, expected.torque)

    def _torque_difference(self, found: Tensor, expected: Tensor) -> float:
        return float(((found - expected).abs() / self._torque_scale.maximum(expected.abs())).max())

    def _hold_difference(self, sample: Sample, hold: int) -> float:
        """Zero for the same hold; otherwise how much less the network liked it, which is tiny only in a tie."""
        controller, own = self._controller, int(sample.expected.hold)
        shortest = controller.blueprint.min_hold
        if hold == own:
            return 0.0
        if min(hold, own) < shortest or hold > controller.blueprint.max_hold:
            return 1.0
        output = controller.network(controller.unpack(sample.expected.next_state).features)
        scores = controller.scores(output, controller.unpack(sample.state))
        return float((scores[own - shortest] - scores[hold - shortest]).abs())


def _later_state(sample: Sample) -> tuple[Tensor, Tensor]:
    """Returns a state of the joints that the motor loop might meet before the next control step."""
    position, velocity = (sample.readings[name].nan_to_num(0, 0, 0) for name in ("joint_position", "joint_velocity"))
    return position + 0.01, velocity - 0.1


def _action_difference(found: Tensor, expected: Tensor, each: bool = False) -> float:
    size = expected.abs() if each else expected.abs().max()
    return float(((found - expected).abs() / size.clamp(min=1.0)).max())
