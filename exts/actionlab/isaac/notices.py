"""Keeping the back ends from printing warnings that a user cannot act on. All their other messages still appear."""

import logging
import warnings
from importlib.util import find_spec
from typing import Any

from isaaclab_ov.physics import OvPhysxCfg

_HIDDEN = {
    # PhysX needs the dynamic friction, and MuJoCo's one friction covers it.
    "isaaclab_newton.assets.articulation.articulation": ("Newton has no dynamic joint friction",),
    "isaaclab_newton.assets.articulation.articulation_data": ("If the articulation is fixed, this is expected",),
    "ovphysx": ("is not resident in UsdUtilsStageCache", "GPU broadphase requires a CUDA context manager"),
}
_HIDDEN_WARNINGS = (
    "Newton shape color replacement is enabled",
    "In Newton, body com pose always has unit quaternion",
    "Opacity data contains",
)


def _is_useful(record: logging.LogRecord) -> bool:
    return not any(text in record.getMessage() for text in _HIDDEN[record.name])


def hide_notices(physics: Any) -> None:
    for name in _HIDDEN:
        logging.getLogger(name).addFilter(_is_useful)
    for start in _HIDDEN_WARNINGS:
        warnings.filterwarnings("ignore", start)
    if isinstance(physics, OvPhysxCfg) and find_spec("ovphysx"):  # without it, Isaac Lab says what to install
        import ovphysx

        ovphysx.enable_python_logging(min_severity=ovphysx.LogLevel.WARNING)
        ovphysx.enable_default_log_output(False)
