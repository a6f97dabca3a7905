"""Keeping h out of observation groups that it cannot join, such as those of images."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from isaaclab.managers import ObservationManager

from ..common.configs import get_path, set_path, terms_of
from ..mdp.declarations import Declaration, declaration_of
from ..mdp.observations import integrator
from .editing import before_startup_events

if TYPE_CHECKING:
    from isaaclab.envs import ManagerBasedRLEnv


def keep_integrators_to_flat_groups(cfg: Any) -> None:
    """A group with a known term is a vector. Any other is built without h, and gets it back if it proves to be one."""
    set_aside = {}
    for group_name, group in terms_of(cfg.observations).items():
        integrators = {name: term for name, term in terms_of(group).items() if term.func is integrator}
        others = [term for name, term in terms_of(group).items() if name not in integrators]
        if others and all(declaration_of(term.func) == Declaration() for term in others):
            for name, term in integrators.items():
                set_aside[group_name, name] = term
                setattr(group, name, None)
    if set_aside:
        before_startup_events(cfg, "integrators", lambda env, env_ids: _put_back(env, set_aside))


def _put_back(env: ManagerBasedRLEnv, set_aside: dict[tuple[str, str], Any]) -> None:
    has_changed = False
    for (group_name, name), term in set_aside.items():
        shapes = env.observation_manager.group_obs_term_dim[group_name]
        if all(len(shape) == 1 for shape in shapes) and integrator(env, **term.params).shape[1]:
            set_path(get_path(env.cfg.observations, group_name), name, term)
            has_changed = True
    if has_changed:
        env.observation_manager = ObservationManager(env.cfg.observations, env)
        env._configure_gym_env_spaces()
