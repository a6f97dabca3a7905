"""``walk``: a robot on two or four legs follows velocity commands."""

from __future__ import annotations

import math
from typing import Any, ClassVar

from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg as Event
from isaaclab.managers import ObservationGroupCfg
from isaaclab.managers import ObservationTermCfg as Observation
from isaaclab.managers import TerminationTermCfg as Termination
from isaaclab.sensors import ContactSensorCfg
from isaaclab.sim import SimulationCfg
from isaaclab.utils import configclass
from isaaclab_tasks.utils import preset

from ...common.errors import UserError
from ...common.names import REFERENCE_LEG
from ...isaac.machine import by_device
from ...isaac.presets import ActionsCfg, hold_presets, when_holding
from ...learning.cfg import AgentCfg
from ...mdp import ground, observations
from ...mdp.feet import FeetCfg
from ...physics.cfg import physics_presets
from ..figures import Walker
from . import legged
from .articulation import articulation_of, by_joint, driven_joints, motors_of
from .legged import noisy
from .parts import DEPLOY, FlatSceneCfg, TaskCfg
from .walk_scenarios import EPISODE_S, LIMITS, at_size

_REFERENCE_MASS, _REFERENCE_JOINTS = 12.7, 12
_ROUGHNESS, _ROUGH_CELL, _ROUGH_HALF_SIZE = 0.02, 0.2, 30.0


@configclass
class CommandsCfg:
    velocity = legged.JOYSTICK


@configclass
class PolicyCfg(ObservationGroupCfg):
    linear_velocity = noisy(mdp.base_lin_vel, 0.1)
    angular_velocity = noisy(mdp.base_ang_vel, 0.2)
    gravity = noisy(mdp.projected_gravity, 0.05)
    joint_position = noisy(observations.joint_position, 0.03)
    joint_velocity = noisy(observations.joint_velocity, 1.5)
    last_action = Observation(func=mdp.last_action, params={"action_name": "joints"})
    command = Observation(func=mdp.generated_commands, params=legged.COMMAND)
    integrator = Observation(func=observations.integrator)
    clock = legged.CLOCK
    enable_corruption = True


@configclass
class ObservationsCfg:
    policy = PolicyCfg()
    critic = legged.TrueStateCfg(clock=legged.CLOCK, height=Observation(func=ground.base_height))


@configclass
class EventsCfg(legged.EventsCfg):
    lift = Event(func=ground.lift_onto_ground, mode="reset")


@configclass
class TerminationsCfg:
    time_out = Termination(func=mdp.time_out, time_out=True)
    fell = Termination(func=mdp.bad_orientation, params={"limit_angle": 0.6})
    sank = Termination(func=ground.base_below)


