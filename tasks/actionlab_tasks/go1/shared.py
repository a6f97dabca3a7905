"""What the Go1's two tasks share."""

from __future__ import annotations

import math
from typing import Any

from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg as Event
from isaaclab.managers import ObservationGroupCfg
from isaaclab.managers import ObservationTermCfg as Observation
from isaaclab.sim import SimulationCfg
from isaaclab.utils import configclass

from actionlab import MotorCfg, action_presets, physics_presets
from actionlab.mdp import events, observations
from actionlab_assets.go1 import JOINTS

from ..common import or_deploy
from . import terms

PAPER_ENVS = 8192
"""On Joystick, with ``presets=paper``."""
COMMAND = {"command_name": "velocity"}


def simulation(dt: float) -> SimulationCfg:
    return SimulationCfg(dt=dt, physics=physics_presets(nconmax=8, njmax=64, iterations=10, tolerance=1e-3))


def leg_actions(kp: float) -> Any:
    return action_presets(
        JOINTS,
        kp=kp,
        kd=0.5,
        position_scale=0.5,
        velocity_scale=20.0,
        torque_scale=10.0,
        points={
            "velocity": {"c2": -2.0},
            "delta_position_ms": {"c4": 0.15 * kp, "h_limit": 4.0},
            "delta_velocity_ms": {"c2": -2.0, "c4": 5.0, "h_limit": 4.0},
            "delta_velocity_os": {"c3": 15.0},
        },
        motor=MotorCfg(delay=or_deploy((0.0, 0.0), (0.0, 0.02))),
        randomize=or_deploy({}, {"c[134]": (0.9, 1.1), "c2": (0.8, 1.2)}),
    )


def start_pose(spread: float) -> Event:
    pose = {"x": (-spread, spread), "y": (-spread, spread), "yaw": (-math.pi, math.pi)}
    velocity = dict.fromkeys(("x", "y", "z", "roll", "pitch", "yaw"), (-0.5, 0.5))
    return Event(
        func=mdp.reset_root_state_uniform, mode="reset", params={"pose_range": pose, "velocity_range": velocity}
    )


def kicks() -> Event:
    return Event(func=events.push, mode="interval", interval_range_s=(2.0, 8.0), params={"limits": (0.8, 1.2, 0.5)})


@configclass
class TrueStateCfg(ObservationGroupCfg):
    """The recipes' critic. It reads no noise, which would otherwise swamp the advantages."""

    linear_velocity = Observation(func=terms.imu_velocity)
    angular_velocity = Observation(func=mdp.base_ang_vel)
    gravity = Observation(func=mdp.projected_gravity)
    joint_position = Observation(func=observations.joint_position)
    joint_velocity = Observation(func=observations.joint_velocity)
    last_action = Observation(func=mdp.last_action, params={"action_name": "joints"})
    command = Observation(func=mdp.generated_commands, params=COMMAND)
    integrator = Observation(func=observations.integrator)
    height = Observation(func=mdp.base_pos_z)
    foot_heights = Observation(func=terms.foot_heights)
    foot_contacts = Observation(func=terms.foot_contacts)
    clock: Observation | None = None
