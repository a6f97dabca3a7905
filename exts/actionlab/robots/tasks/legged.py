"""The recipe for walking, with the numbers that suit a Go1. ``walk`` scales them to any other robot.

The scoring reward is that of MuJoCo Playground's joystick task, which TARC uses.
"""

from __future__ import annotations

import math
from typing import Any

from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg as Event
from isaaclab.managers import ObservationGroupCfg, SceneEntityCfg
from isaaclab.managers import ObservationTermCfg as Observation
from isaaclab.managers import RewardTermCfg as Reward
from isaaclab.utils import configclass
from isaaclab.utils.noise import UniformNoiseCfg
from isaaclab_tasks.utils import PresetCfg, preset

from ...actions.generalized_cfg import PerJoint, times
from ...common.names import REFERENCE_STRIDE_HZ as STRIDE_HZ
from ...isaac.machine import has_bfloat16
from ...isaac.presets import action_presets, when_holding
from ...learning.cfg import DecisionPpoCfg
from ...mdp import events, gait, observations
from ...mdp.commands import JoystickCommandCfg, base_motion
from ...mdp.curricula import ramp
from ...mdp.feet import foot_contacts, foot_heights, reset_feet
from ...mdp.rewards import fall, tilt_beyond, tracking_exp, tracking_sharp
from .parts import ground_contact
from .protocols import DECISION_COST
from .walk_scenarios import LIMITS

HOLDING_STRIDE_HZ = 2.4
"""Slower strides need fewer decisions."""
SWITCH_COST = when_holding(0.08, tarc10=0.1, otherwise=DECISION_COST)
# With long holds, walking slowly must still pay better than standing and saving decisions.
_ERROR_CEILING = preset(default=1.0, tarc10=2.0, adaptive=2.0)
_TROT_WEIGHT = preset(default=-3.5, tarc10=-5.0, adaptive=-6.0)
COMMAND = {"command_name": "velocity"}
CLOCK = Observation(func=observations.clock, params={"frequency": STRIDE_HZ})
MIRROR: dict[str, Any] = {"plane": "left_right", "command": [1, -2, -3], "clock": [-1, -2]}
"""The mirror image of a stride is the same stride half a period later."""

JOYSTICK = JoystickCommandCfg(
    limits=LIMITS,
    measure=base_motion,
    resampling_time_range=(2.0, 2.0),  # falls come from hard reversals
    standing=0.1,
    full_stick=when_holding(0.3, otherwise=0.4),
    single_axis=when_holding(0.4, otherwise=0.0),
)


def leg_actions(joints: list[str], kp: PerJoint, kd: PerJoint, position_scale: PerJoint, **shared: Any) -> PresetCfg:
    """Returns the seven action spaces for legs, whose velocity spaces need more damping than the position spaces."""
    firm = times(kd, -4.0)
    points: dict[str, dict[str, Any]] = {
        "velocity": {"c2": firm},
        "delta_position_ms": {"c4": times(times(kp, position_scale), 0.3), "h_limit": 4.0},
        "delta_velocity_ms": {"c2": firm, "c4": times(kd, 10.0), "h_limit": 4.0},
        "delta_velocity_os": {"c3": times(kd, 30.0)},
    }
    scales: dict[str, Any] = {"position_scale": position_scale, "velocity_scale": 20.0, "torque_scale": times(kd, 20.0)}
    return action_presets(joints, kp=kp, kd=kd, points=points, **scales, **shared)


def noisy(func: Any, half_width: float, **other: Any) -> Observation:
    return Observation(func=func, noise=UniformNoiseCfg(n_min=-half_width, n_max=half_width), **other)


def start_pose(spread: float) -> Event:
    pose = {"x": (-spread, spread), "y": (-spread, spread), "yaw": (-math.pi, math.pi)}
    velocity = dict.fromkeys(("x", "y", "z", "roll", "pitch", "yaw"), (-0.5, 0.5))
    return Event(
        func=mdp.reset_root_state_uniform, mode="reset", params={"pose_range": pose, "velocity_range": velocity}
    )


def kicks() -> Event:
    return Event(func=events.push, mode="interval", interval_range_s=(2.0, 8.0), params={"limits": (0.8, 1.2, 0.5)})


def at_startup(func: Any, body: str = ".*", **params: Any) -> Event:
    return Event(func=func, mode="startup", params={"asset_cfg": SceneEntityCfg("robot", body_names=body), **params})


