"""Starting Warp without its complaint that a machine with no GPU has no CUDA driver."""

import ctypes
import os
import sys


def start_warp() -> None:
    """Warp's native code prints that on its first start, so this must come before Isaac Lab's imports."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        import warp

        warp.config.log_level = warp.LOG_WARNING
        sys.stderr.flush()
        stderr = os.dup(2)
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
            try:
                warp.init()
            finally:
                os.dup2(stderr, 2)
                os.close(stderr)
