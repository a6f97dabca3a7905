"""evoBOT's scenarios. The command profile is a reconstruction of Fig. 4.14."""

import math
from typing import Any

from actionlab import Protocol, Scenario
from actionlab.mdp.commands import steps_profile
from actionlab.mdp.events import kicks_at

from .velocity_cfg import EPISODE_S, SWITCH_COST, PublishedRewardsCfg

PUSHES = (3.0, 6.0)


def _steady(cfg: Any) -> None:
    cfg.episode_length_s = EPISODE_S
    command = cfg.commands.velocity
    command.limits, command.standing, command.resampling_time_range = (1.0, 1.0), 0.0, (1e6, 1e6)
    cfg.events.pose.params["pose_range"]["pitch"] = (0.0, 0.0)
    cfg.events.push = None


def _profile(cfg: Any) -> None:
    _steady(cfg)
    cfg.events.pose.params["pose_range"]["pitch"] = (-math.radians(30), math.radians(30))
    steps = ((0, (0, 0)), (2, (0.5, 0.5)), (4, (-0.5, -0.5)), (6, (0.5, 1)), (8, (0, 0)))
    cfg.commands.velocity.profile = steps_profile(*steps)


def _push(cfg: Any) -> None:
    _steady(cfg)
    cfg.events.push = kicks_at(PUSHES, (1.0, 0.0, 1.0))


def _table_a5(cfg: Any) -> None:
    cfg.rewards, cfg.min_reward = PublishedRewardsCfg(), None


VELOCITY = Protocol(
    scenarios={"steady": Scenario(_steady), "profile": Scenario(_profile), "push": Scenario(_push, PUSHES)},
    use_published_reward=_table_a5,
    decision_cost=SWITCH_COST,
)
