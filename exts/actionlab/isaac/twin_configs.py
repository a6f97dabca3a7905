"""The twins' configurations. Isaac Lab finds each by name, such as ``env_cfg_entry_point of Isaac-Cartpole``."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from typing import Any

import gymnasium
from isaaclab.envs import ManagerBasedRLEnvCfg
from isaaclab_tasks.utils import PresetCfg, load_cfg_from_registry

from ..common.errors import UserError
from ..common.names import ENTRY_POINT
from .alternatives import each_alternative, like_mujoco_warp
from .launching import is_installed
from .presets import add_presets


def __getattr__(name: str) -> Callable[[], Any]:
    key, found, task = name.partition(" of ")
    if not found:
        raise AttributeError(name)
    return functools.partial(_twin_config, task, key)


def _twin_config(task: str, key: str) -> Any:
    cfg = load_cfg_from_registry(task, key)
    if cfg is gymnasium.spec(task).kwargs[key]:  # the task was registered with an object, and not with its class
        cfg = copy.deepcopy(cfg)
    if key == "env_cfg_entry_point":
        cfg = each_alternative(cfg, functools.partial(_adopt, task))
    return like_mujoco_warp(cfg) if isinstance(cfg, PresetCfg) or key != "env_cfg_entry_point" else cfg


def _adopt(task: str, cfg: Any) -> Any:
    if not isinstance(cfg, ManagerBasedRLEnvCfg):
        raise UserError(f"{task} is not a manager-based task, so it has no action terms to change and no twin.")
    if (environment := gymnasium.spec(task).entry_point) != ENTRY_POINT:
        cfg.class_type = environment
    if getattr(cfg.sim, "physics", False) is None and is_installed("isaacsim_physx"):
        from isaaclab_physx.physics import PhysxCfg

        cfg.sim.physics = PhysxCfg()  # what Isaac Lab takes where a task has not chosen
    add_presets(cfg)
    return cfg
