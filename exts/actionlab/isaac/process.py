"""Settings of the whole process, which a command makes before it loads the simulator."""

import contextlib
import ctypes
import functools
import gc
import importlib.util
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any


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
    _put_off_moviepy()


@functools.cache
def forget_imports() -> None:
    """Keeps what has been loaded so far out of later collections, such as those on closing a task and on exit."""
    gc.freeze()


def _put_off_moviepy() -> None:
    """Has Isaac Lab load MoviePy when it writes a clip. Loading it with every task slows each start."""
    if "moviepy" in sys.modules or importlib.util.find_spec("moviepy") is None:
        return
    sys.modules["moviepy"] = None  # type: ignore[assignment]  # which makes its import fail
    try:
        from isaaclab.envs.utils import video_recorder
    finally:
        del sys.modules["moviepy"]
    video_recorder.ImageSequenceClip = _clip


def _clip(*args: Any, **options: Any) -> Any:
    from moviepy.video.io.ImageSequenceClip import ImageSequenceClip

    return ImageSequenceClip(*args, **options)


def _start_warp() -> None:
    """Hides Warp's complaint, past Python's logging, that a machine with no GPU has no CUDA driver."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        import warp

        warp.config.log_level = warp.LOG_WARNING
        with muted_stderr():
            warp.init()
