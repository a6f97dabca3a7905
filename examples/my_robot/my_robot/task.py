"""An ordinary manager-based task. Only ``add_presets`` and the agent's base class come from actionlab."""

from pathlib import Path

import torch
from isaaclab.actuators import ImplicitActuatorCfg
from isaaclab.assets import ArticulationCfg
from isaaclab.envs import ManagerBasedRLEnv, ManagerBasedRLEnvCfg, mdp
from isaaclab.managers import EventTermCfg, ObservationGroupCfg, ObservationTermCfg, RewardTermCfg, TerminationTermCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.sim import SimulationCfg, UsdFileCfg
from isaaclab.utils import configclass

import actionlab


def upright(env: ManagerBasedRLEnv) -> torch.Tensor:
    """2 with both links pointing up, and 0 hanging."""
    return 1 - env.scene["robot"].data.joint_pos.torch.cumsum(1).cos().mean(1)


@configclass
class SceneCfg(InteractiveSceneCfg):
    robot = ArticulationCfg(
        prim_path="{ENV_REGEX_NS}/Robot",
        spawn=UsdFileCfg(usd_path=str(Path(__file__).with_name("arm.usda"))),
        init_state=ArticulationCfg.InitialStateCfg(pos=(0.0, 0.0, 0.7)),
        actuators={
            "motors": ImplicitActuatorCfg(joint_names_expr=[".*"], stiffness=4.0, damping=0.4, joint_effort_limit=6.0)
        },
    )


@configclass
class PolicyCfg(ObservationGroupCfg):
    position = ObservationTermCfg(func=mdp.joint_pos_rel)
    velocity = ObservationTermCfg(func=mdp.joint_vel_rel, scale=0.1)
    last_action = ObservationTermCfg(func=mdp.last_action)


@configclass
class LiftEnvCfg(ManagerBasedRLEnvCfg):
    decimation = 4
    episode_length_s = 3.0
    sim = SimulationCfg(dt=0.005)
    scene = SceneCfg(num_envs=512, env_spacing=1.5)
    observations = {"policy": PolicyCfg()}
    events = {
        "start": EventTermCfg(
            func=mdp.reset_joints_by_offset, mode="reset", params={"position_range": (-1, 1), "velocity_range": (0, 0)}
        )
    }
    rewards = {
        "upright": RewardTermCfg(func=upright, weight=1.0),
        "speed": RewardTermCfg(func=mdp.joint_vel_l2, weight=-0.002),
    }
    terminations = {"time_out": TerminationTermCfg(func=mdp.time_out, time_out=True)}

    def __post_init__(self) -> None:
        actionlab.add_presets(
            self, ["shoulder", "elbow"], kp=4.0, kd=0.4, position_scale=3.2, velocity_scale=15.0, torque_scale=6.0
        )


@configclass
class LiftAgentCfg(actionlab.AgentCfg):
    experiment_name = "my_robot"
    max_iterations = 60
