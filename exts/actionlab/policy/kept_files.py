"""Copies of the robot files that a run or a study was given, so that it does not depend on the originals."""

from __future__ import annotations

import functools
import hashlib
import io
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..common.errors import UserError
from ..common.outputs import write_together

FOLDER = "files"
"""Where a run's or a study's folder keeps them."""

LARGEST_EMBEDDED = 64_000_000
"""A checkpoint holds a file, with all that the file refers to, if their archive has at most this many bytes."""


@dataclass
class KeptFile:
    """A file, together with the files that it refers to."""

    main: str
    contents: dict[str, bytes]
    """By relative path. ``main`` is one of them."""
    original: str
    """The absolute path at which it was given."""

    @functools.cached_property
    def digest(self) -> str:
        parts = [name.encode() + hashlib.sha256(data).digest() for name, data in sorted(self.contents.items())]
        return hashlib.sha256(b"".join(parts)).hexdigest()[:16]

    @functools.cached_property
    def archive(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in self.contents.items():
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()

    def entry(self) -> dict[str, str]:
        """Returns what a record says of it."""
        return {"main": self.main, "digest": self.digest, "original": self.original}

    def files_in(self, folder: Path) -> dict[Path, bytes]:
        """Returns the files that keep it in a run's or a study's folder."""
        return {folder / FOLDER / self.digest / name: data for name, data in self.contents.items()}

    def path_in(self, folder: Path) -> Path:
        """Returns the path of its main file among those."""
        return folder / FOLDER / self.digest / self.main

    def local_path(self) -> Path:
        """Returns the path of a copy on this machine, which it first writes to the user's cache if need be."""
        cache = Path.home() / ".cache" / "actionlab"
        files = self.files_in(cache)
        write_together({path: data for path, data in files.items() if not path.is_file() or path.read_bytes() != data})
        return self.path_in(cache)

    @classmethod
    def from_archive(cls, entry: dict[str, str], data: bytes) -> KeptFile:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return cls._checked(entry, {name: archive.read(name) for name in archive.namelist()}, "the checkpoint")

    @classmethod
    def from_folder(cls, entry: dict[str, str], folder: Path) -> KeptFile:
        """Reads the copy in a run's or a study's folder."""
        place = folder / FOLDER / entry["digest"]
        return cls._checked(entry, contents_of(place), str(place))

    @classmethod
    def _checked(cls, entry: dict[str, str], contents: dict[str, bytes], place: str) -> KeptFile:
        kept = cls(entry["main"], contents, entry["original"])
        inside = all(map(_stays_inside, contents)) and kept.main in contents
        if not inside or kept.digest != entry["digest"]:
            raise UserError(f"The copy of {entry['original']} in {place} is missing, or has changed.")
        return kept


def contents_of(folder: Path) -> dict[str, bytes]:
    """Returns all the files below a folder, by relative path."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def _stays_inside(name: str) -> bool:
    return not name.startswith("/") and ".." not in PurePosixPath(name).parts and not {"\\", ":"} & set(name)
