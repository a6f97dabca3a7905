"""A study's output folder: ``study.json``, and ``trials/ID/`` with ``result.json`` and the trained policy."""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..files import require_writable, write_together, write_whole
from .spec import Point, Study, trial_id

FORMAT = 1


class StudyFolder:
    """``results`` holds each trial's ``point``, ``seed`` and ``status``: done, stopped (by a search) or failed."""

    def __init__(self, path: Path, study: Study) -> None:
        """Opens the folder, or begins it. One that holds anything else is refused."""
        self.path, file = path, path / "study.json"
        require_writable(file)
        wanted = json.loads(json.dumps(dataclasses.asdict(study)))
        if file.is_file():
            stored = json.loads(file.read_bytes())
            if stored["format"] > FORMAT:
                raise UserError(
                    f"{path} has format {stored['format']}; this release reads {FORMAT}. Upgrade actionlab."
                )
            theirs = dataclasses.asdict(Study(**stored["study"]))
            for key in (key for key in theirs if theirs[key] != wanted[key]):
                raise UserError(f"{path} holds another study: its `{key}` is {theirs[key]}. Choose another --out.")
        elif any((path / name).exists() for name in ("trials", "results.csv", "report.html")):
            raise UserError(f"{path} holds results that are not this study's. Choose another --out.")
        else:
            write_whole(file, json.dumps({"format": FORMAT, "study": wanted}, indent=2))
        self.results = {f.parent.name: json.loads(f.read_bytes()) for f in sorted(path.glob("trials/*/result.json"))}

    def is_finished(self, point: Point, seed: int) -> bool:
        return self.results.get(trial_id(point, seed), {}).get("status") in ("done", "stopped")

    def add(self, point: Point, seed: int, status: str, files: dict[str, bytes] | None = None, **outcome: Any) -> None:
        name, result = trial_id(point, seed), {"point": point, "seed": seed, "status": status, **outcome}
        content = (files or {}) | {"result.json": json.dumps(result)}  # last, as it marks the trial finished
        write_together({self.path / "trials" / name / file: data for file, data in content.items()})
        self.results[name] = result
