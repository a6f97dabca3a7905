"""How the library finds the files that other packages ship, without importing those packages by name."""

from collections import defaultdict
from importlib import metadata
from pathlib import Path

_FILES: dict[str, dict[str, Path]] = defaultdict(dict)


def register_files(kind: str, files: dict[str, Path]) -> None:
    """Gives names to files that a package ships. The package announces itself through ``actionlab.files``.

    Args:
        kind: ``policy``, a ``robot``'s USD, ``study``, or ``format 1``: what a task's policies read in that format.
        files: The files by name.
    """
    _FILES[kind] |= files


def shipped(kind: str) -> dict[str, Path]:
    """Returns the files of one kind that the installed packages ship, by name."""
    for entry in metadata.entry_points(group="actionlab.files"):
        entry.load()
    return _FILES[kind]
