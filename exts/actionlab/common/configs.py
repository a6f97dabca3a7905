"""Walking Isaac Lab's configuration objects."""

from collections.abc import Iterable, Mapping
from dataclasses import MISSING, is_dataclass
from typing import Any

from .errors import unknown

REQUIRED: Any = MISSING
"""The default of a field that must be given."""


def is_config(value: Any) -> bool:
    """Whether this is a configuration object. Its class is not one."""
    return is_dataclass(value) and not isinstance(value, type)


def fields_of(node: Any) -> dict[str, Any]:
    """The public entries of a configuration object or dictionary. Anything else has none."""
    if is_config(node):
        node = vars(node)
    if not isinstance(node, Mapping):
        return {}
    return {name: value for name, value in node.items() if not str(name).startswith("_")}


def terms_of(manager_cfg: Any) -> dict[str, Any]:
    """The terms that a manager's configuration switches on."""
    return {name: term for name, term in fields_of(manager_cfg).items() if is_config(term)}


def get_path(node: Any, path: str) -> Any:
    """The value at a dotted path."""
    for name in path.split("."):
        fields = fields_of(node)
        if name not in fields:
            raise unknown(f"setting in '{path}':", name, fields or ["(there is nothing below this point)"])
        node = fields[name]
    return node


def set_path(node: Any, path: str, value: Any) -> None:
    """Sets or adds the value at a dotted path."""
    parent, _, name = path.rpartition(".")
    node = get_path(node, parent) if parent else node
    if isinstance(node, dict):
        node[name] = value
    else:
        setattr(node, name, value)


def has_path(node: Any, path: str) -> bool:
    """Whether there is a value at a dotted path."""
    for name in path.split("."):
        fields = fields_of(node)
        if name not in fields:
            return False
        node = fields[name]
    return True


def is_within(path: str, parents: Iterable[str]) -> bool:
    """Whether a dotted path is one of ``parents``, or lies below one."""
    return any(path == parent or path.startswith(f"{parent}.") for parent in parents)
