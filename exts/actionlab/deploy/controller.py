"""The controller as one torch module, which is what ``policy.onnx`` holds."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..actions import law
from .spec import Spec


class Outputs(NamedTuple):
    action: Tensor
    torque: Tensor
    hold: Tensor
    """For how many control steps this action still applies, this one included."""
    target_position: Tensor
    target_velocity: Tensor
    kp: Tensor
    kd: Tensor
    feed_forward: Tensor
    next_state: Tensor


class Controller(nn.Module):
    """Call it once per control step, with the readings in the spec's order and then the state.

    The state starts as zeros. It holds the steps run, the steps left of the hold, the network's action, its h (then the
    solved action's, after a transfer) and the network's inputs, in double precision so that the clock stays exact.
    """

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.spec = spec
        self.state_sizes = [1, 1, len(spec.action_limits), len(spec.joints) * (1 + spec.solves), len(spec.features)]
        layers: list[nn.Module] = []
        for weight, bias in spec.layers:
            layer = nn.Linear(*weight.shape[::-1])
            layer.load_state_dict({"weight": torch.from_numpy(weight), "bias": torch.from_numpy(bias)})
            layers += [layer, getattr(nn, spec.activation)()]
        self.network = nn.Sequential(*layers[:-1]).requires_grad_(False)
        self._sources = torch.tensor(spec.source_indices())
        self._feature = {
            name: torch.tensor([getattr(feature, name) for feature in spec.features])
            for name in ("offset", "low", "high", "scale", "newer")
        }
        names = ("action", "c1", "c2", "c3", "c4", "h_limit", "default", "effort", "stall", "speed", "held")
        self._joint = {name: torch.tensor(spec.per_joint(name)) for name in (*names, "source")}
        self._limits = torch.tensor(spec.action_limits)

    def forward(self, *inputs: Tensor) -> Outputs:
        spec, (*readings, state) = self.spec, inputs
        step, left, action, h, before = state.split(self.state_sizes)
        action, h, own_h = action.float(), h[: len(spec.joints)].float(), h[len(spec.joints) :].float()
        seen = self._observe(torch.cat([*readings, action, h]), step, before.float())
        output, due = self.network(seen), left == 0
        action = torch.where(due, law.clip(output[: len(action)], -self._limits, self._limits), action)
        choice = output[len(action) :].argmax(0, keepdim=True) if spec.holds > 1 else torch.zeros_like(left)
        left = torch.where(due, spec.min_hold + choice.double(), left)
        if spec.joints:
            h = law.integrate(h, action[self._joint["action"]], self._joint["h_limit"])
        own, own_h = self._solve(action, h, own_h, *readings[:2]) if spec.solves else (action, h)
        torque, *drive = self._drive(own, own_h, *readings[:2]) if spec.joints else [h] * 6
        kept = [action, h, own_h, seen] if spec.solves else [action, h, seen]
        state = torch.cat([step + 1, left - 1, *(part.double() for part in kept)])
        return Outputs._make([own, torque, left.long(), *drive, state])

    def _solve(self, action: Tensor, h: Tensor, own_h: Tensor, position: Tensor, velocity: Tensor) -> list[Tensor]:
        j = self._joint
        c1, c2, c3, c4 = j["source"].T
        forward = law.feed_forward(c3, c4, action[j["action"]], h)
        forward = law.torque_law(c1 - j["c1"], c2 - j["c2"], position - j["default"], velocity, forward)
        solved = law.solve_action(j["c3"], j["c4"], own_h, forward)
        return [action.scatter(0, j["action"], solved), own_h + solved * (j["c4"] != 0)]

    def _observe(self, values: Tensor, step: Tensor, before: Tensor) -> Tensor:
        spec, feature = self.spec, self._feature
        period, cycles = torch.tensor([spec.control_period, spec.control_period * spec.clock_hz], dtype=torch.float64)
        turns = step * cycles + 1e-9
        phase, elapsed = (turns - turns.floor()).float(), (step * period).float().clamp(max=spec.horizon)
        values = torch.cat([values, phase, torch.sin(2 * math.pi * phase), torch.cos(2 * math.pi * phase), elapsed])
        now = law.clip(values[self._sources] - feature["offset"], feature["low"], feature["high"]) * feature["scale"]
        return torch.where((feature["newer"] >= 0) & (step > 0), before[feature["newer"].clamp(min=0)], now)

    def _drive(self, action: Tensor, h: Tensor, position: Tensor, velocity: Tensor) -> list[Tensor]:
        """The torque now, and the values with which a drive computes feed_forward + kp·(p* - p) + kd·(v* - v)."""
        j = self._joint
        forward = law.feed_forward(j["c3"], j["c4"], action[j["action"]], h)
        demand = law.torque_law(j["c1"], j["c2"], position - j["default"], velocity, forward)
        torque = law.limit_torque(demand, velocity, j["effort"], j["stall"], j["speed"])
        kp, kd = -j["c1"] * ~j["held"], -j["c2"] * ~j["held"]
        to_position, to_velocity = torch.where(kp > 0, 1 / kp, 0.0), torch.where((kp == 0) & (kd > 0), 1 / kd, 0.0)
        rest = torch.where(j["held"], demand, forward * ((kp == 0) & (kd == 0)))
        return [torque, j["default"] + forward * to_position, forward * to_velocity, kp, kd, rest]
