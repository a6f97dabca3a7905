"""evoBOT's state and terminations. They use only the official link names, so they suit the official USD too."""

from __future__ import annotations

import math
from functools import cache
from typing import TYPE_CHECKING

import torch
from isaaclab.managers import ManagerTermBase, RewardTermCfg
from torch import Tensor

from actionlab.mdp.declarations import reading
from actionlab.mdp.rewards import joint_change_l2, power_l2, torque_change_l2, tracking_exp

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv

FALL_PITCH = math.radians(60)


@cache
def _wheel_indices(body_names: tuple[str, ...]) -> tuple[int, int]:
    return body_names.index("left_wheel"), body_names.index("right_wheel")


@reading("m/s", "speed of the axle's centre along the heading", estimated=True, left_right=[1], front_back=[-1])
def forward_velocity(env: ManagerBasedRLEnv) -> Tensor:
    robot = env.scene["robot"]
    left, right = _wheel_indices(tuple(robot.body_names))
    velocity, heading = robot.data.body_com_vel_w.torch, robot.data.heading_w.torch
    axle = (velocity[:, left, :2] + velocity[:, right, :2]) / 2
    return (axle[:, 0] * heading.cos() + axle[:, 1] * heading.sin())[:, None]


@reading("rad/s", "about the vertical, positive to the left", left_right=[-1], front_back=[-1])
def yaw_rate(env: ManagerBasedRLEnv) -> Tensor:
    return env.scene["robot"].data.root_com_vel_w.torch[:, 5:]


@reading("rad", "from upright, positive leaning forward", left_right=[1], front_back=[-1])
def pitch(env: ManagerBasedRLEnv) -> Tensor:
    gravity = env.scene["robot"].data.projected_gravity_b.torch
    return torch.atan2(gravity[:, :1], -gravity[:, 2:])


@reading("rad/s", "about the axle, positive tipping forward", left_right=[1], front_back=[-1])
def pitch_rate(env: ManagerBasedRLEnv) -> Tensor:
    return env.scene["robot"].data.root_com_ang_vel_b.torch[:, 1:2]


def velocity(env: ManagerBasedRLEnv) -> Tensor:
    """What the velocity command is compared with."""
    return torch.cat([forward_velocity(env), yaw_rate(env)], dim=1)


@reading("m, m/s", "of the centre of mass ahead of the axle", left_right=[1, 2], front_back=[-1, -2])
def lean(env: ManagerBasedRLEnv) -> Tensor:
    """How far the centre of mass is ahead of the axle, and how fast that changes."""
    robot = env.scene["robot"]
    left, right = _wheel_indices(tuple(robot.body_names))
    weights = robot.data.body_mass.torch / robot.data.body_mass.torch.sum(1, keepdim=True)
    weights[:, left] -= 0.5
    weights[:, right] -= 0.5
    heading = robot.data.heading_w.torch[:, None]
    along = [
        (weights * (values.torch[..., 0] * heading.cos() + values.torch[..., 1] * heading.sin())).sum(1)
        for values in (robot.data.body_com_pose_w, robot.data.body_com_vel_w)
    ]
    return torch.stack(along, dim=1)


def settling_error(env: ManagerBasedRLEnv) -> Tensor:
    """How far from its command the speed would be if it were made steady at once.

    To speed up, a balancing robot must first roll backwards, so the speed's own error punishes the right action and
    rewards it only later. This one falls at once. It is the unstable coordinate of the linearised robot's zero
    dynamics, and a quarter of a second times it is the least error that any controller still has to sum up.
    """
    offset, rate = lean(env).T
    balance = env.cfg.balance
    tipping = (balance.speed_per_pitch * offset + balance.speed_per_pitch_rate * rate) / balance.lean_per_pitch
    settled = forward_velocity(env)[:, 0] + tipping
    return (env.command_manager.get_command("velocity")[:, 0] - settled).abs()


def settling(env: ManagerBasedRLEnv, peak: float, width: float) -> Tensor:
    """Falls with :func:`settling_error`, and steeply near zero, where exploration would hide a small offset."""
    error = settling_error(env)
    return peak * torch.exp(-error / width) - error


def fell(env: ManagerBasedRLEnv) -> Tensor:
    """Tilted by more than 60°. Sideways counts too, because only the wheels collide."""
    return env.scene["robot"].data.projected_gravity_b.torch[:, 2] > -math.cos(FALL_PITCH)


@reading("rad", "positive leaning to the right", left_right=[-1], front_back=[1])
def roll(env: ManagerBasedRLEnv) -> Tensor:
    return -env.scene["robot"].data.projected_gravity_b.torch[:, 1:2].clamp(-1, 1).asin()


class strain(ManagerTermBase):
    """Table A.5's penalties on the wheels' acceleration and power, which are greatest when a wheel spins.

    Their sum counts in full while it is small, and then only by its root. Otherwise falling would be cheaper than the
    clumsy recoveries with which learning begins.
    """

    def __init__(self, cfg: RewardTermCfg, env: ManagerBasedRLEnv) -> None:
        super().__init__(cfg, env)
        self._acceleration = joint_change_l2(cfg.replace(params={}), env)

    def __call__(self, env: ManagerBasedRLEnv) -> Tensor:
        published = 1e-4 * (self._acceleration(env, "qd", per_second=True) + power_l2(env))
        return 2 * (1 + published).sqrt() - 2


class fading_penalty(ManagerTermBase):
    """The norm of one of Table 4.3's quantities, which fades as the tracking errors grow (section 4.3.3)."""

    def __init__(self, cfg: RewardTermCfg, env: ManagerBasedRLEnv) -> None:
        super().__init__(cfg, env)
        self._acceleration = joint_change_l2(cfg.replace(params={}), env)

    def __call__(self, env: ManagerBasedRLEnv, of: str) -> Tensor:
        if of == "acceleration":
            squared = self._acceleration(env, "qd", per_second=True)
        else:
            squared = {"torque_change": torque_change_l2, "power": power_l2}[of](env)
        return squared.sqrt() * tracking_exp(env, linear=2 / 3, yaw=1 / 3)
