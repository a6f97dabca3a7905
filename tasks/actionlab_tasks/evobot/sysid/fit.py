"""Estimates from a standstill and a drive (Eßer, section 4.2.2).

Three fits follow each other. The standstill gives the sensors' offsets and noise. The currents that followed the
commands give the motor's delay, response time and limits. The momentum that those currents gave the robot gives the
torque constant and the friction.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy import ndimage
from scipy.optimize import least_squares, minimize_scalar

from actionlab.actions.law import SPEED_FADE, UNLIMITED
from actionlab.actions.law import Motor as MotorFigures
from actionlab.actions.scalar_law import motor_torque
from actionlab.sysid.log import Log

from ..robot_file import Figures
from .columns import SIDES

_SENSORS = ("pitch", "pitch_rate", "yaw_rate", *(f"{side}_{name}" for name in ("current", "speed") for side in SIDES))
_LONGEST_DELAY, _WINDOW, _EVIDENCE = 0.2, 0.25, 10  # seconds, seconds, samples


@dataclass
class Estimate:
    """``value`` is None if the log cannot determine it, and ``note`` then says what it lacks."""

    value: float | None = None
    stderr: float = 0.0
    note: str = ""


@dataclass
class Motor:
    """The motor as the log sees it, in amperes."""

    delay: float
    response_time: float
    limit: float
    speed_limit: float
    ramp: float

    @classmethod
    def of(cls, figures: Figures) -> Motor:
        motor = figures["motor"]
        limit, ramp = (motor[name] / motor["torque_constant"] for name in ("torque_limit", "ramp"))
        return cls(motor["delay"], motor["response_time"], limit, motor["speed_limit"], ramp)

    def currents(self, log: Log) -> np.ndarray:
        """The currents that the log's commands would give at its speeds, [sides, rows]."""
        figures = (self.response_time, self.limit, self.speed_limit, self.ramp)
        sent = _sent_before(log["time"], self.delay)
        return np.stack(
            [_simulate(log["time"], _at(log[f"{s}_command"], sent), log[f"{s}_speed"], *figures) for s in SIDES]
        )


def _sent_before(time: np.ndarray, delay: float) -> np.ndarray:
    """For each row, the row whose command reaches the motor then, or -1."""
    return np.searchsorted(time, time - delay + np.median(np.diff(time)) / 2) - 1


