"""Announces the files that come with the tasks: the papers' studies, and what policies of format 1 read."""

from pathlib import Path

from actionlab.common.shipped import register_files

from . import TASKS

_HERE = Path(__file__).parent

register_files("study", {file.stem: file for file in sorted(_HERE.glob("*/studies/*.yaml"))})
register_files("format 1", {task.name: _HERE / task.folder / "format_1.json" for task in TASKS})
