"""``ActionLab-Go1-Joystick``: TARC's task, which is MuJoCo Playground's ``Go1JoystickFlatTerrain``."""

from __future__ import annotations

import math
from typing import Any, ClassVar

from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg as Event
from isaaclab.managers import ObservationGroupCfg, SceneEntityCfg
from isaaclab.managers import ObservationTermCfg as Observation
from isaaclab.managers import RewardTermCfg as Reward
from isaaclab.managers import TerminationTermCfg as Termination
from isaaclab.utils import configclass
from isaaclab.utils.noise import UniformNoiseCfg
from isaaclab_tasks.utils import preset

from actionlab import hold_presets
from actionlab.isaac.machine import by_device
from actionlab.isaac.presets import when_holding
from actionlab.mdp import observations
from actionlab.mdp.curricula import ramp
from actionlab.mdp.rewards import fall, tilt_beyond, tracking_exp, tracking_sharp
from actionlab_assets.go1 import GO1_CFG

from ..common import FlatSceneCfg, TaskCfg, ground_contact, or_deploy, or_paper
from . import rewards, shared, terms
from .feet import reset_feet
from .protocols import DECISION_COST

EPISODE_S = 20.0
MEAN_WAIT_S = 5.0
LIMITS = (1.5, 0.8, 1.2)
STRIDE_HZ = 50 / 18
CLOCK = Observation(func=observations.clock, params={"frequency": STRIDE_HZ})


_HISTORY = or_deploy(0, 3)
"""A robot cannot measure its own velocity, so the policy has to tell it from the last few readings."""


def noisy(func: Any, half_width: float) -> Observation:
    noise = UniformNoiseCfg(n_min=-half_width, n_max=half_width)
    return Observation(func=func, noise=noise, history_length=_HISTORY)


def at_startup(func: Any, body: str = ".*", **params: Any) -> Event:
    return Event(func=func, mode="startup", params={"asset_cfg": SceneEntityCfg("robot", body_names=body), **params})


@configclass
class SceneCfg(FlatSceneCfg):
    robot = GO1_CFG


@configclass
class ActionsCfg:
    joints = shared.leg_actions(kp=35.0)
    hold = hold_presets(or_paper(when_holding(0.08, tarc10=0.1, otherwise=DECISION_COST), DECISION_COST))


@configclass
class CommandsCfg:
    velocity = terms.JoystickCommandCfg(
        limits=LIMITS,
        measure=terms.imu_motion,
        resampling_time_range=or_paper((2.0, 2.0), (MEAN_WAIT_S, MEAN_WAIT_S)),  # falls come from hard reversals
        standing=or_paper(0.1, 0.0),
        full_stick=or_paper(when_holding(0.3, otherwise=0.4), 0.0),
        single_axis=or_paper(when_holding(0.4, otherwise=0.0), 0.0),
    )


@configclass
class PolicyCfg(ObservationGroupCfg):
    linear_velocity = or_deploy(noisy(terms.imu_velocity, 0.1), None)
    angular_velocity = noisy(mdp.base_ang_vel, 0.2)
    gravity = noisy(mdp.projected_gravity, 0.05)
    joint_position = noisy(observations.joint_position, 0.03)
    joint_velocity = noisy(observations.joint_velocity, 1.5)
    last_action = Observation(func=mdp.last_action, params={"action_name": "joints"}, history_length=_HISTORY)
    command = Observation(func=mdp.generated_commands, params=shared.COMMAND)
    integrator = Observation(func=observations.integrator)
    clock = or_paper(CLOCK, None)
    time = or_paper(None, Observation(func=observations.elapsed_time, params={"horizon": EPISODE_S}))
    enable_corruption = True


@configclass
class PrivilegedCfg(ObservationGroupCfg):
    """What the published critic reads after the policy's own inputs."""

    angular_velocity = Observation(func=mdp.base_ang_vel)
    accelerometer = Observation(func=terms.accelerometer)
    gravity = Observation(func=mdp.projected_gravity)
    linear_velocity = Observation(func=terms.imu_velocity)
    world_angular_velocity = Observation(func=mdp.root_ang_vel_w)
    joint_position = Observation(func=observations.joint_position)
    joint_velocity = Observation(func=observations.joint_velocity)
    torque = Observation(func=terms.motor_torque)
    foot_contacts = Observation(func=terms.foot_contacts, params={"previous": True})
    foot_velocities = Observation(func=terms.foot_velocities)
    foot_air_times = Observation(func=terms.foot_air_times)
    push = Observation(func=terms.push_force)


@configclass
class ObservationsCfg:
    policy = PolicyCfg()
    critic = or_paper(shared.TrueStateCfg(clock=CLOCK), PrivilegedCfg())


