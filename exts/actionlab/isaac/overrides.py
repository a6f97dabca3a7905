"""Resolving a task's presets and overrides, with a clear error for a mistyped one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from isaaclab_tasks.utils import resolve_task_config

from ..actions.generalized_cfg import SPACE_SETTING
from ..common.configs import get_path, has_path, set_path
from ..common.errors import UserError, is_number, note, unknown
from ..common.names import AGENT, SPACES
from ..physics.cfg import back_end_of, default_back_end
from ..policy.arguments import is_selector, key_of, presets_in, selecting, value_of
from .adoption import settle
from .launching import is_installed
from .process import quiet
from .registry import task_kwargs
from .twins import is_twin

_OPEN_DICTIONARIES = ("randomize", "c1", "c2", "c3", "c4", "h_limit", "pose_range", "velocity_range", "input_mix")


def in_space(args: Sequence[str], space: str | None) -> list[str]:
    """Returns portable ``args`` with the preset ``space``, if there is one, in place of their own action space."""
    if space is None:
        return list(args)
    if space not in SPACES:
        raise unknown("action space", space, SPACES)
    names = [name for name in presets_in(args) if name not in SPACES]
    others = [arg for arg in args if key_of(arg) != "presets" and not SPACE_SETTING.match(arg)]
    return [*selecting([*names, space]), *others]


def resolve(
    task: str, args: Sequence[str], play: bool = False, recorded: Sequence[str] = (), agent: str | None = AGENT
) -> tuple[Any, Any]:
    """Returns a task's environment and agent configurations. Unlike Isaac Lab, this refuses a mistyped override.

    Args:
        task: The task id.
        args: Presets and overrides.
        play: Whether to apply the task's play mode.
        recorded: A stored run's arguments, which come first. One that names a setting that the task no longer has,
            such as an old reward's weight, is left out with a note, so that the run still opens.
        agent: The registration argument that names the agent, or None to leave the agent out.
    """
    task_kwargs(task)
    selectors = [arg for arg in (*recorded, *args) if is_selector(arg)]
    given, stored = ([arg for arg in some if not is_selector(arg)] for some in (args, recorded))
    roots = before = _resolve(task, agent, play, selectors)
    early = [arg for arg in (*stored, *given) if "=" in arg and "." in key_of(arg) and _can_set(before, key_of(arg))]
    early = [arg for arg in early if key_of(arg) != "agent.max_iterations"]  # or settling could lengthen it
    if early:
        roots = _resolve(task, agent, play, [*selectors, *early])
    for arg in given:
        if has_path(before, key_of(arg)) and has_path(roots, key_of(arg)):
            _require_same_kind(arg, get_path(before, key_of(arg)), get_path(roots, key_of(arg)))
    settle(roots["env"], roots["agent"])
    for arg in (arg for arg in (*stored, *given) if arg not in early):  # these name what settling adds or changes
        if arg in given:
            _require_setting(roots, arg)
        if _can_set(roots, key_of(arg)):
            if arg in given and has_path(roots, key_of(arg)):
                _require_same_kind(arg, get_path(roots, key_of(arg)), value_of(arg))
            set_path(roots, key_of(arg), value_of(arg))
        elif not (play and _can_set(_resolve(task, agent, False, selectors), key_of(arg))):  # playing drops some terms
            note(f"The run was trained with {arg}, which {task} no longer has. It is left out.")
    return roots["env"], roots["agent"]


def _resolve(task: str, agent: str | None, play: bool, args: list[str]) -> dict[str, Any]:
    try:
        env_cfg, agent_cfg = resolve_task_config(task, agent, play, args)
    except UserError:
        raise
    except ValueError as error:
        known = presets_of(task)
        missing = [name for name in presets_in(args) if name not in known]
        raise (unknown("preset", missing[0], known) if missing else UserError(str(error))) from None
    return {"env": env_cfg, "agent": agent_cfg}


def presets_of(task: str) -> list[str]:
    """Returns the names of all of a task's presets, back ends included."""
    from isaaclab_tasks.utils.preset_cli import enumerate_task_presets

    return sorted({name for group in (enumerate_task_presets(task) or {}).values() for name in group})


def usable_back_end(task: str, trained: str | None) -> str | None:
    """Returns the back end for a twin's policy: the one that trained it, or else the task's, or else this machine's."""
    if not is_twin(task):
        return None
    if trained is not None and is_installed(trained):
        return trained
    with quiet():
        own = back_end_of(resolve(task, [], agent=None)[0].sim.physics)
    return None if is_installed(own) else default_back_end()


def _can_set(roots: dict[str, Any], key: str) -> bool:
    parent = key.rpartition(".")[0]
    if parent.endswith(_OPEN_DICTIONARIES) and has_path(roots, parent) and isinstance(get_path(roots, parent), dict):
        return True
    return has_path(roots, key)


def _require_setting(roots: dict[str, Any], arg: str) -> None:
    if "=" not in arg or "." not in key_of(arg):
        raise unknown("argument", arg, ("presets=…", "physics=…", "env.…=…", "agent.…=…"))
    if not _can_set(roots, key_of(arg)):
        get_path(roots, key_of(arg))  # raises the error that lists the choices


def _require_same_kind(arg: str, old: Any, new: Any) -> None:
    """Isaac Lab takes a word that it cannot read as text, and the text ``no`` would count as true."""
    if isinstance(old, bool) and isinstance(new, str):
        raise UserError(f"{arg}: this setting takes true or false.")
    if is_number(old) and not (is_number(new) or new is None or isinstance(new, dict | tuple | list)):
        raise UserError(f"{arg}: this setting takes a finite number.")
