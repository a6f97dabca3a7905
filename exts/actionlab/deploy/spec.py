"""A complete description of a controller, free of the simulator."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

FORMAT = 1
ACTIVATIONS = ("ELU", "SiLU", "ReLU", "Tanh", "LeakyReLU")


@dataclass
class Reading:
    """An input that the robot's program supplies."""

    name: str
    size: int
    unit: str
    meaning: str


@dataclass
class Feature:
    """One input of the network: ``clip(source - offset, low, high) * scale``."""

    source: tuple[str, int]
    """A reading's name and an index into it, or ``"action"``, ``"h"`` or ``"time"`` and an index."""
    offset: float = 0.0
    low: float = -1e30
    high: float = 1e30
    scale: float = 1.0
    newer: int = -1
    """For an older entry of a history, the input whose last value it takes over."""


@dataclass
class Joint:
    """A joint's torque law and limits. See :mod:`actionlab.actions.law`."""

    name: str
    action: int
    """Its column of the action."""
    c1: float
    c2: float
    c3: float
    c4: float
    h_limit: float
    default: float
    effort: float
    stall: float
    speed: float
    held: bool
    """Whether the torque is computed once per control step, and not in the motor loop."""
    source: list[float]
    """The c1 to c4 of the space that the network's output is in. They differ from the above after a transfer."""


@dataclass
class Spec:
    task: str
    control_period: float
    motor_period: float
    readings: list[Reading]
    features: list[Feature]
    clock_hz: float
    horizon: float
    """The sources under ``"time"`` are the clock's phase, its sine and cosine, and the seconds run, up to this."""
    layers: list[tuple[np.ndarray, np.ndarray]]
    """Weights [out, in] and biases, with the normaliser folded into the first. The last gives the action, then one
    score for each hold if there are several."""
    activation: str
    action_limits: list[float]
    min_hold: int
    max_hold: int
    joints: list[Joint]

    @property
    def holds(self) -> int:
        return self.max_hold - self.min_hold + 1

    @property
    def solves(self) -> bool:
        """Whether the action is solved for, from an output in another action space."""
        return any(joint.source != [joint.c1, joint.c2, joint.c3, joint.c4] for joint in self.joints)

    def source_indices(self) -> list[int]:
        """Each feature's place in the readings, the action, h and the four times, laid end to end."""
        sizes = {reading.name: reading.size for reading in self.readings}
        sizes |= {"action": len(self.action_limits), "h": len(self.joints), "time": 4}
        starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
        return [starts[feature.source[0]] + feature.source[1] for feature in self.features]

    def per_joint(self, field: str) -> list[Any]:
        return [getattr(joint, field) for joint in self.joints]

    def metadata(self) -> dict[str, Any]:
        """What a program needs to know to use the exported files."""
        fields = ("c1", "c2", "c3", "c4", "h_limit", "default", "effort", "stall", "speed", "held")
        return {
            "format": FORMAT,
            "task": self.task,
            "control_period": self.control_period,
            "motor_period": self.motor_period,
            "inputs": [vars(reading) for reading in self.readings],
            "features": len(self.features),
            "action_limits": self.action_limits,
            "min_hold": self.min_hold,
            "max_hold": self.max_hold,
            "joint_names": self.per_joint("name"),
            "action_columns": self.per_joint("action"),
            **({"source": self.per_joint("source")} if self.solves else {}),
            **{field: self.per_joint(field) for field in fields},
        }
