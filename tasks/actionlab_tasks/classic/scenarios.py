"""How FrankaCabinet is scored."""

from typing import Any

from .cabinet_cfg import EPISODE_S
from .cabinet_terms import is_open as is_open
from .cabinet_terms import published_reward
from .shared import per_step


def cabinet_reward(cfg: Any) -> None:
    cfg.episode_length_s, cfg.rewards = EPISODE_S, {"task": per_step(published_reward)}
