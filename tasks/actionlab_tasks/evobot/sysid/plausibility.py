"""Refusing a log whose columns contradict each other, as they do in the wrong unit or with the wrong sign.

Each check compares two quantities that physics ties together. It passes where the log does not show the tie.
"""

from __future__ import annotations

import numpy as np

from actionlab.common.errors import UserError
from actionlab.sysid.log import Log

from ..robot_file import Figures
from .columns import SIDES
from .fit import body_of, momentum_balance

_GRAVITY = 9.81
_LONGEST_STEP, _WINDOW = 0.1, 0.25  # seconds
_EVIDENCE = 8  # windows
_REMEDY = "Say so in the header, as in 'left_speed [rpm]' or '-pitch', or convert the column."


def require_seconds(log: Log) -> None:
    step = float(np.median(np.diff(log["time"])))
    if step > _LONGEST_STEP:
        raise UserError(
            f"The log's rows are {step:g} s apart, and must be within {_LONGEST_STEP:g} s. If 'time' is not in "
            "seconds, say so in the header, as in 'time [ms]'."
        )


def require_plausible(log: Log, figures: Figures) -> None:
    """The sensors' offsets must have been taken off ``log``."""
    windows = _Windows(log["time"])
    for side in SIDES:
        ratio = _ratio(windows.mean(log[f"{side}_current"]), windows.mean(log[f"{side}_command"]))
        _require_near_one(ratio, 5.0, f"'{side}_current' is", f"what '{side}_command' asks for, at 1 A per N m")
    ratio = _ratio(windows.rate(log["pitch"]), windows.mean(log["pitch_rate"]))
    _require_near_one(ratio, 1.5, "'pitch' changes at", "'pitch_rate'", "One of the two, or 'time', is")
    _require_turning(log, figures, windows)
    speeds = _ratio(windows.mean(log["left_speed"]), windows.mean(log["right_speed"]))
    if speeds is not None and speeds > 0:  # the wheels turn together, so their motors work together
        ratio = _ratio(windows.mean(log["left_current"]), windows.mean(log["right_current"]))
        _require_near_one(ratio, 5.0, "'left_current' is", "'right_current'", "One side's command and current are")

    # About the wheels' line of contact, only gravity changes the robot's angular momentum.
    body, speed = body_of(figures), (log["left_speed"] + log["right_speed"]) / 2
    along = body.radius * (speed + log["pitch_rate"]) * (body.mass * body.radius + body.moment)
    momentum = along + (body.pitch_inertia + body.moment * body.radius) * log["pitch_rate"]
    ratio = _ratio(windows.rate(momentum), windows.mean(_GRAVITY * body.moment * np.sin(log["pitch"])))
    culprits = "Unless the robot's sizes differ from those given with --robot, the speeds, or 'pitch' and its rate, are"
    _require_near_one(ratio, 2.5, "The robot speeds up at", "what its 'pitch' calls for", culprits)

    _, torque, parts = momentum_balance(log, figures)
    current, _ = parts.T
    ratio = _ratio(torque, current * figures["motor"]["torque_constant"])
    _require_near_one(
        ratio, 10.0, "The robot moves with", "the torque of its currents", "The commands and currents are"
    )


def _require_turning(log: Log, figures: Figures, windows: _Windows) -> None:
    wheel = figures["wheel"]
    yaw_rate = windows.mean(log["yaw_rate"])
    by_wheels = windows.mean(log["right_speed"] - log["left_speed"]) * wheel["radius"] / wheel["track"]
    ratio = _ratio(yaw_rate, by_wheels)
    fast = np.abs(by_wheels) > 0.5
    if ratio is None and fast.mean() > 0.3 and fast.sum() >= _EVIDENCE:  # one wheel's speed alone may be wrong
        ratio = float(np.median(np.abs(yaw_rate[fast] / by_wheels[fast])))
    culprits = "Unless left and right are swapped, 'left_speed', 'right_speed' or 'yaw_rate' is"
    _require_near_one(ratio, 2.5, "'yaw_rate' is", "what the wheels' speeds give", culprits)


class _Windows:
    """Equal numbers of rows, over which noise and the motors' delay matter little."""

    def __init__(self, time: np.ndarray) -> None:
        rows = max(2, min(round(_WINDOW / np.median(np.diff(time))), len(time) // (6 * _EVIDENCE)))
        self._time, self._ends = time, np.arange(0, len(time), rows)

    def rate(self, values: np.ndarray) -> np.ndarray:
        return np.diff(values[self._ends]) / np.diff(self._time[self._ends])

    def mean(self, values: np.ndarray) -> np.ndarray:
        areas = np.diff(self._time) * (values[1:] + values[:-1]) / 2
        return self.rate(np.concatenate([[0.0], np.cumsum(areas)]))


def _ratio(found: np.ndarray, expected: np.ndarray) -> float | None:
    """Returns found / expected where the expected value is large, or None if there is no steady ratio."""
    size = np.abs(expected)
    large = size > np.median(size) if len(size) else size > 0
    if large.sum() < _EVIDENCE:
        return None
    ratios = found[large] / expected[large]
    typical = float(np.median(ratios))
    is_steady = np.mean(np.abs(ratios - typical) < 0.5 * abs(typical)) > 0.6
    is_reversed = np.mean(ratios < 0) > 0.8 and len(ratios) >= 2 * _EVIDENCE
    return typical if is_steady or is_reversed else None


def _require_near_one(
    ratio: float | None, factor: float, found: str, expected: str, culprits: str = "One of the two is"
) -> None:
    if ratio is None or 1 / factor <= ratio <= factor:
        return
    raise UserError(f"{found} {ratio:.3g} times {expected}. {culprits} reversed in sign or in another unit. {_REMEDY}")
