"""Makes the functions of :mod:`law` callable on scalars from code that Numba compiles."""

from collections.abc import Callable

from numba.extending import overload, register_jitable

from . import law


@overload(law.clip, strict=False)
def _clip(value: object, low: object, high: object) -> Callable[[float, float, float], float]:
    return lambda value, low, high: min(max(value, low), high)


for _function in (law.torque_law, law.limit_torque, law.motor_torque):
    register_jitable(_function)

motor_torque: Callable[..., float] = law.motor_torque  # type: ignore[assignment]