@configclass
class EventsCfg:
    ground = ground_contact(friction=(0.4, 1.0), restitution=(0.0, 0.0))
    joint_friction = at_startup(
        mdp.randomize_joint_parameters, friction_distribution_params=(0.9, 1.1), operation="scale"
    )
    armature = at_startup(mdp.randomize_joint_parameters, armature_distribution_params=(1.0, 1.05), operation="scale")
    com = at_startup(mdp.randomize_rigid_body_com, "trunk", com_range=dict.fromkeys("xyz", (-0.05, 0.05)))
    masses = at_startup(
        mdp.randomize_rigid_body_mass, mass_distribution_params=(0.9, 1.1), operation="scale", recompute_inertia=False
    )
    load = at_startup(
        mdp.randomize_rigid_body_mass,
        "trunk",
        mass_distribution_params=(-1, 1),
        operation="add",
        recompute_inertia=False,
    )
    encoders = Event(func=terms.offset_encoders, mode="startup", params={"limit": 0.05})
    pose = shared.start_pose(spread=0.5)
    joints = Event(
        func=mdp.reset_joints_by_offset, mode="reset", params={"position_range": (0, 0), "velocity_range": (0, 0)}
    )
    feet = Event(func=reset_feet, mode="reset")
    push = or_paper(shared.kicks(), or_deploy(None, shared.kicks()))
    force_push = preset(
        default=None,
        force_pushes=Event(
            func=terms.force_push,
            mode="interval",
            interval_range_s=(0, 0),
            is_global_time=True,
            params={"max_speed": 3.0},
        ),
    )


@configclass
class PublishedRewardsCfg:
    """The sixteen terms; ``tracking`` holds two. Their sum is clipped at zero."""

    tracking = Reward(func=tracking_exp, weight=1.0, params={"linear": 1.0, "yaw": 0.5})
    vertical_speed = Reward(func=rewards.vertical_speed, weight=-0.5)
    roll_pitch_rate = Reward(func=rewards.roll_pitch_rate, weight=-0.05)
    tilt = Reward(func=mdp.flat_orientation_l2, weight=-5.0)
    joint_limits = Reward(func=rewards.joint_limits, weight=-1.0)
    pose = Reward(func=rewards.pose, weight=0.5)
    termination = Reward(func=mdp.is_terminated, weight=-1.0)
    stand_still = Reward(func=rewards.stand_still, weight=-1.0)
    torque = Reward(func=rewards.torque, weight=-0.0002)
    action_rate = Reward(func=mdp.action_rate_l2, weight=-0.01)
    energy = Reward(func=rewards.energy, weight=-0.001)
    foot_clearance = Reward(func=rewards.foot_clearance, weight=-2.0)
    foot_height = Reward(func=rewards.foot_height, weight=-0.2)
    foot_slip = Reward(func=rewards.foot_slip, weight=-0.1)
    air_time = Reward(func=rewards.air_time, weight=0.1)


@configclass
class RecipeRewardsCfg(PublishedRewardsCfg):
    baseline = Reward(func=mdp.is_alive, weight=-0.1)  # keeps values near zero, where bfloat16 is precise
    precision = Reward(
        func=tracking_sharp,
        weight=1.0,
        params={"slopes": (2.5, 1.0), "peaks": (0.3, 0.2), "width": 0.1, "ceiling": preset(default=1.0, tarc10=2.0)},
    )
    trot = Reward(
        func=rewards.trot, weight=preset(default=-3.5, tarc10=-5.0), params={"frequency": STRIDE_HZ, "height": 0.077}
    )
    termination = Reward(func=fall, weight=-20.0)
    tilt = Reward(func=mdp.flat_orientation_l2, weight=-10.0)
    tipping = Reward(func=tilt_beyond, weight=-40.0, params={"sine": 0.15})
    foot_clearance = Reward(func=rewards.foot_clearance, weight=-3.5)
    foot_slip = Reward(func=rewards.foot_slip, weight=-0.25)
    energy = Reward(func=rewards.energy, weight=-0.0015)
    stand_still = Reward(func=rewards.stand_still, weight=-2.5)


@configclass
class TerminationsCfg:
    time_out = Termination(func=mdp.time_out, time_out=True)
    fell = Termination(func=mdp.bad_orientation, params={"limit_angle": or_paper(0.6, math.pi / 2)})


@configclass
class CurriculumCfg:
    """First the trot, and then not falling. A robot that fears falls from the start learns to stand still."""

    harder = ramp(
        {
            "rewards.precision.params.ceiling": 4.0,
            "rewards.tipping.weight": 0.0,
            "rewards.trot.weight": 3.0,
            "rewards.termination.weight": 0.4,
            "commands.velocity.full_stick": 0.0,
        },
        between=(40.0, 100.0),
    )


@configclass
class JoystickEnvCfg(TaskCfg):
    recorded_fields: ClassVar[tuple[str, ...]] = ("stride_hz",)

    stride_hz: float = when_holding(2.4, otherwise=STRIDE_HZ)
    """Of the recipe's clock and trot. Slower strides need fewer decisions."""

    decimation = 5
    episode_length_s = EPISODE_S
    sim = shared.simulation(dt=0.004)
    scene = SceneCfg(num_envs=or_paper(by_device(cpu=512, cuda=4096), shared.PAPER_ENVS), env_spacing=2.0)
    actions = ActionsCfg()
    commands = CommandsCfg()
    observations = ObservationsCfg()
    events = EventsCfg()
    rewards = or_paper(RecipeRewardsCfg(), PublishedRewardsCfg())
    terminations = TerminationsCfg()
    curriculum = or_paper(CurriculumCfg(), None)
    min_reward = or_paper(None, 0.0)

    def prepare(self) -> None:
        for group, name in (
            (self.observations.policy, "clock"),
            (self.observations.critic, "clock"),
            (self.rewards, "trot"),
        ):
            if (term := getattr(group, name, None)) is not None and term.params["frequency"] == STRIDE_HZ:
                term.params["frequency"] = self.stride_hz