def _at(command: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.where(rows >= 0, command[rows], 0.0)


@njit(cache=True)
def _simulate(
    time: np.ndarray, command: np.ndarray, speed: np.ndarray, lag: float, limit: float, top: float, ramp: float
) -> np.ndarray:
    current = np.zeros(len(time))
    for k in range(len(time) - 1):
        dt = time[k + 1] - time[k]
        response = 1 - math.exp(-dt / lag) if lag > 0 else 1.0
        motor = MotorFigures(
            c1=0.0,
            c2=0.0,
            default=0.0,
            strength=1.0,
            effort=limit,
            stall=limit / SPEED_FADE,
            speed=top,
            response=response,
            ramp=ramp * dt,
        )
        current[k + 1] = motor_torque(motor, 0.0, speed[k], command[k], current[k])
    return current


def fit_sensors(log: Log) -> dict[str, tuple[Estimate, Estimate]]:
    """Each sensor's offset and noise, from the rows in which the motors are off and the wheels still."""
    idle = np.logical_and.reduce([(log[f"{s}_command"] == 0) & (np.abs(log[f"{s}_speed"]) < 0.2) for s in SIDES])
    margin = max(3, round(0.4 / np.median(np.diff(log["time"]))))
    still = ndimage.minimum_filter1d(idle & (np.abs(log["pitch"]) < 0.1), margin, mode="nearest")
    if (count := int(still.sum())) < 5 * _EVIDENCE:
        lacking = Estimate(note="needs a standstill: a second or more held upright, with both commands zero")
        return dict.fromkeys(_SENSORS, (lacking, lacking))
    spreads = {name: (float(log[name][still].mean()), float(log[name][still].std(ddof=1))) for name in _SENSORS}
    return {
        name: (Estimate(mean, std / math.sqrt(count)), Estimate(std, std / math.sqrt(2 * count)))
        for name, (mean, std) in spreads.items()
    }


def _standard_errors(result: Any) -> np.ndarray:
    jacobian, residuals = result.jac, result.fun
    return np.sqrt(np.diag(np.linalg.pinv(jacobian.T @ jacobian)) * np.mean(residuals**2))


def _fit_delay(log: Log, dt: float, limits: list[float]) -> tuple[float, float]:
    """The delay, and a first response time, from the liveliest part of the log."""
    peak = int(np.abs(np.diff(log["left_current"])).argmax())
    part = {name: values[max(0, peak - 5000) : peak + 5000] for name, values in log.items()}
    fits = []
    for delay in np.arange(0, _LONGEST_DELAY, dt):
        command = _at(part["left_command"], _sent_before(part["time"], delay))

        def error(lag: float, command: np.ndarray = command) -> float:
            return np.abs(
                _simulate(part["time"], command, part["left_speed"], lag, *limits) - part["left_current"]
            ).mean()

        best = minimize_scalar(error, bounds=(dt / 10, _LONGEST_DELAY), options={"xatol": dt / 50})
        fits.append((best.fun, delay, best.x))
    return min(fits)[1:]


def fit_motor(log: Log) -> dict[str, Estimate]:
    """An estimate of each field of :class:`Motor`."""
    fields = list(Motor.__dataclass_fields__)
    measured, commands, speeds = (np.stack([log[f"{s}_{n}"] for s in SIDES]) for n in ("current", "command", "speed"))
    dt = float(np.median(np.diff(log["time"])))
    if (np.abs(np.diff(commands)) > 0).sum() < 5 * _EVIDENCE:
        return dict.fromkeys(fields, Estimate(note="needs a drive with changing commands"))
    ramp = np.abs(np.diff(measured)).max() / dt
    limits = [max(0.99 * float(most), 1e-6) for most in (np.abs(measured).max(), np.abs(speeds).max(), ramp)]
    delay, lag = _fit_delay(log, dt, [limits[0], UNLIMITED, limits[2]])
    start = np.array([lag, *limits])
    rows = _telling_rows(measured, speeds)

    def residuals(values: np.ndarray) -> np.ndarray:
        return (Motor(delay, *values).currents(log) - measured)[:, rows].ravel()

    # A limit that the robot never reached is left out, or it would be fitted to the largest value seen.
    absent = np.array([0.0, UNLIMITED, UNLIMITED, UNLIMITED])
    first = least_squares(residuals, start, x_scale=start, bounds=(0, np.inf), loss="soft_l1", f_scale=0.1, max_nfev=20)
    error = np.abs(residuals(first.x))
    noise = 1.5 * np.median(error) + 1e-4
    if error.mean() > 0.25 * np.abs(measured[:, rows]).mean():
        lacking = Estimate(note="the currents do not follow the commands; check their signs and units")
        return dict.fromkeys(fields, lacking)
    found = np.array(
        [(np.abs(residuals(np.where(np.arange(4) == i, absent, first.x))) - error > 10 * noise).sum() for i in range(4)]
    )
    seen = (found >= _EVIDENCE) | (np.arange(4) == 0)

    def complete(values: np.ndarray, others: np.ndarray) -> np.ndarray:
        whole = others.copy()
        whole[seen] = values
        return whole

    final = least_squares(
        lambda values: residuals(complete(values, absent)),
        first.x[seen],
        x_scale=start[seen],
        bounds=(0, np.inf),
        loss="soft_l1",
        f_scale=3 * noise,
        max_nfev=10,
    )
    values = complete(final.x, absent)
    values[0] *= values[0] > dt / 5  # faster than this, a lag leaves no trace between two samples
    errors = complete(_standard_errors(final), np.zeros(4))
    notes = (
        "",
        "needs commands beyond the limit",
        "needs a wheel driven to its top speed",
        "needs larger steps of command",
    )
    estimates = {"delay": Estimate(float(delay), dt / math.sqrt(12))}
    for name, value, stderr, known, note in zip(fields[1:], values, errors, seen, notes, strict=True):
        estimates[name] = Estimate(float(value), float(stderr)) if known else Estimate(note=note)
    return estimates


def _telling_rows(currents: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    """At most about 100,000 rows: an even sample, and the extremes, where the limits show."""
    sizes = (np.abs(currents).max(0), np.abs(speeds).max(0), np.abs(np.diff(currents, prepend=0)).max(0))
    even = np.arange(0, currents.shape[1], 1 + currents.shape[1] // 70_000)
    return np.unique(np.concatenate([even, *(np.argsort(size)[-10_000:] for size in sizes)]))


class Body(NamedTuple):
    """The robot with hanging arms, as one pendulum on wheels."""

    radius: float
    mass: float
    """With the wheels' inertia as an equal mass."""
    moment: float
    """Mass times height above the axle."""
    pitch_inertia: float
    """About the axle."""


def body_of(figures: Figures) -> Body:
    wheel, body, arms = figures["wheel"], figures["body"], figures["arms"]
    radius = wheel["radius"] - wheel["tyre_sink"] / 2
    parts = [(body, body["com_height"]), (arms, figures["shoulder"]["height"] - arms["com_distance"])]
    return Body(
        radius=radius,
        mass=body["mass"] + arms["mass"] + 2 * (wheel["mass"] + wheel["spin_inertia"] / radius**2),
        moment=sum(part["mass"] * height for part, height in parts),
        pitch_inertia=sum(part["inertia"][1] + part["mass"] * height**2 for part, height in parts),
    )


def momentum_balance(log: Log, figures: Figures) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For windows of the drive: their times, the wheels' torque that the robot's change of momentum shows, and the two
    quantities that it is a sum of: the current, and minus the direction of turning. All are means over the window."""
    wheel, time = figures["wheel"], log["time"]
    radius, mass, moment, _ = body_of(figures)
    speed = (log["left_speed"] + log["right_speed"]) / 2
    momentum = mass * radius * (speed + log["pitch_rate"]) + moment * log["pitch_rate"] * np.cos(log["pitch"])
    impulse = radius * momentum + 2 * wheel["armature"] * speed
    turning = radius * moment * np.sin(log["pitch"]) * log["yaw_rate"] ** 2

    def summed(values: np.ndarray) -> np.ndarray:  # a row's current has acted since the row before
        return np.cumsum(values * np.diff(time, prepend=time[0]))

    directions = np.sign(log["left_speed"]) + np.sign(log["right_speed"])
    totals = np.stack(
        [impulse - summed(turning), summed(log["left_current"] + log["right_current"]), -summed(directions)]
    )
    ends = np.unique(np.searchsorted(time, np.arange(time[0], time[-1], _WINDOW / 5)))
    first, last = ends[:-5], ends[5:]
    means = (totals[:, last] - totals[:, first]) / (time[last] - time[first])
    slow = np.cumsum(np.minimum(*(np.abs(log[f"{side}_speed"]) for side in SIDES)) < 0.5)  # friction may be holding
    rolling = (slow[last] == slow[first]) & (np.abs(log["pitch"][last]) < 0.5)
    return time[last][rolling], means[0, rolling], means[1:, rolling].T


def fit_drive_train(log: Log, figures: Figures) -> dict[str, Estimate]:
    """The torque constant and the friction. They rest on the robot's masses, and on wheels that mostly grip."""
    _, torque, parts = momentum_balance(log, figures)
    names, lacking = ("torque_constant", "friction"), Estimate(note="needs a drive that speeds up and slows down")
    if len(torque) < 3 * _EVIDENCE:
        return dict.fromkeys(names, lacking)
    values = np.array([1.0, 0.0])
    for _ in range(3):  # each round narrows what counts as grip
        scale = np.median(np.abs(parts @ values - torque)) + 1e-6
        result = least_squares(lambda x: parts @ x - torque, values, lambda _: parts, loss="cauchy", f_scale=2 * scale)
        values = result.x
    errors = 1.5 * scale * np.sqrt(5 * np.diag(np.linalg.pinv(parts.T @ parts)))  # five windows overlap
    if np.linalg.matrix_rank(parts) < 2 or not errors[0] < 0.1 * values[0]:
        return dict.fromkeys(names, lacking)
    return {name: Estimate(max(float(v), 0.0), float(e)) for name, v, e in zip(names, values, errors, strict=True)}
