"""Terminations."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import Tensor

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv

_RUNAWAY = 1e5


def diverged(env: ManagerBasedRLEnv) -> Tensor:
    """Whether any velocity in the scene is absurd or not a number. ``make_env`` adds this term to every task."""
    total = torch.zeros(env.num_envs, device=env.device)
    for robot in env.scene.articulations.values():
        total += robot.data.joint_vel.torch.abs().sum(1) + robot.data.root_com_vel_w.torch.abs().sum(1)
    for body in env.scene.rigid_objects.values():
        total += body.data.root_com_vel_w.torch.abs().sum(1)
    return ~(total < _RUNAWAY)