@configclass
class WalkEnvCfg(TaskCfg):
    """Subclass it, and call :meth:`fit_to` in ``__post_init__``. Any mesh at ``/World/ground`` can be its terrain."""

    recorded_fields: ClassVar[tuple[str, ...]] = ("stride_hz",)

    stride_hz: Any = None
    """Of the clock that the policy reads, and of the gait that the reward guides it to."""
    is_rough: bool = preset(default=False, rough=True)
    """Whether the ground has heights of ±2 cm, on a grid of 0.2 m."""
    feet: Any = None
    """:meth:`fit_to` sets it, from the robot's figures."""
    scoring_rewards: Any = None
    """What ``return`` sums in an evaluation."""

    actionlab = DEPLOY
    decimation = 4
    episode_length_s = EPISODE_S
    sim = SimulationCfg(dt=0.005, physics=physics_presets(nconmax=32, njmax=192, iterations=10, tolerance=1e-3))
    scene = FlatSceneCfg(num_envs=by_device(cpu=512, cuda=4096), env_spacing=2.0)
    actions = ActionsCfg(hold=hold_presets(legged.SWITCH_COST))
    commands = CommandsCfg()
    observations = ObservationsCfg()
    events = EventsCfg()
    rewards = legged.RecipeRewardsCfg()
    terminations = TerminationsCfg()
    curriculum = legged.CurriculumCfg()

    def fit_to(self, robot: Walker) -> None:
        """Puts the robot into the scene, and scales the recipe to its size and mass."""
        if len(robot.feet) not in (2, 4):
            raise UserError(f"A walking task needs two or four feet, not {len(robot.feet)}.")
        joints, links = driven_joints(robot), list(robot.feet)
        self.scene.robot = articulation_of(robot)
        self.scene.contacts = ContactSensorCfg(
            prim_path=f"{{ENV_REGEX_NS}}/Robot/({'|'.join(links)})", force_threshold=0.05 * robot.mass
        )
        self.feet = FeetCfg(
            links=links,
            centres=list(robot.feet.values()),
            radius=robot.foot_radius,
            leg_length=robot.leg_length,
            sensor="contacts",
        )
        gains = (by_joint(joints, figure) for figure in ("kp", "kd", "scale"))
        self.actions.joints = legged.leg_actions(list(joints), *gains, motor=motors_of(joints))
        slower = legged.HOLDING_STRIDE_HZ / legged.STRIDE_HZ
        self.stride_hz = when_holding(slower * robot.stride_hz, otherwise=robot.stride_hz)
        self.commands.velocity.limits = at_size(LIMITS, self.feet.size)
        self.terminations.sank.params["height"] = 0.5 * robot.height
        self.scoring_rewards = legged.ScoringRewardsCfg()
        for rewards in (self.rewards, self.scoring_rewards):
            _fit_rewards(rewards, robot)
        _fit_events(self.events, robot)

    def use_scoring_reward(self) -> None:
        self.rewards, self.min_reward = self.scoring_rewards, 0.0
        self.terminations.fell.params["limit_angle"] = math.pi / 2

    def prepare(self) -> None:
        legged.keep_stride(self)
        if self.is_rough:
            from ...usd.authoring import cached_usd
            from ...usd.grounds import rough_ground_usd

            terrain = rough_ground_usd(_ROUGHNESS, _ROUGH_CELL, _ROUGH_HALF_SIZE)
            self.scene.ground.spawn.usd_path, self.scene.env_spacing = cached_usd("rough", terrain), 0.0
            self.events.pose.params["pose_range"] |= {"x": (-3.0, 3.0), "y": (-3.0, 3.0)}


def _fit_rewards(rewards: Any, robot: Walker) -> None:
    size, weight = robot.leg_length / REFERENCE_LEG, robot.mass / _REFERENCE_MASS
    joints = len(driven_joints(robot))
    rewards.torque.weight /= weight * size
    rewards.energy.weight /= weight * math.sqrt(size)
    for term in (rewards.stand_still, rewards.action_rate):
        term.weight *= _REFERENCE_JOINTS / joints
    rewards.pose.params["weights"] = (0.7,) * joints


def _fit_events(events: Any, robot: Walker) -> None:
    size, load = robot.leg_length / REFERENCE_LEG, robot.mass / _REFERENCE_MASS
    balance = len(robot.feet) / 4  # two feet bear less of a shove, and of a misplaced load
    events.com.params["com_range"] = dict.fromkeys("xyz", (-0.03 * size * balance, 0.03 * size * balance))
    events.load.params["mass_distribution_params"] = (-load, load)
    for event in (events.com, events.load):
        event.params["asset_cfg"].body_names = robot.base
    events.encoders.params["limit"] *= balance**2
    events.push.params["limits"] = tuple(balance * kick for kick in at_size(events.push.params["limits"], size))
    start = events.pose.params["velocity_range"]
    start |= {axis: (balance * low, balance * high) for axis, (low, high) in start.items()}
    events.lift.params["reach"] = 0.7 * robot.leg_length


@configclass
class WalkAgentCfg(AgentCfg):
    """Subclass it, and call :meth:`fit_to` in ``__post_init__``."""

    num_steps_per_env = 16
    max_iterations = when_holding(2400, otherwise=by_device(cpu=300, cuda=1500))
    obs_groups = {"actor": ["policy"], "critic": ["critic"]}
    algorithm = legged.walking_ppo()

    def fit_to(self, robot: Walker) -> None:
        """Sizes the networks, and makes them symmetric if every joint names its mirror image."""
        for model in (self.actor, self.critic):
            model.hidden_dims = [192, 128]
        self.actor.distribution_cfg.init_std = 0.35
        images = by_joint(driven_joints(robot), "mirror")
        if None in images.values():
            self.algorithm.mirrors = []
            return
        pattern = []
        for joint, image in images.items():
            other = image.removeprefix("-")
            if images.get(other) != image.replace(other, joint):
                raise UserError(f"The mirror of '{joint}' is '{image}', which is not driven, or names another.")
            pattern.append((list(images).index(other) + 1) * (1 if other == image else -1))
        self.algorithm.mirrors = [legged.MIRROR | {"actions": pattern}]
