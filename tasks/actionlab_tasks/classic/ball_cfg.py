"""``ActionLab-BallBalance``: catch a ball on a tray with three legs, and bring it to rest in the middle."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg as Event
from isaaclab.managers import ObservationGroupCfg, SceneEntityCfg
from isaaclab.managers import ObservationTermCfg as Observation
from isaaclab.managers import TerminationTermCfg as Termination
from isaaclab.sensors import JointWrenchSensorCfg
from isaaclab.sim import SimulationCfg
from isaaclab.utils import configclass
from torch import Tensor

from actionlab import action_presets, hold_presets, physics_presets
from actionlab.isaac.machine import by_device
from actionlab.isaac.presets import ActionsCfg
from actionlab.mdp import observations
from actionlab.mdp.constants import constant
from actionlab.mdp.declarations import reading
from actionlab.robots.tasks.parts import DEPLOY, FlatSceneCfg, TaskCfg
from actionlab_assets.classic import BALANCER_CFG, BALL_CFG

from ..common import or_paper, per_step, steps_to_seconds
from .shared import TimeOutCfg, observed

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv

DT = 0.01
_UPPER_LEGS = SceneEntityCfg("wrenches", body_names=[f"upper_leg_{leg}" for leg in range(3)], preserve_order=True)


@reading("m", "of the ball, from the floor beneath the tray's resting centre")
def ball_position(env: ManagerBasedRLEnv) -> Tensor:
    return env.scene["ball"].data.root_link_pos_w.torch - env.scene.env_origins


@reading("m/s", "of the ball")
def ball_velocity(env: ManagerBasedRLEnv) -> Tensor:
    return env.scene["ball"].data.root_com_vel_w.torch[:, :3]


@reading("N, N m", "at the three hips: the x forces, then the x, y and z torques")
def hip_loads(env: ManagerBasedRLEnv, sensor_cfg: SceneEntityCfg) -> Tensor:
    wrenches = mdp.body_incoming_wrench(env, sensor_cfg).view(env.num_envs, 3, 6).transpose(1, 2)
    return torch.cat([wrenches[:, 0], wrenches[:, 3:].flatten(1)], dim=1)


def at_rest(env: ManagerBasedRLEnv) -> Tensor:
    distance = (ball_position(env) - constant((0.0, 0.0, 0.7), env.device)).norm(dim=1)
    return 1 / ((1 + distance) * (1 + ball_velocity(env).norm(dim=1)))


def dropped(env: ManagerBasedRLEnv) -> Tensor:
    return ball_position(env)[:, 2] < 0.15


def throw(env: ManagerBasedRLEnv, env_ids: Tensor | slice) -> None:
    """From 2 to 3 m up, downwards at 5 m/s, and inwards the faster the further out it starts."""
    origins = env.scene.env_origins[env_ids]
    out, turn, height, speed = torch.rand(4, len(origins), 1, device=env.device)
    direction, zero = torch.cat([(2 * math.pi * turn).cos(), (2 * math.pi * turn).sin()], dim=1), 0 * origins
    position = origins + torch.cat([(0.001 + 0.399 * out) * direction, 2 + height], dim=1)
    velocity = torch.cat([-2 * speed * out * direction, zero[:, :1] - 5, zero], dim=1)
    ball = env.scene["ball"]
    ball.write_root_pose_to_sim_index(root_pose=torch.cat([position, zero, zero[:, :1] + 1], dim=1), env_ids=env_ids)
    ball.write_root_velocity_to_sim_index(root_velocity=velocity, env_ids=env_ids)


@configclass
class SceneCfg(FlatSceneCfg):
    robot = BALANCER_CFG
    ball = BALL_CFG
    wrenches = or_paper(None, JointWrenchSensorCfg(prim_path="{ENV_REGEX_NS}/Robot"))


@configclass
class PolicyCfg(ObservationGroupCfg):
    knee_position = observed(observations.joint_position)
    knee_velocity = observed(observations.joint_velocity)
    ball_position = observed(ball_position)
    ball_velocity = observed(ball_velocity)
    hip_loads = or_paper(
        None, Observation(func=hip_loads, params={"sensor_cfg": _UPPER_LEGS}, clip=(-100, 100), scale=0.05)
    )
    integrator = Observation(func=observations.integrator)


@configclass
class TerminationsCfg(TimeOutCfg):
    dropped = Termination(func=dropped)


@configclass
class BallBalanceEnvCfg(TaskCfg):
    actionlab = DEPLOY
    decimation = 1
    episode_length_s = steps_to_seconds(600, DT)
    sim = SimulationCfg(dt=DT, physics=physics_presets(nconmax=8, njmax=48, tolerance=1e-4))
    scene = SceneCfg(num_envs=or_paper(by_device(cpu=512, cuda=4096), 4096), env_spacing=2.0)
    actions = ActionsCfg(
        joints=action_presets(
            ["knee_."],
            kp=400.0,
            kd=40.0,
            position_scale=0.6,
            velocity_scale=5.0,
            torque_scale=15.0,
            points={"delta_position_ms": {"c4": 400.0 * 0.2, "h_limit": 6.0}},
        ),
        hold=hold_presets(0.01),
    )
    observations = {"policy": PolicyCfg()}
    events = {"scene": Event(func=mdp.reset_scene_to_default, mode="reset"), "ball": Event(func=throw, mode="reset")}
    rewards = {"at_rest": per_step(at_rest)}
    terminations = TerminationsCfg()
