"""The Go1's reward terms that Isaac Lab does not have."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
from isaaclab.managers import ManagerTermBase, RewardTermCfg
from torch import Tensor

from actionlab.mdp.constants import constant
from actionlab.mdp.observations import phase
from actionlab_assets.figures import GO1 as FIGURES
from actionlab_assets.figures import LEGS, PARTS

from .feet import RADIUS, feet_of
from .terms import imu_velocity, motor_torque

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv

_STEP_HEIGHT = 0.1
_SOFT_RANGES = tuple(tuple(0.95 * FIGURES[part]["range"][end] for part in PARTS) * 4 for end in (0, 1))
_TROT = (0.0, 0.5, 0.5, 0.0)


def _joints(env: ManagerBasedRLEnv) -> Tensor:
    return env.action_manager.get_term("joints").q


def _command(env: ManagerBasedRLEnv) -> Tensor:
    return env.command_manager.get_command("velocity")


def _moving(env: ManagerBasedRLEnv) -> Tensor:
    return _command(env).norm(dim=1) > 0.01


def _slide_squared(env: ManagerBasedRLEnv) -> Tensor:
    return feet_of(env).velocity[:2].square().sum(0)


def vertical_speed(env: ManagerBasedRLEnv) -> Tensor:
    return (imu_velocity(env) * env.scene["robot"].data.projected_gravity_b.torch).sum(1).square()


def roll_pitch_rate(env: ManagerBasedRLEnv) -> Tensor:
    return env.scene["robot"].data.root_com_vel_w.torch[:, 3:5].square().sum(1)


def joint_limits(env: ManagerBasedRLEnv) -> Tensor:
    term = env.action_manager.get_term("joints")
    angle = term.q + env.scene["robot"].data.default_joint_pos.torch[:1, term.joint_ids]
    low, high = constant(_SOFT_RANGES, env.device)
    return (angle - angle.clamp(low, high)).abs().sum(1)


def pose(env: ManagerBasedRLEnv) -> Tensor:
    return torch.exp(-_joints(env).square() @ constant((1.0, 1.0, 0.1) * 4, env.device))


def stand_still(env: ManagerBasedRLEnv) -> Tensor:
    return _joints(env).abs().sum(1) * ~_moving(env)


def torque(env: ManagerBasedRLEnv) -> Tensor:
    applied = motor_torque(env)
    return applied.norm(dim=1) + applied.abs().sum(1)


def energy(env: ManagerBasedRLEnv) -> Tensor:
    return (motor_torque(env) * env.action_manager.get_term("joints").qd).abs().sum(1)


def foot_clearance(env: ManagerBasedRLEnv) -> Tensor:
    return ((feet_of(env).position[2] - _STEP_HEIGHT).abs() * _slide_squared(env).sqrt().sqrt()).sum(1)


def foot_height(env: ManagerBasedRLEnv) -> Tensor:
    feet = feet_of(env)
    return ((feet.peak / _STEP_HEIGHT - 1).square() * feet.landed).sum(1) * _moving(env)


def foot_slip(env: ManagerBasedRLEnv) -> Tensor:
    return (_slide_squared(env) * feet_of(env).contact).sum(1) * _moving(env)


def air_time(env: ManagerBasedRLEnv) -> Tensor:
    feet = feet_of(env)
    return ((feet.air_time - 0.1) * feet.landed).sum(1) * _moving(env)


def foot_phases(env: ManagerBasedRLEnv, frequency: float) -> Tensor:
    """Of a trot: stance below 0.5, swing above."""
    return (phase(env, frequency) + constant(_TROT, env.device)).frac()


def trot(env: ManagerBasedRLEnv, frequency: float, height: float) -> Tensor:
    """The recipe's guide: how far the feet are from the heights of a trot, or from the floor at a standstill."""
    swing = (1.5 * torch.sin(2 * math.pi * (foot_phases(env, frequency) - 0.5))).clamp(0, 1)
    wanted = RADIUS + height * swing * _moving(env)[:, None]
    return (feet_of(env).position[2] - wanted).abs().sum(1)


def desired_contact(foot_phase: Tensor) -> Tensor:
    """1 in stance and 0 in swing, with smooth edges."""
    a, b, c, d = (torch.special.ndtr((foot_phase - start) / 0.07) for start in (0.0, 0.5, 1.0, 1.5))
    return a * (1 - b) + c * (1 - d)


class swing_force(ManagerTermBase):
    def __init__(self, cfg: RewardTermCfg, env: ManagerBasedRLEnv) -> None:
        super().__init__(cfg, env)
        order = env.scene["contacts"].find_sensors([f"{leg}_.*" for leg in LEGS], preserve_order=True)[0]
        self._order = torch.as_tensor(order, device=env.device)

    def __call__(self, env: ManagerBasedRLEnv, frequency: float) -> Tensor:
        force = env.scene["contacts"].data.net_forces_w.torch.square().sum(-1)[:, self._order]
        return ((1 - desired_contact(foot_phases(env, frequency))) * torch.exp(-force / 100)).sum(1)


def stance_speed(env: ManagerBasedRLEnv, frequency: float) -> Tensor:
    return (desired_contact(foot_phases(env, frequency)) * torch.exp(-_slide_squared(env) / 10)).sum(1)


def swing_height(env: ManagerBasedRLEnv, frequency: float) -> Tensor:
    foot_phase = foot_phases(env, frequency)
    wanted = 0.08 * (1 - (4 * foot_phase - 3).abs()).clamp(min=0) + 0.02
    return ((1 - desired_contact(foot_phase)) * (feet_of(env).position[2] - wanted).square()).sum(1)


def raibert(env: ManagerBasedRLEnv, frequency: float, width: float = 0.30, length: float = 0.45) -> Tensor:
    """The squared distance of the feet from the places that the Raibert heuristic gives."""
    data, command = env.scene["robot"].data, _command(env)
    x, y = feet_of(env).position[:2] - data.root_link_pos_w.torch.T[:2, :, None]
    cos, sin = data.heading_w.torch.cos()[:, None], data.heading_w.torch.sin()[:, None]
    front, left = constant(tuple(LEGS.values()), env.device).T
    lead = ((1 - 2 * foot_phases(env, frequency)).abs() - 0.5) / (2 * frequency)
    wanted_x = front * length / 2 + lead * command[:, :1]
    wanted_y = left * width / 2 + lead * (command[:, 1:2] + front * command[:, 2:] * length / 2)
    return ((cos * x + sin * y - wanted_x).square() + (cos * y - sin * x - wanted_y).square()).sum(1)
