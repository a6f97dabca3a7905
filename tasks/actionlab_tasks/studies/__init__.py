"""The papers' experiments as study files."""

from pathlib import Path

from actionlab.registry import register_files

register_files("study", {file.stem: file for file in sorted(Path(__file__).parent.glob("*.yaml"))})
