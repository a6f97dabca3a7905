"""Opening a trained policy."""

from __future__ import annotations

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..common.errors import UserError
from ..common.shipped import shipped
from . import format_1
from .checkpoint import checkpoints_in, load_checkpoint
from .kept_files import KeptFile
from .record import FORMAT, RECORD, Record


@dataclass
class Run:
    """A checkpoint, and its record in the present format."""

    name: str
    checkpoint: Path
    record: Record
    can_resume: bool = False
    """Whether training wrote it, with the optimiser's state."""

    @classmethod
    def open(cls, policy: str | Path) -> Run:
        """Opens a run folder at its last whole checkpoint, a checkpoint, or a shipped policy by name."""
        path = find_checkpoint(policy)
        content = load_checkpoint(path, tensors=False)
        record = record_of(path, content)
        if record is None:
            raise UserError(f"{path} was not trained through actionlab's entry point: it holds no policy spec.")
        return cls(str(policy), path, record, "optimizer_state_dict" in content)

    @property
    def task(self) -> str:
        if not self.record.task:
            raise UserError(
                f"{self.checkpoint} names no task, because its environment was not made by name. "
                "Register the task, and create it with gymnasium.make."
            )
        return self.record.task

    def kept_files(self) -> dict[str, KeptFile]:
        """Returns the robot files that training was given, by the override that named each."""
        if not self.record.files:
            return {}
        embedded = load_checkpoint(self.checkpoint)["actionlab"].get("files", {})
        files = {}
        for key, entry in self.record.files.items():
            if key in embedded:
                files[key] = KeptFile.from_archive(entry, embedded[key].numpy().tobytes())
            else:
                files[key] = KeptFile.from_folder(entry, self.checkpoint.parent)
        return files


def is_plain(policy: str | Path) -> bool:
    """Whether Isaac Lab trained a policy without actionlab, so that its checkpoint holds no record."""
    path = find_checkpoint(policy)
    return record_of(path, load_checkpoint(path, tensors=False)) is None


def find_checkpoint(policy: str | Path) -> Path:
    """Returns the file that a run folder, a checkpoint's path or a shipped policy's name stands for."""
    name, path = str(policy), Path(policy).expanduser()
    if not path.is_file() and not checkpoints_in(path) and name in shipped("policy"):
        path = shipped("policy")[name]
    if not path.exists():
        raise UserError(
            f"Unknown policy '{name}'. Give a run folder, a checkpoint, or one of: {', '.join(shipped('policy'))}."
        )
    if not path.is_dir():
        return path
    for file in checkpoints_in(path):
        if zipfile.is_zipfile(file):
            return file
    raise UserError(f"{path} holds no whole checkpoint (model_N.pt).")


def record_of(checkpoint: Path, content: dict[str, Any]) -> Record | None:
    """Returns a checkpoint's record in the present format, or None if actionlab did not train it."""
    try:
        stored = content.get("actionlab", {}).get("record") or format_1.record_beside(checkpoint.with_name(RECORD))
        if stored is None:
            return None
        if stored["format"] > FORMAT:
            raise UserError(
                f"{checkpoint} has format {stored['format']}; this release reads up to {FORMAT}. Upgrade actionlab."
            )
        return format_1.migrate(stored, checkpoint, content) if stored["format"] == 1 else Record.from_dict(stored)
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"The record of {checkpoint} is damaged: {error!r}.") from None
