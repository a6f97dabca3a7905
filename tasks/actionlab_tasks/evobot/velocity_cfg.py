"""``ActionLab-Evobot-Velocity``: balance, and follow a forward speed and a yaw rate (Eßer, chapter 5)."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, ClassVar

from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg as Event
from isaaclab.managers import ObservationGroupCfg, SceneEntityCfg
from isaaclab.managers import ObservationTermCfg as Observation
from isaaclab.managers import RewardTermCfg as Reward
from isaaclab.managers import TerminationTermCfg as Termination
from isaaclab.sim import SimulationCfg
from isaaclab.utils import configclass
from isaaclab.utils.noise import GaussianNoiseCfg
from isaaclab_newton.physics import NewtonCfg

from actionlab import GeneralizedActionCfg, MotorCfg, action_presets, hold_presets, physics_presets
from actionlab.isaac.machine import by_device
from actionlab.isaac.presets import when_holding
from actionlab.mdp import events, observations, rewards
from actionlab.mdp.commands import VelocityCommandCfg
from actionlab.robots.tasks.parts import FlatSceneCfg, TaskCfg, ground_contact, or_deploy
from actionlab_assets.evobot import EVOBOT_CFG, FIGURES, WHEELS, apply_figures

from ..common import or_brief, or_paper
from . import terms
from .balance import Balance
from .protocols import DECISION_COST
from .robot_file import read_figures

EPISODE_S = 10.0
TRAINING_PUSH = (0.5, 0.0, 0.5)
_PUSH = Event(func=events.push, mode="interval", interval_range_s=(2.0, 8.0), params={"limits": TRAINING_PUSH})
_MOTOR_FIGURES = {"speed_limit": "speed_limit", "ramp": "ramp", "strength": "torque_constant", "lag": "response_time"}


def sensor(func: Any, scale: float, std: float, **params: Any) -> Observation:
    """A row of Table A.7. The recipe normalises its inputs, so only ``paper`` scales them."""
    return Observation(func=func, params=params, scale=or_paper(None, scale), noise=GaussianNoiseCfg(std=std))


def wheel_actions(**shared: Any) -> Any:
    """Table 5.2's points, except that ``delta_position_os`` follows Table 5.1."""
    return action_presets(
        WHEELS,
        kp=10.0,
        kd=0.5,
        position_scale=3.0,
        velocity_scale=60.0,
        torque_scale=10.0,
        default=GeneralizedActionCfg.torque(WHEELS, 30.0, **shared),
        points={
            "velocity": {"c2": -1.0},
            "delta_position_ms": {"c2": -2.0, "h_limit": 400.0},
            "delta_velocity_ms": {"c2": -2.0, "c4": 1.0, "h_limit": 80.0},
        },
        **shared,
    )


@configclass
class SceneCfg(FlatSceneCfg):
    robot = EVOBOT_CFG


@configclass
class ActionsCfg:
    joints = wheel_actions(
        motor=MotorCfg(delay=or_deploy((0.0, 0.0), (0.0, 0.01))), randomize=or_deploy({}, {"c.": (0.8, 1.2)})
    )
    hold = hold_presets(DECISION_COST)


@configclass
class CommandsCfg:
    velocity = VelocityCommandCfg(
        limits=(1.0, 1.0),
        measure=terms.velocity,
        full_stick=or_paper(0.1, 0.0),
        resampling_time_range=or_paper((1.5, 3.5), (4.0, 4.0)),
    )


@configclass
class SensorsCfg(ObservationGroupCfg):
    """Table A.7."""

    command = Observation(func=mdp.generated_commands, params={"command_name": "velocity"}, scale=or_paper(None, 2.0))
    forward_velocity = or_deploy(sensor(terms.forward_velocity, 2.0, 0.0003), None)
    pitch_rate = sensor(terms.pitch_rate, 0.25, 0.0005)
    yaw_rate = sensor(terms.yaw_rate, 0.25, 0.0005)
    pitch = sensor(terms.pitch, 0.5, 0.005)
    wheel_position = sensor(observations.joint_position, 0.5, 0.001, only_with_c1=or_paper(True, False))
    wheel_velocity = sensor(observations.joint_velocity, 0.05, 0.01)
    damped_velocity = or_paper(sensor(observations.joint_velocity, 0.05, 0.01, only_with_c2=True), None)
    integrator = Observation(func=observations.integrator, scale=or_paper(None, 0.05))
    last_action = or_paper(Observation(func=mdp.last_action, params={"action_name": "joints"}), None)
    time = or_paper(None, Observation(func=observations.elapsed_time, params={"horizon": EPISODE_S}, scale=0.1))
    enable_corruption = True


