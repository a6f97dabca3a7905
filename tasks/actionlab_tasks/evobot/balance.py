"""The constants of balancing on two wheels, worked out from a robot's figures."""

import math
from dataclasses import dataclass
from typing import Any

from actionlab.common.errors import UserError
from actionlab_assets.figures import GRAVITY


@dataclass
class Balance:
    """The upright, linearised robot with its arms down.

    Whatever the motors do, its angular momentum about the point of contact changes only by gravity:
    ``rolling · v̇ + tipping · θ̈ = g · moment · θ``. So the speed that it would keep if it were made steady at once
    is ``v + speed_per_pitch · θ + speed_per_pitch_rate · θ̇``.
    """

    speed_per_pitch: float
    speed_per_pitch_rate: float
    lean_per_pitch: float
    """How far a radian of pitch moves the whole robot's centre of mass ahead of the axle."""
    radius: float
    track: float

    @staticmethod
    def of(figures: dict[str, Any]) -> "Balance":
        wheel, body, arms = figures["wheel"], figures["body"], figures["arms"]
        heights = (body["com_height"], figures["shoulder"]["height"] - arms["com_distance"])
        parts = list(zip((body, arms), heights, strict=True))
        mass, radius = body["mass"] + arms["mass"] + 2 * wheel["mass"], wheel["radius"]
        moment = sum(part["mass"] * height for part, height in parts)
        if moment <= 0:
            raise UserError("The robot's centre of mass must lie above its axle. Check arms.com_distance.")
        rolling = mass * radius + 2 * wheel["spin_inertia"] / radius + moment
        tipping = sum(part["inertia"][1] + part["mass"] * height**2 for part, height in parts) + moment * radius
        return Balance(
            speed_per_pitch=math.sqrt(GRAVITY * moment * tipping) / rolling,
            speed_per_pitch_rate=tipping / rolling,
            lean_per_pitch=moment / mass,
            radius=radius,
            track=wheel["track"],
        )

    @property
    def speed_per_wheel_rate(self) -> float:
        """What one wheel's turning adds to the axle's speed."""
        return self.radius / 2

    @property
    def speed_per_pitch_rate_from_encoders(self) -> float:
        """An encoder turns with the body, so it misses the part of the wheel's turning that the pitch rate makes up."""
        return self.speed_per_pitch_rate + self.radius

    @property
    def wheel_rate_per_speed(self) -> float:
        return 1 / self.radius

    @property
    def wheel_rate_per_yaw_rate(self) -> float:
        return self.track / 2 / self.radius
