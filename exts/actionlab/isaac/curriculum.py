"""Saving and restoring what a curriculum has done, whatever kind of terms it has.

A term with ``state_dict`` and ``load_state_dict`` speaks for itself. For all others, the values that a curriculum can
reach are listed when the task is new, and those that have changed since are saved: the attributes of the environment
and of its terms, the managers' configurations, and the terrain's levels.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from unittest import mock

import numpy as np
import torch
from isaaclab.managers import ManagerTermBase
from torch import Tensor

from ..common.configs import is_config, terms_of
from .editing import entries_of
from .plain import is_literal, to_plain

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv

_OF_THE_EPISODE = (
    *("extras", "obs_buf", "reward_buf", "episode_length_buf", "reset_buf", "reset_terminated", "reset_time_outs"),
    *("common_step_counter", "_sim_step_counter"),
)
_MANAGERS = ("command", "event", "reward", "termination", "observation", "curriculum")
_MISSING = object()


class CurriculumState:
    """Create it before the task takes its first step."""

    def __init__(self, env: ManagerBasedRLEnv) -> None:
        self._env = env
        self._at_start = {path: _frozen(owner[key]) for path, owner, key in self._places()}

    def of_terms(self) -> dict[str, Any]:
        """Returns the state of the terms that speak for themselves."""
        return {name: term.state_dict() for name, term in self._terms_with_state().items()}

    def changes(self) -> dict[str, Any]:
        """Returns every other value that has changed, by path."""
        changed = {}
        for path, owner, key in self._places():
            value = _frozen(owner[key])
            if not _equal(value, self._at_start.get(path, _MISSING)):
                changed[path] = value
        return changed

    def restore(self, of_terms: dict[str, Any], changes: dict[str, Any]) -> None:
        """Puts the state back, and starts new episodes under it."""
        if not self._env.curriculum_manager.active_terms:
            return
        owners = dict(self._owners())
        for path, value in changes.items():
            parent, _, key = path.rpartition("/")
            if parent in owners:
                self._put(owners[parent], key, value)
        for name, term in self._terms_with_state().items():
            if name in of_terms:
                term.load_state_dict(of_terms[name])
        # The curriculum would take the episodes that are cut off here for failures.
        with mock.patch.object(self._env.curriculum_manager, "compute"):
            self._env.reset()

    def _terms_with_state(self) -> dict[str, Any]:
        terms = terms_of(self._env.curriculum_manager.cfg)
        return {name: term.func for name, term in terms.items() if hasattr(term.func, "state_dict")}

    def _owners(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yields each dictionary of values that a curriculum can reach, with its path."""
        env = self._env
        if not env.curriculum_manager.active_terms:
            return
        seen = {id(term) for term in self._terms_with_state().values()}
        yield "env", vars(env)
        for name, value in vars(env).items():
            if isinstance(value, dict) and name not in _OF_THE_EPISODE:
                yield from _walk(value, f"env/{name}", seen)
        yield from _walk(env.cfg, "cfg", seen)
        for name in _MANAGERS:
            yield from _walk(getattr(env, f"{name}_manager").cfg, name, seen)
        for name in env.command_manager.active_terms:
            yield from _walk(env.command_manager.get_term(name), f"command term/{name}", seen)
        if env.scene.terrain is not None:
            yield "terrain", vars(env.scene.terrain)

    def _places(self) -> Iterator[tuple[str, dict[str, Any], str]]:
        for path, owner in self._owners():
            for key, value in list(owner.items()):
                if path == "env" and key in _OF_THE_EPISODE:
                    continue
                if isinstance(key, str) and "/" not in key and _is_value(value):
                    yield f"{path}/{key}", owner, key

    def _put(self, owner: dict[str, Any], key: str, value: Any) -> None:
        own = owner.get(key)
        if not isinstance(value, Tensor):
            owner[key] = copy.deepcopy(value)
        elif isinstance(own, np.ndarray):
            owner[key] = value.numpy().copy()
        elif isinstance(own, Tensor) and own.shape[1:] == value.shape[1:] and own.ndim == value.ndim > 0:
            rows = torch.arange(len(own)) % len(value)  # another number of environments repeats or drops some
            own.copy_(value[rows])
        else:
            owner[key] = value.to(self._env.device)


def _walk(node: Any, path: str, seen: set[int]) -> Iterator[tuple[str, dict[str, Any]]]:
    if id(node) in seen or not (is_config(node) or isinstance(node, dict | ManagerTermBase)):
        return
    seen.add(id(node))
    yield path, entries_of(node)
    for key, child in entries_of(node).items():
        yield from _walk(child, f"{path}/{key}", seen)


def _is_value(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biuf"
    return isinstance(value, Tensor) or (is_literal(value) and not isinstance(value, dict))


def _frozen(value: Any) -> Any:
    """Returns a copy that a checkpoint can hold. Tuples stay tuples."""
    if isinstance(value, np.ndarray):
        return torch.tensor(value)
    if isinstance(value, Tensor):
        return value.detach().cpu().clone()
    return tuple(map(_frozen, value)) if isinstance(value, tuple) else to_plain(value)


def _equal(a: Any, b: Any) -> bool:
    if isinstance(a, Tensor) or isinstance(b, Tensor):
        return isinstance(a, Tensor) and isinstance(b, Tensor) and a.dtype == b.dtype and a.equal(b)
    return a == b