@configclass
class ObservationsCfg:
    policy = SensorsCfg()
    critic = or_paper(SensorsCfg(enable_corruption=False, forward_velocity=sensor(terms.forward_velocity, 1, 0)), None)


@configclass
class EventsCfg:
    """Table A.8, a tilted start, and pushes."""

    ground = ground_contact(friction=(0.5, 1.0), restitution=(0.0, 1.0))
    pose = Event(
        func=mdp.reset_root_state_uniform,
        mode="reset",
        params={
            "pose_range": {"pitch": or_paper((-0.55, 0.55), (-0.4, 0.4)), "yaw": (-math.pi, math.pi)},
            "velocity_range": {},
        },
    )
    joints = Event(
        func=mdp.reset_joints_by_offset,
        mode="reset",
        params={"position_range": (0.0, 0.0), "velocity_range": (-0.1, 0.1), "asset_cfg": SceneEntityCfg("robot")},
    )
    push = or_paper(_PUSH, or_deploy(None, _PUSH))


@configclass
class PublishedRewardsCfg:
    """Table A.5."""

    tracking = Reward(func=rewards.tracking_exp, weight=1.0, params={"linear": 1.0, "yaw": 0.5})
    acceleration = Reward(func=rewards.joint_change_l2, weight=-1e-4, params={"of": "qd", "per_second": True})
    torque_change = Reward(func=rewards.torque_change_l2, weight=-1e-4)
    power = Reward(func=rewards.power_l2, weight=-1e-4)


@configclass
class RecipeRewardsCfg:
    fall = Reward(func=rewards.fall, weight=-7.0)
    settling = Reward(func=terms.settling, weight=1.0, params={"peak": 0.1, "width": 0.05})
    tracking = Reward(func=rewards.tracking_sharp, weight=1.0, params={"slopes": (2.5, 1.0)})
    torque_change = Reward(func=rewards.torque_change_l2, weight=-2e-5)
    strain = Reward(func=terms.strain, weight=-0.2)
    # Off, because tracking comes first. An override of their weights turns them on, and stored runs have such.
    acceleration = PublishedRewardsCfg().acceleration.replace(weight=0.0)
    power = PublishedRewardsCfg().power.replace(weight=0.0)


@configclass
class TerminationsCfg:
    time_out = Termination(func=mdp.time_out, time_out=True)
    fell = Termination(func=terms.fell)


@configclass
class VelocityEnvCfg(TaskCfg):
    recorded_fields: ClassVar[tuple[str, ...]] = ("robot", "robot_file")

    robot: dict[str, Any] = FIGURES

    decimation = or_brief(when_holding(1, adaptive=4, otherwise=4), 1, 4)
    episode_length_s = EPISODE_S
    sim = SimulationCfg(dt=0.005, physics=physics_presets(nconmax=8, njmax=32, cone="elliptic", tolerance=1e-4))
    scene = SceneCfg(num_envs=or_brief(by_device(cpu=512, cuda=4096), 4096, 512), env_spacing=2.0)
    actions = ActionsCfg()
    commands = CommandsCfg()
    observations: Any = ObservationsCfg()
    events = EventsCfg()
    rewards = or_paper(RecipeRewardsCfg(), PublishedRewardsCfg())
    terminations = TerminationsCfg()
    min_reward = or_paper(None, 0.0)

    def prepare(self) -> None:
        """Carries the robot's figures into the scene and the action, and into ``balance`` for the recipe."""
        if self.robot_file is not None:
            self.robot, self.robot_file = read_figures(Path(self.robot_file).expanduser(), FIGURES), None
        self.balance = Balance.of(self.robot)
        apply_figures(self.scene.robot, self.robot)
        if not isinstance(self.sim.physics, NewtonCfg) and self.scene.ground == SceneCfg().ground:
            from actionlab.usd.authoring import cached_usd
            from actionlab.usd.grounds import ground_usd
            from actionlab_assets.evobot_model import tyre_compliance  # these load pxr, which must wait for the launch

            # Randomising a PhysX material drops its compliant damping, so the floor carries the tyres' too.
            self.scene.ground.spawn.usd_path = cached_usd("ground", ground_usd(**tyre_compliance(self.robot)))
        figures, motor = self.robot["motor"], self.actions.joints.motor
        for field, figure in _MOTOR_FIGURES.items():
            if getattr(motor, field) == getattr(MotorCfg(), field):  # not overridden
                setattr(motor, field, figures[figure])
        motor.delay = tuple(max(bound, figures["delay"]) for bound in motor.delay)
