"""Reading users' files, and writing so that a failure leaves the old files as they were."""

import os
import re
from pathlib import Path
from typing import Any

import yaml

from .errors import UserError


def write_whole(path: Path, content: str | bytes) -> None:
    """Replaces ``path`` in one step, once all of ``content`` is on the disk."""
    write_together({path: content})


def write_together(files: dict[Path, str | bytes]) -> None:
    """Replaces several files, once all of them are on the disk."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.tmp") for path in files}
    try:
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path].write_bytes(content.encode() if isinstance(content, str) else content)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None


def require_writable(path: Path) -> None:
    """Refuses, before long work, a file that could not be written at its end."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir():
        raise UserError(f"Cannot write {path}: it is a folder.")
    if not folder.is_dir():
        raise UserError(f"Cannot write {path}: {folder} is not a folder.")
    if not os.access(folder, os.W_OK):
        raise UserError(f"Cannot write {path}: {folder} is not writable.")


def require_size(path: Path, limit: int) -> None:
    """Refuses anything but a readable file of at most ``limit`` bytes."""
    if not path.is_file() or not os.access(path, os.R_OK):
        raise UserError(f"Cannot read {path}: {'it is not a readable file' if path.exists() else 'no such file'}.")
    if path.stat().st_size > limit:
        raise UserError(f"{path} is larger than the limit of {limit / 1e6:g} MB.")


class _Loader(yaml.SafeLoader):
    """Reads ``1e-3`` as a number, as YAML 1.2 does. Refuses repeated keys, and aliases, which can explode."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases are not supported", problem_mark=self.peek_event().start_mark)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' appears twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a user's YAML file of at most 1 MB."""
    require_size(path, 1_000_000)
    try:
        content = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{path}{line}: {error.problem}.") from None
    except (yaml.YAMLError, RecursionError):
        raise UserError(f"{path} is not YAML in UTF-8 or UTF-16.") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold lines of the form 'name: value'.")
    return content
