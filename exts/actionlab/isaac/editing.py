"""Adding our own terms to a task's configuration, and switching its events off."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from isaaclab.managers import EventTermCfg, TerminationTermCfg

from ..common.configs import set_path, terms_of


def watch(env_cfg: Any, name: str, observer: Callable[[Any], None]) -> None:
    """Has ``observer(env)`` called on every step, after the physics and before ended episodes are reset."""

    def never(env: Any) -> Any:
        observer(env)
        return env.reset_buf.new_zeros(env.num_envs)

    set_path(env_cfg, f"terminations.{name}", TerminationTermCfg(func=never))


def before_startup_events(env_cfg: Any, name: str, function: Callable[[Any, Any], None]) -> None:
    """Has ``function(env, None)`` called once the managers exist, while the robots are still the nominal ones."""
    if env_cfg.events is None:
        env_cfg.events = {}
    entries = entries_of(env_cfg.events)
    others = {other: term for other, term in entries.items() if other != name}
    entries.clear()
    entries.update({name: EventTermCfg(func=function, mode="startup"), **others})


def entries_of(node: Any) -> dict[str, Any]:
    """Returns the dictionary that holds a manager's or a group's terms. The managers follow its order."""
    return node if isinstance(node, dict) else vars(node)


def silence_events(env_cfg: Any, *modes: str) -> None:
    """Keeps the events of some modes from ever happening. They stay in the task, for other terms that refer to them."""
    for event in terms_of(env_cfg.events).values():
        if event.mode in modes:
            event.mode = "never"
