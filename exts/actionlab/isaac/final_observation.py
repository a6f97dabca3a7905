"""The observation of the state in which an episode ended.

Isaac Lab's own ``compute_final_obs`` leaves the last step out of histories, and it advances every environment's filters
and noise once more. Here the observations are computed as on any step, and all that this changed is then put back.
"""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv


def before_resets(env: ManagerBasedRLEnv, callback: Callable[[], None]) -> None:
    """Has ``callback`` called whenever some environments are about to be reset."""
    reset = env._reset_idx

    def call_and_reset(env_ids: Any) -> None:
        callback()
        reset(env_ids)

    env._reset_idx = call_and_reset


def peek(env: ManagerBasedRLEnv, groups: list[str]) -> dict[str, Any]:
    """Returns what some groups would be if the episodes went on, and leaves no trace."""
    manager = env.observation_manager
    devices = [env.device] if torch.device(env.device).type == "cuda" else []
    with contextlib.ExitStack() as restore:
        restore.enter_context(torch.random.fork_rng(devices))
        for owner in _owners_of_state(manager, groups):
            _remember(owner, restore, seen=set())
        return {group: manager.compute_group(group, update_history=True) for group in groups}


def _owners_of_state(manager: Any, groups: list[str]) -> Iterator[Any]:
    for group in groups:
        yield from manager._group_obs_term_history_buffer[group].values()
        yield from manager._group_obs_term_delay_buffer[group].values()
        for term in manager._group_obs_term_cfgs[group]:
            parts = [term, term.noise, *(term.modifiers or ())]
            functions = [getattr(part, "func", None) for part in parts]
            yield from (function for function in functions if _is_instance(function))


def _is_instance(value: Any) -> bool:
    return hasattr(value, "reset") and not isinstance(value, type | str)


def _remember(value: Any, restore: contextlib.ExitStack, seen: set[int], is_owner: bool = True) -> None:
    """Has ``restore`` put back an object's attributes, and the tensors, containers and buffers among them."""
    if id(value) in seen:
        return
    seen.add(id(value))
    parts: Any = ()
    if isinstance(value, Tensor):
        if 0 not in value.stride() or value.numel() == 1:  # an expanded tensor cannot be written to
            restore.callback(value.copy_, value.clone())
    elif isinstance(value, dict | list | deque):
        restore.callback(_refill, value, value.copy())
        parts = value.values() if isinstance(value, dict) else value
    elif isinstance(value, tuple):
        parts = value
    elif is_owner or type(value).__name__.endswith("Buffer"):
        parts = [vars(value)]
    for part in parts:
        _remember(part, restore, seen, is_owner=False)


def _refill(container: Any, content: Any) -> None:
    container.clear()
    if isinstance(container, dict):
        container.update(content)
    else:
        container.extend(content)
