"""The car's scenarios."""

import math
from typing import Any

from .park_cfg import EPISODE_S, RewardsCfg


def randomized(cfg: Any) -> None:
    cfg.episode_length_s = EPISODE_S


def park(cfg: Any) -> None:
    randomized(cfg)
    car = cfg.actions.car
    car.randomize = False
    car.start_x, car.start_y, car.start_heading = (1.32, 1.52), (-1.14, -0.94), (0.9 * math.pi, 1.1 * math.pi)


def published_reward(cfg: Any) -> None:
    cfg.rewards = RewardsCfg()
