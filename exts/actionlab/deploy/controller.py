"""The controller as one torch module, which is what ``policy.onnx`` holds. All its arithmetic is in float32."""

from __future__ import annotations

import json
import math
from types import SimpleNamespace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..actions import law
from ..policy.budget import next_debt, pull_of_budget
from ..policy.onnx_model import to_onnx
from .blueprint import LARGEST_READING, Blueprint

DIGIT = 2.0**23
"""float32 adds two whole numbers below this exactly. The clock counts turns in two such digits, so it cannot drift."""


class State(NamedTuple):
    """The parts of ``state``, which starts as zeros."""

    steps: Tensor
    """Run since the start. The count stops at :data:`DIGIT`."""
    left: Tensor
    """The steps for which the action still applies after the last one."""
    clock: Tensor
    """The phase's coarse and fine digit."""
    action: Tensor
    """The network's."""
    h: Tensor
    own_h: Tensor
    """After a transfer, the sum of the solved actions."""
    features: Tensor
    """The network's last inputs."""
    memory: Tensor
    """Of a recurrent network."""
    debt: Tensor
    """Of an adaptive policy, as in :mod:`actionlab.policy.budget`."""
    budget_hz: Tensor
    """An adaptive policy's last entry, which the robot's program may set. Zero stands for the export's own budget."""


class Outputs(NamedTuple):
    action: Tensor
    torque: Tensor
    hold: Tensor
    """For how many control steps this action still applies, this one included. It is 0 after a bad reading."""
    target_position: Tensor
    target_velocity: Tensor
    kp: Tensor
    kd: Tensor
    feed_forward: Tensor
    next_state: Tensor
    woken: Tensor
    """1 if a wake-up has ended the last hold early, so that this step decided anew."""


class _Decision(NamedTuple):
    action: Tensor
    hold: Tensor
    """The steps that the action lasts from now."""
    is_new: Tensor
    is_finite: Tensor
    """Whether the network gave numbers, if it was needed."""
    memory: Tensor


def _is_usable(values: Tensor, limit: float = LARGEST_READING) -> Tensor:
    """False for what is not a number, too."""
    return values.abs() <= limit


def _all(mask: Tensor) -> Tensor:
    return torch.where(mask, 0.0, 1.0).sum(0, keepdim=True) == 0


def _or_zero(keep: Tensor, values: Tensor) -> Tensor:
    return torch.where(keep, values, torch.zeros_like(values))


