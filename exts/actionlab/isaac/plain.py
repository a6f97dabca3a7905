"""Configuration values as plain ones that a checkpoint can hold, and back."""

from __future__ import annotations

import dataclasses
import pkgutil
from typing import Any

from ..common.configs import fields_of, is_config


def source_of(function: Any) -> str:
    """Returns ``module:name`` of a function or a class, which a configuration may already hold as text."""
    if isinstance(function, str):
        return str(function)
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


def to_plain(value: Any) -> Any:
    """Returns numbers, text, lists and dictionaries alone. Of an object that has no such form, only its type stays."""
    if isinstance(value, str):
        return str(value)
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, list | tuple):
        return [to_plain(entry) for entry in value]
    if isinstance(value, dict):
        return {str(key): to_plain(entry) for key, entry in value.items()}
    if isinstance(value, slice):
        return {"slice": [value.start, value.stop, value.step]}
    if is_config(value):
        return {"class": source_of(type(value)), "fields": to_plain(fields_of(value))}
    if callable(value):
        return {"function": source_of(value)}
    return {"object": source_of(type(value))}


def from_plain(value: Any) -> Any:
    """Undoes :func:`to_plain`. Raises ImportError, AttributeError or ValueError for what cannot be made again."""
    if isinstance(value, list):
        return [from_plain(entry) for entry in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"slice"}:
        return slice(*value["slice"])
    if value.keys() == {"function"}:
        return pkgutil.resolve_name(value["function"])
    if value.keys() == {"object"}:
        raise ValueError(f"a {value['object']} cannot be stored")
    if value.keys() != {"class", "fields"}:
        return {key: from_plain(entry) for key, entry in value.items()}
    kind = pkgutil.resolve_name(value["class"])
    if not hasattr(kind, "__dataclass_fields__"):
        raise ValueError(f"{value['class']} is not a configuration class")
    fields = from_plain(value["fields"])
    return kind(**{field.name: fields[field.name] for field in dataclasses.fields(kind) if field.name in fields})


def is_literal(value: Any) -> bool:
    """Whether a value is made of numbers, text, lists and dictionaries alone."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_literal(entry) for key, entry in value.items())
    if isinstance(value, list | tuple):
        return all(map(is_literal, value))
    return value is None or isinstance(value, bool | int | float | str)
