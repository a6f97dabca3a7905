"""``ActionLab-Cartpole``: keep a pole upright on a cart."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg as Event
from isaaclab.managers import ObservationGroupCfg
from isaaclab.managers import ObservationTermCfg as Observation
from isaaclab.managers import TerminationTermCfg as Termination
from isaaclab.sim import SimulationCfg
from isaaclab.utils import configclass
from torch import Tensor

from actionlab import action_presets, hold_presets, physics_presets
from actionlab.isaac.machine import by_device
from actionlab.isaac.presets import ActionsCfg
from actionlab.mdp import observations
from actionlab.robots.tasks.parts import DEPLOY, FlatSceneCfg, TaskCfg
from actionlab_assets.classic import CARTPOLE_CFG

from ..common import or_paper, per_step, steps_to_seconds
from .shared import TimeOutCfg, joints_of, observed

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv

DT = 0.0083


def _state(env: ManagerBasedRLEnv) -> tuple[Tensor, ...]:
    """x, θ, and their rates."""
    robot = env.scene["robot"]
    cart, pole = map(robot.joint_names.index, ("slider", "hinge"))
    position, velocity = robot.data.joint_pos.torch, robot.data.joint_vel.torch
    return position[:, cart], position[:, pole], velocity[:, cart], velocity[:, pole]


def fell(env: ManagerBasedRLEnv) -> Tensor:
    x, angle, *_ = _state(env)
    return (x.abs() > 3) | (angle.abs() > math.pi / 2)


def upright(env: ManagerBasedRLEnv) -> Tensor:
    _, angle, speed, spin = _state(env)
    return torch.where(fell(env), -2.0, 1 - angle.square() - 0.01 * speed.abs() - 0.005 * spin.abs())


def _start(joint: str, position: float, velocity: float) -> Event:
    ranges = {"position_range": (-position, position), "velocity_range": (-velocity, velocity)}
    return Event(func=mdp.reset_joints_by_offset, mode="reset", params=ranges | joints_of("robot", joint))


@configclass
class SceneCfg(FlatSceneCfg):
    robot = CARTPOLE_CFG


@configclass
class PolicyCfg(ObservationGroupCfg):
    cart_position = observed(observations.joint_position)
    cart_velocity = observed(observations.joint_velocity)
    pole_angle = observed(mdp.joint_pos, params=joints_of("robot", "hinge"))
    pole_velocity = observed(mdp.joint_vel, params=joints_of("robot", "hinge"))
    integrator = Observation(func=observations.integrator)


@configclass
class TerminationsCfg(TimeOutCfg):
    fell = Termination(func=fell)


@configclass
class CartpoleEnvCfg(TaskCfg):
    actionlab = DEPLOY
    decimation = 2
    episode_length_s = steps_to_seconds(500, 2 * DT)
    sim = SimulationCfg(dt=DT, physics=physics_presets(nconmax=1, njmax=4))
    scene = SceneCfg(num_envs=or_paper(by_device(cpu=512, cuda=4096), 512), env_spacing=9.0)
    actions = ActionsCfg(
        joints=action_presets(
            ["slider"], kp=200.0, kd=20.0, position_scale=2.0, velocity_scale=10.0, torque_scale=400.0, default="torque"
        ),
        hold=hold_presets(0.01),
    )
    observations = {"policy": PolicyCfg()}
    events = {"cart": _start("slider", 1.0, 0.5), "pole": _start("hinge", math.pi / 8, math.pi / 4)}
    rewards = {"upright": per_step(upright)}
    terminations = TerminationsCfg()
