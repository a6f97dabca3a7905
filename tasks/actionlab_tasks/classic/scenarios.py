"""How FrankaCabinet is scored."""

from typing import Any

from ..common import per_step
from .cabinet_cfg import EPISODE_S
from .cabinet_terms import published_reward


def cabinet_reward(cfg: Any) -> None:
    cfg.episode_length_s, cfg.rewards = EPISODE_S, {"task": per_step(published_reward)}
