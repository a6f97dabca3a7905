"""Makes the functions of :mod:`law` callable on scalars from code that Numba compiles."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

from . import law


@overload(law.clip, strict=False)
def _clip(value: object, low: object, high: object) -> Callable[[float, float, float], float]:
    return lambda value, low, high: min(max(value, low), high)


for _function in (law.torque_law, law.limit_torque, law.motor_torque):
    register_jitable(_function)


@register_jitable
def motor_over(motor: Any, span: float) -> Any:
    """Returns the same motor for a physics step that is ``span`` times as long."""
    response = motor.response if motor.response == 1 else np.float32(1 - (1 - motor.response) ** span)
    ramp = np.float32(motor.ramp * span)
    return law.Motor(
        motor.c1, motor.c2, motor.default, motor.strength, motor.effort, motor.stall, motor.speed, response, ramp
    )


motor_torque: Callable[..., float] = law.motor_torque  # type: ignore[assignment]
