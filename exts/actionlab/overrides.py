"""Presets and overrides as written on a command line."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

from isaaclab_tasks.utils import resolve_task_config

from .actions.generalized_cfg import SPACE_SETTING
from .configs import fields_of, get_path
from .errors import UserError, is_number, unknown
from .names import BACK_ENDS, SPACES
from .registry import task_kwargs

AGENT = "rsl_rl_cfg_entry_point"
_OPEN_DICTIONARIES = ("randomize", "c1", "c2", "c3", "c4", "h_limit", "pose_range", "velocity_range", "input_mix")


def presets_in(args: Sequence[str]) -> list[str]:
    """The preset names in ``args``, back ends included."""
    lists = [value for key, _, value in (arg.partition("=") for arg in args) if key in ("presets", "physics")]
    return [name.strip() for names in lists for name in names.split(",") if name.strip()]


def portable(args: Sequence[str]) -> list[str]:
    """``args`` without the choice of back end and device, which belongs to the machine."""
    names = [name for name in presets_in(args) if name not in BACK_ENDS]
    local = ("presets", "physics", "env.sim.physics", "env.sim.device", "agent.device", "env.scene.num_envs")
    others = [arg for arg in args if not arg.startswith(local)]
    return [f"presets={','.join(names)}"] * bool(names) + others


def in_space(args: Sequence[str], space: str | None) -> list[str]:
    """Portable ``args`` with the preset ``space``, if there is one, in place of their own action space."""
    if space is None:
        return list(args)
    if space not in SPACES:
        raise unknown("action space", space, SPACES)
    names = [name for name in presets_in(args) if name not in SPACES]
    others = [arg for arg in args if not arg.startswith("presets=") and not SPACE_SETTING.match(arg)]
    return [f"presets={','.join([*names, space])}", *others]


def resolve(task: str, args: Sequence[str], play: bool = False, recorded: Sequence[str] = ()) -> tuple[Any, Any]:
    """A task's environment and agent configurations. Unlike Isaac Lab, this refuses a mistyped override.

    ``recorded`` are a stored run's arguments, which come first. Those that name a setting that the task no longer has,
    such as an old reward's weight, are passed over so that the run still opens.
    """
    task_kwargs(task)
    given, args = args, [*recorded, *args]
    names = presets_in(args)
    selectors = [arg for arg in args if arg.partition("=")[0] in ("presets", "physics", "renderer")]
    settings = [arg for arg in args if arg not in selectors]
    try:
        before = dict(zip(("env", "agent"), resolve_task_config(task, AGENT, play, selectors), strict=True))
    except ValueError as error:
        raise _preset_error(task, names, error) from None
    if not settings:
        return before["env"], before["agent"]
    old = {}
    for arg in settings:
        with contextlib.suppress(*([] if arg in given else [UserError])):
            old[arg] = _existing(before, arg)
    settings = [arg for arg in settings if arg in old]
    env_cfg, agent_cfg = resolve_task_config(task, AGENT, play, [*selectors, *settings])
    for arg, value in old.items():
        new = get_path({"env": env_cfg, "agent": agent_cfg}, arg.partition("=")[0])
        if is_number(value) and not (is_number(new) or new is None or isinstance(new, dict | tuple | list)):
            raise UserError(f"{arg}: this setting takes a finite number.")
    return env_cfg, agent_cfg


def _existing(roots: dict[str, Any], arg: str) -> Any:
    key, equals, _ = arg.partition("=")
    if not equals or "." not in key:
        raise unknown("argument", arg, ("presets=…", "physics=…", "env.…=…", "agent.…=…"))
    parent, _, name = key.rpartition(".")
    node = get_path(roots, parent)
    if isinstance(node, dict) and parent.endswith(_OPEN_DICTIONARIES) and name not in fields_of(node):
        return None
    return get_path(roots, key)


def _preset_error(task: str, names: list[str], error: ValueError) -> UserError:
    from isaaclab_tasks.utils.preset_cli import enumerate_task_presets

    known = sorted({name for group in (enumerate_task_presets(task) or {}).values() for name in group})
    missing = [name for name in names if name not in known]
    return unknown("preset", missing[0], known) if missing else UserError(str(error))
