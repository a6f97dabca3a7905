"""A study's output folder: ``study.json``, its reports, and ``trials/ID/`` with ``result.json`` and the policy."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import shlex
from pathlib import Path
from typing import Any

from ..common.errors import UserError, note
from ..common.outputs import Content, not_ours, require_writable, write_together
from ..policy.arguments import key_of
from ..policy.kept_files import KeptFile
from .recipe import Recipe, first_change
from .spec import Point, Study, trial_id

FORMAT = 2
REPORTS = ("results.csv", "report.html")


def stored_study(path: Path) -> Study:
    """Returns the study that a folder holds, as it was when it began."""
    return Study(**_read(path / "study.json")["study"])


def _read(file: Path) -> dict[str, Any]:
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] <= FORMAT:
            Study(**stored["study"])
            return stored
    except (ValueError, KeyError, TypeError):
        raise _NotAStudy(f"{file} is damaged, or is not a study's.") from None
    raise UserError(
        f"{file.parent} has format {stored['format']}; this release reads up to {FORMAT}. Upgrade actionlab."
    )


class _NotAStudy(UserError):
    pass


class StudyFolder:
    """Opens the folder, or begins it. One that holds another study is refused.

    Args:
        path: The folder.
        study: The study.
        given: The robot files that the study names as they are now, by the argument that names each.
        force: Whether files that the study did not write may be replaced, and trials of two recipes be mixed.
        recipe: The task's settings as they are now.
    """

    def __init__(
        self, path: Path, study: Study, given: dict[str, KeptFile], force: bool = False, recipe: Recipe | None = None
    ) -> None:
        self._recipe = recipe or {}
        self.path, self._force, self._file = path, force, path / "study.json"
        require_writable(self._file)
        wanted = json.loads(json.dumps(dataclasses.asdict(study)))
        stored = self._read()
        if stored is None and (path / "trials").exists():
            raise UserError(f"{path} holds trials that are not this study's. Choose another --out.")
        if stored is not None:
            theirs = dataclasses.asdict(Study(**stored["study"]))
            del theirs["contenders"], theirs["baseline"]  # these change which trials run, and not what a trial is
            for key in (key for key in theirs if theirs[key] != wanted[key]):
                raise UserError(
                    f"{path} holds another study: its `{key}` is {theirs[key]}. "
                    "Choose another --out, or resume that one with: "
                    f"actionlab study {shlex.quote(str(path.absolute()))}"
                )

        self.results = {f.parent.name: json.loads(f.read_bytes()) for f in sorted(path.glob("trials/*/result.json"))}
        """Each trial's ``point``, ``seed`` and ``status``: done, stopped (by a search) or failed."""
        self._stored = {"format": FORMAT, "study": wanted, "files": {}, "reports": {}} | (stored or {})
        if self._stored["format"] == 1:
            self._migrate(given)
        self._require_own_reports()
        self.kept = given | {arg: KeptFile.from_folder(entry, path) for arg, entry in self._stored["files"].items()}
        """The robot files as they were when the study began."""
        for arg in (arg for arg in given if given[arg].digest != self.kept[arg].digest):
            note(f"{given[arg].original} has changed. The study in {path} keeps the robot that it began with.")
        self._stored["files"] = {arg: kept.entry() for arg, kept in self.kept.items()}
        self._write({file: data for kept in self.kept.values() for file, data in kept.files_in(path).items()})

    def is_finished(self, point: Point, seed: int) -> bool:
        return self.results.get(trial_id(point, seed), {}).get("status") in ("done", "stopped")

    def prepare_for_trials(self) -> None:
        """Records the task's recipe. Refuses to go on if finished trials had another, since they would not compare."""
        change = first_change(self._stored.get("recipe", {}), self._recipe)
        if change and not self._force and any(result["status"] != "failed" for result in self.results.values()):
            raise UserError(
                f"The task has changed since the trials in {self.path} ran: {change}. New trials would not compare "
                "with them. Undo the change, or begin again with another --out. --force goes on regardless."
            )
        self._stored["recipe"] = self._recipe
        self._write({})

    def add(
        self, point: Point, seed: int, status: str, files: dict[Path, Content] | None = None, **outcome: Any
    ) -> None:
        name, result = trial_id(point, seed), {"point": point, "seed": seed, "status": status, **outcome}
        content = (files or {}) | {Path("result.json"): json.dumps(result)}  # last, as it marks the trial finished
        write_together({self.path / "trials" / name / file: data for file, data in content.items()})
        self.results[name] = result

    def write_reports(self, table: str, page: str) -> None:
        self._require_own_reports()
        contents = dict(zip(REPORTS, (table.encode(), page.encode()), strict=True))
        self._stored["reports"] = {name: _checksum(content) for name, content in contents.items()}
        self._write({self.path / name: content for name, content in contents.items()})

    def _write(self, files: dict[Path, bytes]) -> None:
        write_together({**files, self._file: json.dumps(self._stored, indent=2)})

    def _read(self) -> dict[str, Any] | None:
        """Returns the content of ``study.json``, or None if there is none that counts."""
        if not self._file.exists():
            return None
        try:
            return _read(self._file)
        except _NotAStudy:
            if self._force:
                return None
            raise not_ours(self._file) from None

    def _require_own_reports(self) -> None:
        for name in REPORTS:
            file = self.path / name
            require_writable(file)
            if file.is_file() and not self._force and _checksum(file.read_bytes()) != self._stored["reports"].get(name):
                raise not_ours(file)

    def _migrate(self, given: dict[str, KeptFile]) -> None:
        """Format 1 kept no robot files and no checksums. Its reports are taken to be its own."""
        finished = [self.path / "trials" / name / "result.json" for name in self.results]
        for arg, kept in given.items():
            changed_at = Path(kept.original).stat().st_mtime
            if not self._force and any(file.stat().st_mtime < changed_at for file in finished):
                raise UserError(
                    f"{kept.original} is newer than trials in {self.path}, which kept no copy of it, so their "
                    f"{key_of(arg)} may be another robot. Choose another --out, or resume with --force."
                )
        reports = [self.path / name for name in REPORTS]
        self._stored["format"] = FORMAT
        self._stored["reports"] = {file.name: _checksum(file.read_bytes()) for file in reports if file.is_file()}


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
