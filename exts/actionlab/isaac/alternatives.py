"""Editing a configuration whose presets have not been chosen yet."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import Any

from isaaclab_newton.physics import MJWarpSolverCfg, NewtonCfg
from isaaclab_tasks.utils import PresetCfg, hydra, preset

from ..common.configs import fields_of
from ..physics.cfg import SHARED_OPTIONS, MuJoCoCpuSolverCfg, back_end_of, physics_presets
from .editing import entries_of


def choices_of(presets: PresetCfg) -> dict[str, Any]:
    """Returns a preset's alternatives by name."""
    return hydra._preset_fields(presets)


def alternatives_of(value: Any) -> Iterator[Any]:
    """Yields everything that a setting may become."""
    if not isinstance(value, PresetCfg):
        yield value
        return
    for choice in choices_of(value).values():
        yield from alternatives_of(choice)


def each_alternative(value: Any, edit: Callable[[Any], Any]) -> Any:
    """Returns ``edit(value)``, or if that is a preset, one of its edited alternatives. A class may share those."""
    if not isinstance(value, PresetCfg):
        return edit(value)
    choices = choices_of(value)
    return preset(**{name: each_alternative(copy.deepcopy(choice), edit) for name, choice in choices.items()})


def preset_names_in(cfg: Any) -> set[str]:
    return {name for choices in hydra.collect_presets(cfg).values() for name in choices}


def with_back_ends(cfg: Any) -> None:
    """Adds the ``physics=`` presets that a task lacks. Its own, and its default, stay as they are."""
    if "mujoco_cpu" in preset_names_in(cfg):
        return
    cfg.sim = each_alternative(cfg.sim, _sim_with_back_ends)
    like_mujoco_warp(cfg)


def _sim_with_back_ends(sim: Any) -> Any:
    own, choices = sim.physics, choices_of(physics_presets())
    if isinstance(own, PresetCfg):
        choices |= choices_of(own)
    elif own is not None:
        choices |= {"default": own, back_end_of(own) or "default": own}
    choices["mujoco_cpu"] = each_alternative(choices["newton_mjwarp"], _on_the_cpu)
    sim.physics = preset(**choices)
    return sim


def _on_the_cpu(physics: Any) -> Any:
    """Keeps the task's settings for MuJoCo. The CPU solver finds out by itself whether it needs Newton's collisions."""
    if not (isinstance(physics, NewtonCfg) and isinstance(physics.solver_cfg, MJWarpSolverCfg)):
        return choices_of(physics_presets())["mujoco_cpu"]
    solver = MuJoCoCpuSolverCfg(**{name: getattr(physics.solver_cfg, name) for name in SHARED_OPTIONS})
    return physics.replace(class_type=None, solver_cfg=solver, collision_cfg=None, collision_decimation=0)


def like_mujoco_warp(node: Any) -> Any:
    """Has ``mujoco_cpu`` choose whatever ``newton_mjwarp`` does, anywhere in a configuration."""
    if isinstance(node, PresetCfg):
        choices = {name: like_mujoco_warp(copy.deepcopy(choice)) for name, choice in choices_of(node).items()}
        if "newton_mjwarp" in choices:
            choices.setdefault("mujoco_cpu", choices["newton_mjwarp"])
        return preset(**choices)
    if isinstance(node, list):
        node[:] = map(like_mujoco_warp, node)
    for name, value in fields_of(node).items():
        if (edited := like_mujoco_warp(value)) is not value:
            entries_of(node)[name] = edited
    return node
