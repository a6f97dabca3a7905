"""Pushes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from isaaclab.managers import EventTermCfg
from torch import Tensor

from .constants import constant

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv

Kick = tuple[float, float, float]
"""A change of velocity in the frame that turns with the heading: forward and left [m/s], and yaw [rad/s]."""


def add_velocity(env: ManagerBasedRLEnv, env_ids: Tensor, change: Tensor, asset_name: str = "robot") -> None:
    """Adds a :data:`Kick` per environment to the robot's velocity."""
    robot = env.scene[asset_name]
    heading = robot.data.heading_w.torch[env_ids]
    velocity = robot.data.root_com_vel_w.torch[env_ids].clone()
    velocity[:, 0] += change[:, 0] * heading.cos() - change[:, 1] * heading.sin()
    velocity[:, 1] += change[:, 0] * heading.sin() + change[:, 1] * heading.cos()
    velocity[:, 5] += change[:, 2]
    robot.write_root_com_velocity_to_sim_index(root_velocity=velocity, env_ids=env_ids)
    env.extras["pushed"] = env_ids


def push(env: ManagerBasedRLEnv, env_ids: Tensor, limits: Kick) -> None:
    """Kicks by up to ± ``limits``."""
    draws = torch.empty(len(env_ids), 3, device=env.device).uniform_(-1, 1)
    add_velocity(env, env_ids, draws * constant(tuple(limits), env.device))


def _kick_at(env: ManagerBasedRLEnv, env_ids: Tensor | None, times: tuple[float, ...], size: Kick) -> None:
    steps = torch.tensor([round(time / env.step_dt) for time in times], device=env.device)
    due = torch.isin(env.episode_length_buf, steps).nonzero().flatten()
    if len(due):
        signs = torch.randint(2, (len(due), 3), device=env.device) * 2 - 1
        add_velocity(env, due, signs * torch.tensor(size, device=env.device))


def kicks_at(times: tuple[float, ...], size: Kick) -> EventTermCfg:
    """An event that kicks by exactly ``size``, with random signs, at these times of each episode."""
    params = {"times": times, "size": size}
    return EventTermCfg(func=_kick_at, mode="interval", interval_range_s=(0, 0), is_global_time=True, params=params)
