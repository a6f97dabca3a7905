"""How the classic tasks are scored. Each has only the scenario ``training``."""

from typing import Any

from actionlab import Protocol

from . import cabinet_terms
from .cabinet_cfg import EPISODE_S
from .shared import per_step


def _published_cabinet(cfg: Any) -> None:
    cfg.episode_length_s, cfg.rewards = EPISODE_S, {"task": per_step(cabinet_terms.published_reward)}


AS_TRAINED = Protocol()
CABINET = Protocol(
    use_published_reward=_published_cabinet,
    successes={"drawer_open": cabinet_terms.is_open},
    goal_terminations=("opened",),
)
