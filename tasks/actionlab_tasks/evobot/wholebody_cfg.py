"""``ActionLab-Evobot-WholeBody``: drive with a commanded arm and an unknown load (Eßer, chapter 4)."""

from __future__ import annotations

import math
from typing import Any

from isaaclab.envs import mdp
from isaaclab.managers import CurriculumTermCfg
from isaaclab.managers import EventTermCfg as Event
from isaaclab.managers import ObservationTermCfg as Observation
from isaaclab.managers import RewardTermCfg as Reward
from isaaclab.managers import TerminationTermCfg as Termination
from isaaclab.utils import configclass

from actionlab.common.configs import terms_of
from actionlab.mdp import events, rewards

from ..common import or_paper
from . import arm, sim_to_real, terms
from . import velocity_cfg as base
from .velocity_cfg import sensor

STAGES = [(0.0, 0.1, 0.5), (0.5, 0.1, 0.5), (1.0, 0.1, 0.5), (1.0, 0.5, 0.5), (1.0, 1.0, 0.5), (1.0, 1.0, 1.0)]
"""Shares of the payload, the arm's range and the commands' range."""

_LONG_DELAYS = sim_to_real.SimToRealCfg(delay=0.05)  # type: ignore[call-arg]


@configclass
class CommandsCfg(base.CommandsCfg):
    arm = arm.ArmCommandCfg(limit=math.radians(135), resampling_time_range=(4.0, 4.0))

    def __post_init__(self) -> None:
        self.velocity.resampling_time_range, self.velocity.full_stick = (4.0, 4.0), 0.0


@configclass
class SensorsCfg(base.SensorsCfg):
    """Equation 4.3.1. The recipe adds the pitch rate, the shoulder's torque, which tells of the load, and the
    actions that a delay may not yet have delivered."""

    pitch_rate = or_paper(sensor(terms.pitch_rate, 0.25, 0.0005), None)
    wheel_position = sensor(base.observations.joint_position, 0.5, 0.001, only_with_c1=True)
    last_action = Observation(func=mdp.last_action, params={"action_name": "joints"}, history_length=or_paper(3, 0))
    roll = or_paper(None, sensor(terms.roll, 0.5, 0.005))
    gripper_height = sensor(arm.gripper_height, 1.0, 0.001)
    arm_angle = sensor(arm.arm_angle, 0.5, 0.001)
    arm_velocity = sensor(arm.arm_velocity, 0.5, 0.01)
    arm_command = Observation(func=mdp.generated_commands, params={"command_name": "arm"}, scale=or_paper(None, 0.5))
    arm_torque = or_paper(sensor(arm.arm_torque, 0.01, 1.0), None)

    def __post_init__(self) -> None:
        for term in terms_of(self).values():
            if isinstance(term, Observation):
                term.clip = or_paper(None, (-5.0, 5.0))


@configclass
class TrueStateCfg(SensorsCfg):
    forward_velocity = Observation(func=terms.forward_velocity)
    lean = Observation(func=terms.lean)
    arm_mass = Observation(func=arm.arm_mass)
    enable_corruption = False


@configclass
class ObservationsCfg:
    policy = SensorsCfg()
    critic = or_paper(TrueStateCfg(), None)


@configclass
class EventsCfg(base.EventsCfg):
    ground = sim_to_real.GROUND
    masses = sim_to_real.MASSES
    gravity = sim_to_real.GRAVITY
    arm_gains = sim_to_real.ARM_GAINS
    payload = Event(func=arm.payload, mode="startup", params={"mass": (0.0, 20.0)})
    push = Event(func=events.push, mode="interval", interval_range_s=(6.0, 6.0), params={"limits": base.TRAINING_PUSH})

    def __post_init__(self) -> None:
        self.pose.params["pose_range"]["pitch"] = (-0.4, 0.4)


@configclass
class PublishedRewardsCfg:
    """Table 4.3."""

    tracking = Reward(func=rewards.tracking_exp, weight=1.0, params={"linear": 1.0, "yaw": 0.5})
    acceleration = Reward(func=terms.fading_penalty, weight=-0.001, params={"of": "acceleration"})
    torque_change = Reward(func=terms.fading_penalty, weight=-0.001, params={"of": "torque_change"})
    power = Reward(func=terms.fading_penalty, weight=-0.001, params={"of": "power"})


@configclass
class RecipeRewardsCfg(base.RecipeRewardsCfg):
    torque_change = Reward(func=rewards.torque_change_l2, weight=-5e-4)  # low gains, which put up with more delay
    strain = Reward(func=terms.strain, weight=-0.12)


@configclass
class TerminationsCfg(base.TerminationsCfg):
    gripper = Termination(func=arm.gripper_on_ground)


@configclass
class CurriculumCfg:
    stages = CurriculumTermCfg(func=arm.stages, params={"shares": STAGES, "threshold": 0.65, "window_s": 3.0})


@configclass
class WholeBodyEnvCfg(base.VelocityEnvCfg):
    sim_to_real = or_paper(_LONG_DELAYS, sim_to_real.SimToRealCfg())
    commands = CommandsCfg()
    observations: Any = ObservationsCfg()
    events = EventsCfg()
    rewards = or_paper(RecipeRewardsCfg(), PublishedRewardsCfg())
    terminations = TerminationsCfg()
    curriculum: CurriculumCfg | None = CurriculumCfg()

    def prepare(self) -> None:
        super().prepare()
        self.sim_to_real.apply(self)

    def play_mode(self) -> None:
        super().play_mode()
        self.curriculum = None
