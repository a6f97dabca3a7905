"""Reading users' files."""

import os
from pathlib import Path
from typing import Any

from .errors import UserError

_TEXT = "tag:yaml.org,2002:str"
_DATE = "tag:yaml.org,2002:timestamp"


def require_size(path: Path, limit: int) -> None:
    """Refuses anything but a readable file of at most ``limit`` bytes."""
    if not path.is_file() or not os.access(path, os.R_OK):
        raise UserError(f"Cannot read {path}: {'it is not a readable file' if path.exists() else 'no such file'}.")
    if path.stat().st_size > limit:
        raise UserError(f"{path} is larger than the limit of {limit / 1e6:g} MB.")


def read_yaml(path: Path) -> dict[str, Any]:
    """Reads the mapping in a user's YAML 1.2 file of at most 1 MB. Keys and dates stay the text that was typed."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    require_size(path, 1_000_000)
    reader = YAML(typ="safe", pure=True)
    try:
        root = reader.compose(path.read_bytes())
        content = None
        if root is not None:
            _keep_names_as_text(root, path, seen=set())
            content = reader.constructor.construct_document(root)
    except UserError:
        raise
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{path}{line}: {error.problem}.") from None
    except (YAMLError, RecursionError):
        raise UserError(f"{path} is not YAML in UTF-8 or UTF-16.") from None
    except (ValueError, KeyError) as error:  # a value that does not fit its explicit tag, such as `!!int ten`
        raise UserError(f"{path} has a value that cannot be read: {error}.") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold lines of the form 'name: value'.")
    return content


def _keep_names_as_text(node: Any, path: Path, seen: set[int]) -> None:
    """Marks keys and dates as text. Refuses repeated keys, and aliases, with which a small file can fill the memory."""

    def refuse(where: Any, problem: str) -> UserError:
        return UserError(f"{path}, line {where.start_mark.line + 1}: {problem}.")

    if id(node) in seen:
        raise refuse(node, "aliases are not supported")
    seen.add(id(node))
    if node.id == "sequence":
        for item in node.value:
            _keep_names_as_text(item, path, seen)
    elif node.id == "mapping":
        names = set()
        for key, value in node.value:
            if key.id != "scalar":
                raise refuse(key, "a key must be a name")
            if key.value in names:
                raise refuse(key, f"'{key.value}' appears twice")
            names.add(key.value)
            key.tag = _TEXT
            _keep_names_as_text(value, path, seen)
    elif node.tag == _DATE:
        node.tag = _TEXT
