"""What a task's code sets for a study's trials. Trials compare only while this stays the same."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..common.configs import fields_of, is_within, terms_of
from ..isaac.plain import is_literal, source_of, to_plain

Recipe = dict[str, list[str]]
"""By each setting's path, the values that it takes over a study's points."""

_OF_THE_MACHINE = ("_path", "_file", "_dir", "device", "use_mixed_precision")
_SET_BY_THE_TRIAL = ("env.seed", "agent.seed", "agent.max_iterations")


def add_point(recipe: Recipe, env_cfg: Any, agent_cfg: Any) -> None:
    """Adds the settings of one point."""
    for path, value in (*_settings(env_cfg, "env"), *_settings(agent_cfg, "agent")):
        recipe[path] = sorted({*recipe.get(path, ()), value})


def first_change(before: Recipe, now: Recipe) -> str | None:
    """Describes a setting that differs. One that a release has added or dropped does not count, unless it is a term."""
    for path in now:
        if before.get(path, now[path]) != now[path]:
            return f"{path} was {' or '.join(before[path])}, and is now {' or '.join(now[path])}"
    return None


def _settings(node: Any, path: str) -> Iterator[tuple[str, str]]:
    if path.endswith(_OF_THE_MACHINE) or is_within(path, _SET_BY_THE_TRIAL):
        return
    if fields := fields_of(node):
        yield path, f"[{', '.join(terms_of(node))}]"
        for name, value in fields.items():
            yield from _settings(value, f"{path}.{name}")
    elif callable(node):
        yield path, source_of(node).rpartition(":")[2]  # a release may move it to another module
    elif is_literal(node):
        yield path, repr(to_plain(node))
    elif isinstance(node, list | tuple):
        for index, entry in enumerate(node):
            yield from _settings(entry, f"{path}.{index}")
