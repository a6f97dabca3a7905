"""Starting native libraries without the messages that they print past Python's logging."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def muted_stderr() -> Iterator[None]:
    sys.stderr.flush()
    stderr = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


def start_warp() -> None:
    """Hides Warp's complaint that a machine with no GPU has no CUDA driver. Call it before Isaac Lab's imports."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        import warp

        warp.config.log_level = warp.LOG_WARNING
        with muted_stderr():
            warp.init()