@configclass
class TrueStateCfg(ObservationGroupCfg):
    """The recipes' critic. It reads no noise, which would otherwise swamp the advantages."""

    linear_velocity = Observation(func=mdp.base_lin_vel)
    angular_velocity = Observation(func=mdp.base_ang_vel)
    gravity = Observation(func=mdp.projected_gravity)
    joint_position = Observation(func=observations.joint_position)
    joint_velocity = Observation(func=observations.joint_velocity)
    last_action = Observation(func=mdp.last_action, params={"action_name": "joints"})
    command = Observation(func=mdp.generated_commands, params=COMMAND)
    integrator = Observation(func=observations.integrator)
    height = Observation(func=mdp.base_pos_z)
    foot_heights = Observation(func=foot_heights)
    foot_contacts = Observation(func=foot_contacts)
    clock: Observation | None = None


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
    encoders = Event(func=events.offset_encoders, mode="startup", params={"limit": 0.05})
    pose = start_pose(spread=0.5)
    joints = Event(
        func=mdp.reset_joints_by_offset, mode="reset", params={"position_range": (0, 0), "velocity_range": (0, 0)}
    )
    feet = Event(func=reset_feet, mode="reset")
    push = kicks()


@configclass
class ScoringRewardsCfg:
    """The sixteen terms; ``tracking`` holds two. Their sum is clipped at zero."""

    tracking = Reward(func=tracking_exp, weight=1.0, params={"linear": 1.0, "yaw": 0.5})
    vertical_speed = Reward(func=gait.vertical_speed, weight=-0.5)
    roll_pitch_rate = Reward(func=gait.roll_pitch_rate, weight=-0.05)
    tilt = Reward(func=mdp.flat_orientation_l2, weight=-5.0)
    joint_limits = Reward(func=mdp.joint_pos_limits, weight=-1.0)
    pose = Reward(func=gait.pose, weight=0.5, params={"weights": (1.0, 1.0, 0.1) * 4})
    termination = Reward(func=mdp.is_terminated, weight=-1.0)
    stand_still = Reward(func=gait.stand_still, weight=-1.0)
    torque = Reward(func=gait.torque, weight=-0.0002)
    action_rate = Reward(func=mdp.action_rate_l2, weight=-0.01)
    energy = Reward(func=gait.energy, weight=-0.001)
    foot_clearance = Reward(func=gait.foot_clearance, weight=-2.0)
    foot_height = Reward(func=gait.foot_height, weight=-0.2)
    foot_slip = Reward(func=gait.foot_slip, weight=-0.1)
    air_time = Reward(func=gait.air_time, weight=0.1)


@configclass
class RecipeRewardsCfg(ScoringRewardsCfg):
    baseline = Reward(func=mdp.is_alive, weight=-0.1)  # keeps values near zero, where bfloat16 is precise
    precision = Reward(
        func=tracking_sharp,
        weight=1.0,
        params={"slopes": (2.5, 1.0), "peaks": (0.3, 0.2), "width": 0.1, "ceiling": _ERROR_CEILING},
    )
    trot = Reward(func=gait.trot, weight=_TROT_WEIGHT, params={"frequency": STRIDE_HZ, "height": 0.077})
    termination = Reward(func=fall, weight=-20.0)
    tilt = Reward(func=mdp.flat_orientation_l2, weight=-10.0)
    tipping = Reward(func=tilt_beyond, weight=-40.0, params={"sine": 0.15})
    foot_clearance = Reward(func=gait.foot_clearance, weight=-3.5)
    foot_slip = Reward(func=gait.foot_slip, weight=-0.25)
    energy = Reward(func=gait.energy, weight=-0.0015)
    stand_still = Reward(func=gait.stand_still, weight=-2.5)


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


def keep_stride(cfg: Any) -> None:
    """Gives the task's ``stride_hz`` to its clocks and its guide, except to one whose frequency was set by hand."""
    for group, name in ((cfg.observations.policy, "clock"), (cfg.observations.critic, "clock"), (cfg.rewards, "trot")):
        if (term := getattr(group, name, None)) is not None and term.params["frequency"] == STRIDE_HZ:
            term.params["frequency"] = cfg.stride_hz


def walking_ppo(entropy: float = 0.005, **other: Any) -> DecisionPpoCfg:
    return DecisionPpoCfg(
        gamma=0.97,
        lam=0.9,
        num_learning_epochs=4,
        num_mini_batches=4,
        desired_kl=0.04,
        final_kl=0.008,
        final_std=0.05,
        entropy_coef=entropy,
        holds_open=preset(default=(0.25, 0.45), tarc10=(0.2, 0.65), adaptive=(0.2, 0.65)),
        hold_practice=(0.3, 0.1),
        hold_noise=0.25,
        use_mixed_precision=has_bfloat16(),
        skip_surprises=True,
        reference_dt=0.02,
        coarse_dt=0.01,
        mirrors=[MIRROR],
        **other,
    )
