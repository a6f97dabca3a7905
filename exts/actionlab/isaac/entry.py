"""The two calls by which a task comes to actionlab. Importing this loads nothing heavy, and changes nothing."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..common.names import ENTRY_POINT
from .dispatch import wrap_commands
from .twins import offer_twins

if TYPE_CHECKING:
    from .env import TaskEnv


def register(task: str, env_cfg: str | type, agent_cfg: str | type, protocol: str | None = None) -> None:
    """Registers a manager-based task with Gymnasium, for Isaac Lab's commands and actionlab's.

    Args:
        task: The task id.
        env_cfg: The environment's configuration class, or ``"module:Class"``.
        agent_cfg: The same for rsl_rl's runner.
        protocol: ``"module:NAME"`` of the task's :class:`actionlab.Protocol`, if it has scenarios of its own.
    """
    import gymnasium

    kwargs = {"env_cfg_entry_point": env_cfg, "rsl_rl_cfg_entry_point": agent_cfg, "default_agent": "rsl_rl"}
    gymnasium.register(task, ENTRY_POINT, disable_env_checker=True, kwargs=kwargs | {"protocol": protocol})
    wrap_commands(ENTRY_POINT)
    offer_twins()


def make_env(
    cfg: Any, render_mode: str | None = None, build: Callable[[Any], TaskEnv] | None = None, **registration: Any
) -> TaskEnv:
    """Builds a manager-based task. From then on, rsl_rl's runner puts the policy's spec into its checkpoints.

    Args:
        cfg: The environment's configuration.
        render_mode: As for any Gymnasium environment.
        build: Isaac Lab's commands pass this, to build the task of the run that they train or play.
        registration: The task's other registration arguments, which are not used.
    """
    from .env import build_env
    from .runner import extend_runner

    extend_runner()
    if build is not None:
        return build(cfg)
    as_given = copy.deepcopy(cfg)
    env = build_env(cfg, render_mode=render_mode)
    env.cfg_as_given = as_given
    return env
