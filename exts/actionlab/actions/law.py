"""The torque law and the motor behind it.

The functions are elementwise. They take tensors, and the CPU solver compiles the same source for scalars.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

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


class Motor(NamedTuple):
    """What lies between a joint's state and its torque. Each field is a tensor, or in the CPU solver a number."""

    c1: Any
    c2: Any
    default: Any
    """The position at which q is zero."""
    strength: Any
    """The torque delivered per unit of torque demanded."""
    effort: Any
    stall: Any
    speed: Any
    """These three are the limits of :func:`limit_torque`."""
    response: Any
    """The share of the gap to the demand that one physics step closes."""
    ramp: Any
    """The most that one physics step may change the torque by."""


def motor_torque(motor: Motor, position: Tensor, qd: Tensor, forward: Tensor, previous: Tensor) -> Tensor:
    """The torque for one physics step: the law, limited, lagged and ramped.

    Args:
        motor: The motor's figures.
        position: The joint position, measured from the joint's zero.
        qd: The joint velocity.
        forward: The result of :func:`feed_forward`.
        previous: The torque of the physics step before.
    """
    demand = motor.strength * torque_law(motor.c1, motor.c2, position - motor.default, qd, forward)
    target = limit_torque(demand, qd, motor.effort, motor.stall, motor.speed)
    return previous + clip(motor.response * (target - previous), -motor.ramp, motor.ramp)
