"""A user's task on the Go1 with Isaac Lab's own joint terms, whose order of joints differs between back ends.

The robot floats, and its joints are put into a scripted state before every step. So a policy's torques are the same
numbers on every back end.
"""

import math
import zlib

import torch
from isaaclab.envs import ManagerBasedRLEnvCfg, mdp
from isaaclab.managers import EventTermCfg, ObservationGroupCfg, ObservationTermCfg, RewardTermCfg, TerminationTermCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.sim import SimulationCfg
from isaaclab.utils import configclass

import actionlab
from actionlab_assets.go1 import GO1_CFG

STEPS = 12


def scripted_state(joint, step):
    """A joint's position from its default, and its velocity."""
    angle = zlib.crc32(joint.encode()) % 100 + 0.7 * step
    return 0.3 * math.sin(angle), 3 * math.cos(1.3 * angle)


def _place(env, step):
    robot = env.scene["robot"]
    position, velocity = torch.tensor([scripted_state(name, step) for name in robot.joint_names], device=env.device).T
    robot.write_joint_position_to_sim_index(position=robot.data.default_joint_pos.torch + position)
    robot.write_joint_velocity_to_sim_index(velocity=velocity.repeat(env.num_envs, 1))


def at_start(env, env_ids):
    _place(env, 0)


def after_step(env, env_ids):
    _place(env, int(env.episode_length_buf[0]))


@configclass
class PolicyCfg(ObservationGroupCfg):
    position = ObservationTermCfg(func=mdp.joint_pos_rel)
    velocity = ObservationTermCfg(func=mdp.joint_vel_rel, scale=0.1)
    last_action = ObservationTermCfg(func=mdp.last_action)


@configclass
class ActionsCfg:
    legs = mdp.JointPositionActionCfg(asset_name="robot", joint_names=[".*"], scale=0.5)


@configclass
class SceneCfg(InteractiveSceneCfg):
    robot = GO1_CFG.copy()


@configclass
class LegsEnvCfg(ManagerBasedRLEnvCfg):
    decimation = 1
    episode_length_s = 100.0
    sim = SimulationCfg(dt=0.004, gravity=(0, 0, 0), physics=actionlab.physics_presets())
    scene = SceneCfg(num_envs=4, env_spacing=2.0)
    actions = ActionsCfg()
    observations = {"policy": PolicyCfg()}
    events = {
        "start": EventTermCfg(func=at_start, mode="reset"),
        "step": EventTermCfg(func=after_step, mode="interval", interval_range_s=(0, 0), is_global_time=True),
    }
    rewards = {"speed": RewardTermCfg(func=mdp.joint_vel_l2, weight=-0.01)}
    terminations = {"time_out": TerminationTermCfg(func=mdp.time_out, time_out=True)}


@configclass
class LegsAgentCfg(actionlab.AgentCfg):
    experiment_name = "legs"
    max_iterations = 1
    init_at_random_ep_len = False

    def __post_init__(self):
        self.actor.hidden_dims = self.critic.hidden_dims = [8]
        self.algorithm.num_mini_batches = 2


def torques(env, step):
    """Each joint's torque over the first steps, by name. `step` takes one step of the policy."""
    robot, rows = env.unwrapped.scene["robot"], []
    for _ in range(STEPS):
        step()
        rows.append(robot.actuators.applied_effort.torch[0].tolist())
    return {name: [row[index] for row in rows] for index, name in enumerate(robot.joint_names)}


def torques_of(env, policy):
    env.reset()
    with torch.no_grad():
        return torques(env, lambda: env.step(policy(env.get_observations())))


actionlab.register("Legs", "legs_task:LegsEnvCfg", "legs_task:LegsAgentCfg")
