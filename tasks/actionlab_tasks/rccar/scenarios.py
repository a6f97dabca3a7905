"""The car's scenarios."""

import math
from typing import Any

from actionlab import Protocol, Scenario

from .park_cfg import EPISODE_S, SWITCH_COST, RewardsCfg


def _randomized(cfg: Any) -> None:
    cfg.episode_length_s = EPISODE_S


def _park(cfg: Any) -> None:
    _randomized(cfg)
    car = cfg.actions.car
    car.randomize = False
    car.start_x, car.start_y, car.start_heading = (1.32, 1.52), (-1.14, -0.94), (0.9 * math.pi, 1.1 * math.pi)


def _published(cfg: Any) -> None:
    cfg.rewards = RewardsCfg()


PARK = Protocol({"park": Scenario(_park), "randomized": Scenario(_randomized)}, _published, SWITCH_COST)
