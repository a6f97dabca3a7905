"""evoBOT's state and terminations. They use only the official link names, so they suit the official USD too."""

from __future__ import annotations

import math
from functools import cache
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from actionlab.mdp.observations import reading

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv

FALL_PITCH = math.radians(60)


@cache
def _wheel_indices(body_names: tuple[str, ...]) -> tuple[int, int]:
    return body_names.index("left_wheel"), body_names.index("right_wheel")


@reading("m/s", "speed of the axle's centre along the heading")
def forward_velocity(env: ManagerBasedRLEnv) -> Tensor:
    robot = env.scene["robot"]
    left, right = _wheel_indices(tuple(robot.body_names))
    velocity, heading = robot.data.body_com_vel_w.torch, robot.data.heading_w.torch
    axle = (velocity[:, left, :2] + velocity[:, right, :2]) / 2
    return (axle[:, 0] * heading.cos() + axle[:, 1] * heading.sin())[:, None]


@reading("rad/s", "about the vertical, positive to the left")
def yaw_rate(env: ManagerBasedRLEnv) -> Tensor:
    return env.scene["robot"].data.root_com_vel_w.torch[:, 5:]


@reading("rad", "from upright, positive leaning forward")
def pitch(env: ManagerBasedRLEnv) -> Tensor:
    gravity = env.scene["robot"].data.projected_gravity_b.torch
    return torch.atan2(gravity[:, :1], -gravity[:, 2:])


@reading("rad/s", "about the axle, positive tipping forward")
def pitch_rate(env: ManagerBasedRLEnv) -> Tensor:
    return env.scene["robot"].data.root_com_ang_vel_b.torch[:, 1:2]


def velocity(env: ManagerBasedRLEnv) -> Tensor:
    """What the velocity command is compared with."""
    return torch.cat([forward_velocity(env), yaw_rate(env)], dim=1)


def fell(env: ManagerBasedRLEnv) -> Tensor:
    """Tilted by more than 60°. Sideways counts too, because only the wheels collide."""
    return env.scene["robot"].data.projected_gravity_b.torch[:, 2] > -math.cos(FALL_PITCH)
