"""Following the events with which a task changes its actuators' gains."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from isaaclab.envs import mdp

from ..common.configs import terms_of

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedEnv


def _may_change_gains(function: Any) -> bool:
    """Of Isaac Lab's and actionlab's events only one does. A task's own might."""
    if function is mdp.randomize_actuator_gains or isinstance(function, mdp.randomize_actuator_gains):
        return True
    return not function.__module__.startswith(("isaaclab.", "actionlab"))


def after_gain_events(env: ManagerBasedEnv, callback: Callable[[], None]) -> bool:
    """Has ``callback`` called after any events that may have changed gains. Returns whether the task has some."""
    manager, apply = env.event_manager, env.event_manager.apply
    modes = {event.mode for event in terms_of(manager.cfg).values() if _may_change_gains(event.func)}

    def apply_and_call(mode: str, *args: Any, **kwargs: Any) -> None:
        apply(mode, *args, **kwargs)
        if mode in modes:
            callback()

    if modes:
        manager.apply = apply_and_call
    return bool(modes)
