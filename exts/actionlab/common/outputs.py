"""Writing files: a set of them whole or not at all, and never over a file that somebody else wrote.

A command's file carries a mark with a checksum of its content. So the command can tell, from the file alone, that it
wrote the file and that nobody has edited it since.
"""

import contextlib
import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from .errors import UserError

Content = str | bytes

MARK = "actionlab-checksum:" + "0" * 32
"""Put this anywhere in an output, such as in a comment. :class:`Outputs` fills in the checksum."""

_ANY_MARK = re.compile(rb"actionlab-checksum:[0-9a-f]{32}")
_LARGEST_OUTPUT = 2 * 10**9


class Outputs:
    """The files that one command will write. Create it before the work, so that a refusal comes at once.

    Args:
        files: The path of each output, by a name that says what kind of file it is. A file is replaced only by one of
            its own kind.
        force: Whether other files may be replaced too.
        inputs: Files that the command reads, which are never replaced.
    """

    def __init__(self, files: Mapping[str, Path], force: bool = False, inputs: Iterable[Path] = ()) -> None:
        self._files, self._force = dict(files), force
        taken = {path.resolve(): "is also an input" for path in inputs}
        for path in self._files.values():
            require_writable(path)
            if path.resolve() in taken:
                raise UserError(f"Cannot write {path}: it {taken[path.resolve()]}. Choose another name.")
            taken[path.resolve()] = "is named for two outputs"
        self._require_own_files()

    def write(self, contents: Mapping[str, Content]) -> None:
        """Writes the content of each kind of file. Every content must hold :data:`MARK`."""
        self._require_own_files()  # one may have appeared during the work
        write_together({self._files[kind]: _marked(kind, _as_bytes(content)) for kind, content in contents.items()})

    def _require_own_files(self) -> None:
        for kind, path in self._files.items():
            if not self._force and not _may_replace(path, kind):
                raise not_ours(path)


def not_ours(path: Path) -> UserError:
    """Returns the error for a file that is in the way."""
    return UserError(
        f"{path} exists, and is not an unedited output of this command. Choose another name, or give --force."
    )


def _marked(kind: str, content: bytes) -> bytes:
    blank, found = _ANY_MARK.subn(MARK.encode(), content, count=1)
    assert found, f"the {kind} has no mark"
    checksum = hashlib.sha256(kind.encode() + blank).hexdigest()[:32]
    return _ANY_MARK.sub(f"actionlab-checksum:{checksum}".encode(), blank, count=1)


def _may_replace(path: Path, kind: str) -> bool:
    if _is_stream(path) or not path.exists() or path.stat().st_size == 0:
        return True
    if path.stat().st_size > _LARGEST_OUTPUT or not os.access(path, os.R_OK):
        return False
    content = path.read_bytes()
    return _ANY_MARK.search(content) is not None and _marked(kind, content) == content


def _is_stream(path: Path) -> bool:
    """Whether this is a pipe or a device, which is written into and not replaced."""
    if path.exists() and not path.is_file() and not path.is_dir():
        return True
    return str(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))  # these may lead to the shell's own file


def _as_bytes(content: Content) -> bytes:
    return content.encode() if isinstance(content, str) else content


def require_writable(path: Path) -> None:
    """Refuses, before long work, a file that could not be written at its end."""
    if _is_stream(path):
        return
    if path.is_dir():
        raise UserError(f"Cannot write {path}: it is a folder.")
    try:
        folder = next(parent for parent in path.resolve().parents if parent.exists())
    except RuntimeError:
        raise UserError(f"Cannot write {path}: its links go round in a circle.") from None
    if not folder.is_dir():
        raise UserError(f"Cannot write {path}: {folder} is not a folder.")
    if not os.access(folder, os.W_OK):
        raise UserError(f"Cannot write {path}: {folder} is not writable.")


def write_whole(path: Path, content: Content) -> None:
    """Replaces ``path`` in one step, once all of ``content`` is on the disk."""
    write_together({path: content})


def write_together(files: Mapping[Path, Content]) -> None:
    """Replaces several files, in order. If one fails, all are left as they were. A link keeps leading to its file."""
    streams = [path for path in files if _is_stream(path)]
    plain = [path for path in files if path not in streams]
    try:
        with contextlib.ExitStack() as leftovers, contextlib.ExitStack() as undo:
            drafts = {}
            for path in plain:
                drafts[path] = _write_draft(path.resolve(), _as_bytes(files[path]), undo)
            for path in plain:
                _put_in_place(drafts[path], path.resolve(), undo, leftovers)
            for path in streams:
                with path.open("ab") as stream:
                    stream.write(_as_bytes(files[path]))
            undo.pop_all()
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None


def _write_draft(target: Path, content: bytes, undo: contextlib.ExitStack) -> Path:
    for folder in reversed(target.parents):
        if not folder.exists():
            folder.mkdir(exist_ok=True)
            undo.callback(_remove_if_empty, folder)
    draft = target.with_name(f".{target.name}.{os.getpid()}.new")
    with draft.open("wb") as file:
        undo.callback(draft.unlink, missing_ok=True)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # some file systems report a full disk only now
    if target.is_file():
        shutil.copymode(target, draft)
    return draft


def _put_in_place(draft: Path, target: Path, undo: contextlib.ExitStack, leftovers: contextlib.ExitStack) -> None:
    if target.is_file():
        old = draft.with_suffix(".old")
        leftovers.callback(old.unlink, missing_ok=True)
        shutil.copy2(target, old)
        draft.replace(target)
        undo.callback(old.replace, target)
    else:
        draft.replace(target)
        undo.callback(target.unlink)


def _remove_if_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()
