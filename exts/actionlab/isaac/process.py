"""Settings of the whole process, which a command makes before it loads the simulator."""

import contextlib
import ctypes
import functools
import gc
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path


def quiet() -> contextlib.AbstractContextManager:
    """Hides the tables that Isaac Lab and rsl_rl print while they build things."""
    return contextlib.redirect_stdout(io.StringIO())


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


@functools.cache
def prepare_process() -> None:
    """Call this before torch and Isaac Lab are imported."""
    # OpenMP reads this when torch loads. With its default, waiting threads spin for so long that two programs on the
    # same cores slow each other twentyfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # Loading the simulator makes millions of lasting objects, which the collector would otherwise search many times.
    gc.set_threshold(200_000)
    _start_warp()


@functools.cache
def forget_imports() -> None:
    """Keeps what has been loaded so far out of later collections, such as those on closing a task and on exit."""
    gc.freeze()


def _start_warp() -> None:
    """Hides Warp's complaint, past Python's logging, that a machine with no GPU has no CUDA driver."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        import warp

        warp.config.log_level = warp.LOG_WARNING
        with muted_stderr():
            warp.init()
