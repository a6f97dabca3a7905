"""Isaac Lab's joint actions, read as points of the generalized action's space."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from isaaclab.envs import mdp
from torch import Tensor

from .actuators import Actuators
from .law import UNLIMITED

SPACE_OF = {
    mdp.JointPositionActionCfg: "position",
    mdp.JointPositionToLimitsActionCfg: "position",
    mdp.EMAJointPositionToLimitsActionCfg: "position",
    mdp.RelativeJointPositionActionCfg: "delta_position_os",
    mdp.JointVelocityActionCfg: "velocity",
    mdp.JointEffortActionCfg: "torque",
}
"""The action space of each kind of term that a generalized action can stand in for."""


@dataclass
class StockAction:
    """A running term's target, or effort, is ``offset + scale·clip(a, low, high)``. Tensors have an entry per joint."""

    space: str
    joint_names: list[str]
    scale: Tensor
    offset: Tensor
    low: Tensor
    high: Tensor

    @classmethod
    def of(cls, term: Any) -> StockAction:
        names, zero = list(term._joint_names), torch.zeros(1, term.action_dim, device=term.device)
        scale, offset = (zero + term._scale)[0], (zero + getattr(term, "_offset", 0.0))[0]
        bounds = torch.stack([zero[0] - torch.inf, zero[0] + torch.inf])
        if term.cfg.clip is not None:
            bounds = term._clip[0].T - offset
        if getattr(term.cfg, "rescale_to_limits", False):
            ids = [term._asset.joint_names.index(name) for name in names]
            lowest, highest = term._asset.data.soft_joint_pos_limits.torch[0, ids].T
            reach, offset = (highest - lowest) / 2, (highest + lowest) / 2
            scale, bounds = scale * reach, bounds.clamp(-1, 1) * reach
        low, high = (bounds / scale).nan_to_num(0.0).clamp(-UNLIMITED, UNLIMITED).sort(dim=0).values
        return cls(SPACE_OF[type(term.cfg)], names, scale, offset, low, high)

    @property
    def has_bias(self) -> bool:
        """Whether its offset adds a constant torque, for which the law has no place."""
        return self.space != "position" and bool(self.offset.any())

    def coefficients(self, actuators: Actuators) -> Tensor:
        """Returns its c1 to c4, as [4, joints]. An actuator's gains act on the targets that the term leaves at zero."""
        kp, kd, zero = actuators.stiffness, actuators.damping, torch.zeros_like(self.scale)
        gain = {"position": kp, "delta_position_os": kp, "velocity": kd, "torque": zero + 1}[self.space]
        return torch.stack([zero if self.space == "delta_position_os" else -kp, -kd, gain * self.scale, zero])
