"""The torque law and the motor behind it.

The functions are elementwise. They take tensors, and the CPU solver compiles the same source for scalars.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # system identification uses the scalar form, and is spared torch's memory
    from torch import Tensor

UNLIMITED = 1e9
"""Stands for a limit that does not exist. It is finite so that products with zero stay zero."""

SPEED_FADE = 0.1
"""The share of a motor's speed limit over which its torque fades to zero."""


def clip(value: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return value.maximum(low).minimum(high)


def integrate(h: Tensor, a: Tensor, bound: Tensor) -> Tensor:
    """The sum of all actions so far, the current one included, kept within ±``bound``."""
    return clip(h + a, -bound, bound)


def feed_forward(c3: Tensor, c4: Tensor, a: Tensor, h: Tensor) -> Tensor:
    """The part of the law that changes only from one control step to the next."""
    return c3 * a + c4 * h


def solve_action(c3: Tensor, c4: Tensor, h: Tensor, forward: Tensor) -> Tensor:
    """The action whose :func:`feed_forward` is ``forward``, where ``h`` is the sum of the actions before it."""
    return (forward - c4 * h) / (c3 + c4)


def torque_law(c1: Tensor, c2: Tensor, q: Tensor, qd: Tensor, forward: Tensor) -> Tensor:
    """τ = c1·q + c2·q̇ + c3·a + c4·h, with q measured from the joint's default position."""
    return c1 * q + c2 * qd + forward


def limit_torque(torque: Tensor, qd: Tensor, effort: Tensor, stall: Tensor, speed: Tensor) -> Tensor:
    """Clips to ±``effort`` and to the line that falls from ``stall`` at rest to zero at ``speed``."""
    high = clip(stall * (1.0 - qd / speed), -effort, effort)
    low = clip(stall * (-1.0 - qd / speed), -effort, effort)
    return clip(torque, low, high)


def motor_torque(row: Tensor, q: Tensor, qd: Tensor, forward: Tensor, previous: Tensor) -> Tensor:
    """The torque for one physics step: the law, limited, lagged and ramped.

    Args:
        row: The motor's figures along the first axis, in the order of :data:`MOTOR_FIELDS`.
        q: The joint position, measured from the joint's zero.
        qd: The joint velocity.
        forward: The result of :func:`feed_forward`.
        previous: The torque of the physics step before.
    """
    demand = row[3] * torque_law(row[0], row[1], q - row[2], qd, forward)
    target = limit_torque(demand, qd, row[4], row[5], row[6])
    return previous + clip(row[7] * (target - previous), -row[8], row[8])


MOTOR_FIELDS = ("c1", "c2", "default", "strength", "effort", "stall", "speed", "response", "ramp")
"""``response`` is the share of the gap to the demand that one step closes; ``ramp`` is the most one step may add."""
