"""Walking Isaac Lab's configuration objects."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING
from typing import Any

from .errors import unknown

REQUIRED: Any = MISSING
"""The default of a field that must be given."""


def fields_of(node: Any) -> dict[str, Any]:
    """The public entries of a configuration object or dictionary. Anything else has none."""
    items = node if isinstance(node, Mapping) else vars(node) if hasattr(node, "__dataclass_fields__") else {}
    return {name: value for name, value in items.items() if not name.startswith("_")}


def terms_of(manager_cfg: Any) -> dict[str, Any]:
    """The terms that a manager's configuration switches on."""
    return {name: term for name, term in fields_of(manager_cfg).items() if hasattr(term, "__dataclass_fields__")}


def get_path(node: Any, path: str) -> Any:
    """The value at a dotted path."""
    for name in path.split("."):
        fields = fields_of(node)
        if name not in fields:
            raise unknown(f"setting in '{path}':", name, fields or ["(there is nothing below this point)"])
        node = fields[name]
    return node


def watch(env_cfg: Any, name: str, observer: Callable[[Any], None]) -> None:
    """Has ``observer(env)`` called on every step, after the physics and before ended episodes are reset."""
    from isaaclab.managers import TerminationTermCfg

    def never(env: Any) -> Any:
        observer(env)
        return env.reset_buf.new_zeros(env.num_envs)

    set_path(env_cfg, f"terminations.{name}", TerminationTermCfg(func=never))


def drop_events(env_cfg: Any, mode: str) -> None:
    for name, event in terms_of(env_cfg.events).items():
        if event.mode == mode:
            set_path(env_cfg.events, name, None)


def set_path(node: Any, path: str, value: Any) -> None:
    """Sets or adds the value at a dotted path."""
    parent, _, name = path.rpartition(".")
    node = get_path(node, parent) if parent else node
    if isinstance(node, dict):
        node[name] = value
    else:
        setattr(node, name, value)
