"""Starting what a task's back end needs, once for the whole process.

Closing Isaac Sim's launcher ends the process. So a command launches once, prints its results or its error, and only
then calls :func:`close`. A Python program need not call it, because Isaac Sim closes itself when Python exits.
"""

from __future__ import annotations

import importlib.util
from typing import Any

from ..common.errors import UserError

_PACKAGES = {"ovphysx": ("ovphysx", "ovphysx"), "isaacsim_physx": ("isaacsim", "isaacsim")}
"""The module that a back end needs, and the extra that installs it."""

_LAUNCHED: dict[tuple, Any] = {}


def is_installed(back_end: str | None) -> bool:
    if back_end not in _PACKAGES:
        return True
    module, _ = _PACKAGES[back_end]
    return importlib.util.find_spec(module) is not None


def require_installed(back_end: str | None) -> None:
    if back_end is not None and not is_installed(back_end):
        _, extra = _PACKAGES[back_end]
        raise UserError(f"physics={back_end} is not installed. Install actionlab with its `{extra}` extra.")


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
