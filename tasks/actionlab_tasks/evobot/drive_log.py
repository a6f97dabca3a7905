"""A simulated log for ``actionlab sysid``: ``python -m actionlab_tasks.evobot.drive_log LOG.csv [ROBOT.yaml]``."""

from __future__ import annotations

import argparse
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from actionlab.common.errors import UserError
from actionlab.common.outputs import MARK, Outputs
from actionlab.isaac.overrides import resolve
from actionlab.isaac.process import quiet
from actionlab.isaac.session import open_env

from . import terms

_STANDSTILL_S, _CRUISE_S, _LONGEST_S = 3.0, 13.0, 30.0


def _controller(time: float, lean: float, lean_rate: float, speed: float, yaw_rate: float) -> tuple[float, float]:
    """Balances at a weaving pace with bursts of too much torque, then speeds up until the motors give out."""
    time -= _STANDSTILL_S
    racing = time > _CRUISE_S - _STANDSTILL_S
    wanted = speed + 0.7 if racing else 1.2 * math.sin(0.9 * time) + 0.4 * math.sin(3.1 * time)
    common = 55 * lean + 10 * lean_rate + 9 * (speed - wanted)
    common += 3 * math.copysign(1, math.sin(29 * time)) * (not racing)
    if 2 < time < 8 and time % 2 < 0.24:
        common += 45 if 0.06 <= time % 2 < 0.18 else -45
    turn = 2 * ((0 if racing else 0.4 * math.sin(1.3 * time)) - yaw_rate)
    return common - turn, common + turn


def simulate_log(robot_file: str | None = None, seed: int = 0) -> pd.DataFrame:
    """A standstill and a drive at 200 Hz, of the look-alike or of the robot that a file describes."""
    with quiet():
        cfg, _ = resolve("ActionLab-Evobot-Velocity", ["env.decimation=1", "env.actions.joints.action_limit=None"])
    cfg.robot_file, cfg.seed, cfg.scene.num_envs, cfg.episode_length_s = robot_file, seed, 1, _LONGEST_S
    cfg.actions.joints.c3, cfg.observations.critic = 1.0, None
    cfg.events.push = cfg.events.ground = cfg.events.joints = None
    cfg.events.pose.params["pose_range"] = {}
    rows: list[list[Any]] = []
    with open_env(cfg) as env, torch.no_grad():
        base = env.unwrapped
        motors, done = base.action_manager.get_term("joints"), False
        while not done:
            time = len(rows) * base.step_dt
            state = [f(base).item() for f in (terms.pitch, terms.pitch_rate, terms.forward_velocity, terms.yaw_rate)]
            command = (0.0, 0.0) if time < _STANDSTILL_S else _controller(time, *state)
            currents = motors.torque[0] / cfg.robot["motor"]["torque_constant"]
            rows.append([time, state[0], state[1], state[3], *command, *currents.tolist(), *motors.qd[0].tolist()])
            if time < _STANDSTILL_S:  # somebody holds the robot upright
                base.scene["robot"].write_root_velocity_to_sim_index(root_velocity=torch.zeros(1, 6, device=env.device))
            done = bool(env.step(torch.tensor([command]))[2])
    wheels = [f"{side}_{signal}" for signal in ("command", "current", "speed") for side in ("left", "right")]
    log, random = (
        pd.DataFrame(rows, columns=["time", "pitch", "pitch_rate", "yaw_rate", *wheels]),
        np.random.default_rng(seed),
    )
    for name in log.columns.intersection(list(cfg.robot["sensors"])):
        offset, std = cfg.robot["sensors"][name]
        log[name] += random.normal(offset, std, len(log))
    return log


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a simulated log for `actionlab sysid`.")
    parser.add_argument("log", type=Path, metavar="LOG.csv")
    parser.add_argument("robot_file", nargs="?", metavar="ROBOT.yaml")
    parser.add_argument("--force", action="store_true", help="replace a file that this command did not write")
    options = parser.parse_args()
    try:
        outputs = Outputs({"simulated log": options.log}, options.force)
        table = simulate_log(options.robot_file).to_csv(index=False, float_format="%.6g")
        outputs.write({"simulated log": f"Simulated by actionlab. This is not a log of a real robot. {MARK}\n{table}"})
    except UserError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
