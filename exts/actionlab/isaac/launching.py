"""Starting what a task's back end needs, once for the whole process.

Closing Isaac Sim's launcher ends the process. So a command launches once, prints its results or its error, and only
then calls :func:`close`. A Python program need not call it, because Isaac Sim closes itself when Python exits.
"""

from __future__ import annotations

import ctypes
import importlib.util
import sys
from typing import Any

from ..common.errors import UserError

_PACKAGES = {"ovphysx": ("ovphysx", "ovphysx"), "isaacsim_physx": ("isaacsim", "isaacsim")}
"""The module that a back end needs, and the extra that installs it."""

_OPENGL = "libGL.so.1"
"""ovphysx is linked to this, though it draws nothing. Servers often lack it, and ovphysx then blames its wheel."""

_LAUNCHED: dict[tuple, Any] = {}


def why_missing(back_end: str | None) -> str | None:
    """Returns what to install for a back end, or None if it can run here."""
    if back_end not in _PACKAGES:
        return None
    module, extra = _PACKAGES[back_end]
    if importlib.util.find_spec(module) is None:
        return f"physics={back_end} is not installed. Install actionlab with its `{extra}` extra."
    if back_end == "ovphysx" and sys.platform == "linux":
        try:
            ctypes.CDLL(_OPENGL)
        except OSError:
            return f"physics=ovphysx needs {_OPENGL}, even without a screen. On Debian or Ubuntu, install libgl1."
    return None


def is_installed(back_end: str | None) -> bool:
    return why_missing(back_end) is None


def require_installed(back_end: str | None) -> None:
    if reason := why_missing(back_end):
        raise UserError(reason)


def launch(env_cfg: Any) -> None:
    """Starts the runtime that a configuration needs, unless it is running. Import ``pxr`` and SciPy only after this."""
    from isaaclab.app import launch_simulation, validate_launch

    from ..physics.cfg import back_end_of

    require_installed(back_end_of(env_cfg.sim.physics))
    scan, reasons_for_kit = validate_launch(env_cfg)
    runtime = (bool(reasons_for_kit), scan.has_ovrtx, frozenset(scan.launcher_types))
    if runtime not in _LAUNCHED:
        launcher = launch_simulation(env_cfg)
        launcher.__enter__()
        _LAUNCHED[runtime] = launcher


def close(exit_code: int = 0) -> None:
    """Closes what was launched. With Isaac Sim this does not return: the process ends with ``exit_code``."""
    while _LAUNCHED:
        _, launcher = _LAUNCHED.popitem()
        launcher.__exit__(SystemExit, SystemExit(exit_code), None)