class Controller(nn.Module):
    """Call it once per control step, with the readings in the blueprint's order and then the state.

    After a bad reading it gives no action and a torque of damping alone, and its next good step decides anew.
    """

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = blueprint
        joints = len(blueprint.joints)
        self.state_sizes = [
            1,
            1,
            2,
            len(blueprint.action_limits),
            joints,
            joints * blueprint.solves,
            len(blueprint.features),
            0 if blueprint.memory is None else blueprint.memory.size,
            *[int(blueprint.budget is not None)] * 2,
        ]
        self.wake_up = blueprint.wake_up
        self._action_weights = torch.tensor(blueprint.action_weights)
        self._lengths = torch.arange(blueprint.min_hold, blueprint.max_hold + 1.0)
        layers: list[nn.Module] = []
        for weight, bias in blueprint.layers:
            outputs, inputs = weight.shape
            layer = nn.Linear(inputs, outputs)
            layer.load_state_dict({"weight": torch.from_numpy(weight), "bias": torch.from_numpy(bias)})
            layers += [layer, getattr(nn, blueprint.activation)()]
        self.network = nn.Sequential(*layers[:-1]).requires_grad_(False)
        self._sources = torch.tensor(blueprint.source_indices())
        self._feature = SimpleNamespace(
            **{
                name: torch.tensor([float(getattr(feature, name)) for feature in blueprint.features])
                for name in ("offset", "low", "high", "scale", "newer")
            }
        )
        self._joint = SimpleNamespace(
            **{name: torch.tensor(values) for name, values in blueprint.per_joint().items() if name != "joint_names"}
        )
        self._limits = torch.tensor(blueprint.action_limits, dtype=torch.float32)
        # Rounding up keeps a whole turn at phase 0, and not just below 1. That gains under a millionth of a turn a day.
        turn = math.floor(blueprint.control_period * blueprint.clock_hz % 1 * DIGIT**2) + 1
        self._coarse_tick, self._fine_tick = map(float, divmod(turn, int(DIGIT)))

    def unpack(self, state: Tensor) -> State:
        parts, start = [], 0
        for size in self.state_sizes:
            parts.append(state[start : start + size])
            start += size
        return State(*parts)

    def pack(self, state: State) -> Tensor:
        return torch.cat([part for part, size in zip(state, self.state_sizes, strict=True) if size])

    def forward(self, *inputs: Tensor) -> Outputs:
        *readings, packed = inputs
        before = self.unpack(packed)
        values = torch.cat(readings) if readings else packed[:0]
        readable = _all(_is_usable(values)) if readings else before.steps >= 0
        values = _or_zero(_is_usable(values), values)
        features = self._observe(values, before)
        woken = self._is_woken(features, before)
        action, hold, is_new, is_finite, memory = self._decide(features, before, woken)
        works = readable & is_finite
        after = before._replace(
            steps=torch.where(readable, (before.steps + 1).clamp(max=DIGIT), before.steps),
            left=_or_zero(works, hold - 1),
            clock=torch.where(readable, self._tick(before.clock), before.clock),
            action=_or_zero(works, action),
            features=torch.where(readable, features, before.features),
        )
        if self.blueprint.memory is not None:
            after = after._replace(memory=torch.where(works, memory, before.memory))
        if (budget := self.blueprint.budget) is not None:
            debt = next_debt(
                before.debt, is_new, self._budget_hz(before), self.blueprint.control_period, budget.reserve
            )
            given = _or_zero(before.budget_hz > 0, self._budget_hz(before))
            after = after._replace(debt=torch.where(works, debt, before.debt), budget_hz=given)
        hold, woken = _or_zero(works, hold).long(), (works & woken).long()
        if not self.blueprint.joints:
            none = packed[:0]
            return Outputs(after.action, none, hold, none, none, none, none, none, self.pack(after), woken)

        joint = self._joint
        position, velocity = (_or_zero(_is_usable(reading), reading) for reading in readings[:2])
        h = law.integrate(before.h, self._bounded(after.action), joint.h_limit)
        own, own_h = after.action, h
        if self.blueprint.solves:
            own, own_h = self._solve(after.action, h, before.own_h, position, velocity)
            after = after._replace(own_h=torch.where(works, own_h, before.own_h))
        after = after._replace(h=h)
        return self._drive(_or_zero(works, own), own_h, position, velocity, hold, self.pack(after), woken)

    def _observe(self, values: Tensor, before: State) -> Tensor:
        blueprint, feature = self.blueprint, self._feature
        phase = before.clock[:1] / DIGIT
        elapsed = (before.steps * blueprint.control_period).clamp(max=blueprint.horizon)
        times = [phase, torch.sin(2 * math.pi * phase), torch.cos(2 * math.pi * phase), elapsed]
        sources = torch.cat([values, before.action, *([before.h] if blueprint.joints else []), *times])
        now = law.clip(sources[self._sources] - feature.offset, feature.low, feature.high) * feature.scale
        from_history = (feature.newer >= 0) & (before.steps > 0)
        return torch.where(from_history, before.features[feature.newer.clamp(min=0).long()], now)

    def _tick(self, clock: Tensor) -> Tensor:
        fine = clock[1:] + self._fine_tick
        carry = (fine / DIGIT).floor()
        coarse = clock[:1] + self._coarse_tick + carry
        return torch.cat([coarse - (coarse / DIGIT).floor() * DIGIT, fine - carry * DIGIT])

    def _is_woken(self, features: Tensor, before: State) -> Tensor:
        is_holding = before.left > 0
        if self.wake_up is None:
            return is_holding & ~is_holding
        woken = is_holding & self.wake_up(before.features[None], before.action[None], features[None])
        return woken if self.blueprint.budget is None else woken & (before.debt < self.blueprint.budget.reserve)

    def _budget_hz(self, before: State) -> Tensor:
        """A budget below the policy's range counts as the lowest, and one that is not a number as the export's own."""
        budget = self.blueprint.budget
        assert budget is not None
        given = before.budget_hz.clamp(min=budget.range.lowest, max=LARGEST_READING)
        return torch.where(before.budget_hz > 0, given, torch.full_like(given, budget.default_hz))

    def scores(self, output: Tensor, before: State) -> Tensor:
        """Returns the holds' scores, from the network's output and with the pull of the budget."""
        blueprint, scores = self.blueprint, output[-self.blueprint.holds :]
        if blueprint.budget is None:
            return scores
        period, reserve = blueprint.control_period, blueprint.budget.reserve
        return scores + pull_of_budget(before.debt, self._budget_hz(before), period, reserve, self._lengths)[0]

    def _decide(self, features: Tensor, before: State, woken: Tensor) -> _Decision:
        memory = before.memory
        if self.blueprint.memory is not None:
            features, memory = self.blueprint.memory.step(features, memory)
        output, due = self.network(features[None])[0], (before.left == 0) | woken
        choice = self.scores(output, before).argmax(0, keepdim=True)
        weights, actions = self._action_weights[choice], len(self._limits)
        action = (weights @ output[: weights.shape[1] * actions].reshape(-1, actions))[0]
        return _Decision(
            action=torch.where(due, law.clip(action, -self._limits, self._limits), before.action),
            hold=torch.where(due, self._lengths[choice], before.left),
            is_new=due,
            is_finite=_all(_is_usable(output, torch.finfo(torch.float32).max)) | ~due,
            memory=memory,
        )

    def _bounded(self, action: Tensor) -> Tensor:
        """Returns the joints' part of the network's action, within the bounds that their law takes."""
        return law.clip(action[self._joint.action_columns], self._joint.low, self._joint.high)

    def _solve(
        self, action: Tensor, h: Tensor, own_h: Tensor, position: Tensor, velocity: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Returns the action that gives the torque which the network's output asks for, and the new sum of those."""
        joint = self._joint
        c1, c2, c3, c4 = joint.source.T
        forward = law.feed_forward(c3, c4, self._bounded(action), h)
        forward = law.torque_law(c1 - joint.c1, c2 - joint.c2, position - joint.default, velocity, forward)
        solved = law.solve_action(joint.c3, joint.c4, own_h, forward)
        return action.scatter(0, joint.action_columns, solved), own_h + _or_zero(joint.c4 != 0, solved)

    def _drive(
        self,
        action: Tensor,
        h: Tensor,
        position: Tensor,
        velocity: Tensor,
        hold: Tensor,
        next_state: Tensor,
        woken: Tensor,
    ) -> Outputs:
        """Adds the torque now, and the values with which a drive computes feed_forward + kp·(p* - p) + kd·(v* - v)."""
        joint, works = self._joint, hold > 0
        driving = action[joint.action_columns] if self.blueprint.solves else self._bounded(action)
        forward = _or_zero(works, law.feed_forward(joint.c3, joint.c4, driving, h))
        demand = law.torque_law(_or_zero(works, joint.c1), joint.c2, position - joint.default, velocity, forward)
        in_drive = ~(joint.held & works)
        kp, kd = _or_zero(in_drive & works, -joint.c1), _or_zero(in_drive, -joint.c2)
        by_position, by_velocity = kp > 0, (kp == 0) & (kd > 0)
        return Outputs(
            action=action,
            torque=law.limit_torque(demand, velocity, joint.effort, joint.stall, joint.speed),
            hold=hold,
            target_position=joint.default + _or_zero(by_position, forward / kp.clamp(min=1e-20)),
            target_velocity=_or_zero(by_velocity, forward / kd.clamp(min=1e-20)),
            kp=kp,
            kd=kd,
            feed_forward=torch.where(in_drive, _or_zero(~(by_position | by_velocity), forward), demand),
            next_state=next_state,
            woken=woken,
        )

    def torque_of_drive(self, outputs: Outputs, position: Tensor, velocity: Tensor) -> Tensor:
        """Returns what a drive that was given ``outputs`` demands later in the control step, within the limits."""
        demand = outputs.feed_forward + outputs.kp * (outputs.target_position - position)
        demand = demand + outputs.kd * (outputs.target_velocity - velocity)
        return law.limit_torque(demand, velocity, self._joint.effort, self._joint.stall, self._joint.speed)

    def to_onnx(self) -> bytes:
        """Returns the model, with each entry of the metadata as JSON. One without joints has no joint outputs."""
        blueprint = self.blueprint
        names = list(Outputs._fields) if blueprint.joints else ["action", "hold", "next_state", "woken"]
        if blueprint.wake_up is None:
            names.remove("woken")
        return to_onnx(
            _Selected(self, names),
            (*(torch.zeros(reading.size) for reading in blueprint.readings), torch.zeros(sum(self.state_sizes))),
            [*(reading.name for reading in blueprint.readings), "state"],
            names,
            about="A whole controller, written by actionlab.",
            metadata={key: json.dumps(value) for key, value in blueprint.metadata().items()},
        )


class _Selected(nn.Module):
    def __init__(self, controller: Controller, names: list[str]) -> None:
        super().__init__()
        self.controller, self.names = controller, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = self.controller(*inputs)
        return tuple(getattr(outputs, name) for name in self.names)
