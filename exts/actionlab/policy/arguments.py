"""Presets and overrides as text, the way a command line and a record hold them."""

import ast
from collections.abc import Sequence
from typing import Any

from ..common.configs import is_within
from ..common.names import BACK_ENDS

_OF_THE_MACHINE = ("env.sim.physics", "env.sim.device", "agent.device", "env.scene.num_envs")


def key_of(arg: str) -> str:
    return arg.partition("=")[0]


def value_of(arg: str) -> Any:
    """Returns an override's value as Isaac Lab reads it."""
    text, words = arg.partition("=")[2], {"true": True, "false": False, "none": None, "null": None}
    try:
        return words[text.lower()] if text.lower() in words else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def is_selector(arg: str) -> bool:
    """Whether an argument selects presets, and does not override a setting."""
    return key_of(arg) in ("presets", "physics", "renderer")


def presets_in(args: Sequence[str]) -> list[str]:
    """Returns the preset names in ``args``, back ends included."""
    names = []
    for arg in args:
        key, _, value = arg.partition("=")
        if key in ("presets", "physics"):
            names += [name.strip() for name in value.split(",") if name.strip()]
    return list(dict.fromkeys(names))


def back_end_in(args: Sequence[str]) -> str | None:
    """Returns the back end that ``args`` choose, if they choose one."""
    for arg in args:
        if key_of(arg) in ("physics", "env.sim.physics"):
            return arg.partition("=")[2]
    return next((name for name in presets_in(args) if name in BACK_ENDS), None)


def selecting(presets: Sequence[str]) -> list[str]:
    """Returns the argument that selects ``presets``, or none if there are none."""
    return [f"presets={','.join(presets)}"] if presets else []


def portable(args: Sequence[str]) -> list[str]:
    """Returns ``args`` without what belongs to the machine, and with only the last value of a repeated override."""
    presets = [name for name in presets_in(args) if name not in (*BACK_ENDS, back_end_in(args))]
    overrides: dict[str, str] = {}
    for arg in args:
        key = key_of(arg)
        if key not in ("presets", "physics") and not is_within(key, _OF_THE_MACHINE):
            overrides.pop(key, None)
            overrides[key] = arg
    return [*selecting(presets), *overrides.values()]
