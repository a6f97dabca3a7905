"""No file is replaced that the command did not write, and a set of files is written whole or not at all."""

import errno
import os
from pathlib import Path

import pytest

from actionlab import UserError
from actionlab.common.outputs import MARK, Outputs, write_together

pytestmark = pytest.mark.unit


def write(path, text, kind="table", **options):
    Outputs({kind: path}, **options).write({kind: f"{text} {MARK}"})


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_only_an_unedited_output_of_the_same_kind_is_replaced(tmp_path):
    file = tmp_path / "out"
    write(file, "first")
    write(file, "second")
    assert file.read_text().startswith("second")
    with pytest.raises(UserError, match="--force"):
        write(file, "third", kind="page")
    file.write_text(edited := file.read_text() + "my notes")
    with pytest.raises(UserError, match="--force"):
        write(file, "third")
    assert file.read_text() == edited
    write(file, "third", force=True)
    assert file.read_text().startswith("third")


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    outputs = Outputs({"table": tmp_path / "out"})
    (tmp_path / "out").write_text("mine")
    with pytest.raises(UserError, match="--force"):
        outputs.write({"table": MARK})
    assert contents(tmp_path) == {"out": "mine"}


def test_inputs_and_other_outputs_are_never_replaced(tmp_path):
    (tmp_path / "link").symlink_to("file")
    with pytest.raises(UserError, match="two outputs"):
        Outputs({"table": tmp_path / "file", "page": tmp_path / "link"}, force=True)
    with pytest.raises(UserError, match="also an input"):
        Outputs({"table": tmp_path / "link"}, force=True, inputs=[tmp_path / "file"])


def test_a_link_stays_a_link_and_a_pipe_a_pipe(tmp_path):
    link, pipe = tmp_path / "link", tmp_path / "pipe"
    link.symlink_to("target")
    write(link, "first")
    (tmp_path / "target").chmod(0o600)
    write(link, "second")
    assert link.is_symlink()
    assert ((tmp_path / "target").read_text()[:6], link.stat().st_mode & 0o777) == ("second", 0o600)
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write(pipe, "through")
    assert (os.read(reader, 7), pipe.is_fifo()) == (b"through", True)
    os.close(reader)


@pytest.mark.parametrize("failing", ["fsync", "replace"])
def test_a_failure_on_the_last_file_leaves_all_as_they_were(tmp_path, monkeypatch, failing):
    (tmp_path / "a").write_text("old a")
    (tmp_path / "c").write_text("old c")
    calls, usual = [], getattr(os, failing)

    def third_fails(*args):
        calls.append(args)
        if len(calls) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        usual(*args)

    monkeypatch.setattr(os, failing, third_fails)
    with pytest.raises(UserError, match="c: No space left"):
        write_together({tmp_path / name: "new" for name in ("a", Path("new", "b"), "c")})
    assert contents(tmp_path) == {"a": "old a", "c": "old c"}
