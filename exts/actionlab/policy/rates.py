"""The range of budgets that an adaptive policy keeps to. It needs no torch, so that a bad one is refused at once."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..common.errors import UserError, require_number
from .run import Run

ROUNDING = 0.995
"""A range is shown to three digits, so a budget of this share of its lowest rate is still taken, as that rate."""


@dataclass(frozen=True)
class RateRange:
    """In decisions per second."""

    lowest: float
    highest: float

    @classmethod
    def of(cls, lengths: range, control_period: float) -> RateRange:
        return cls(1 / (lengths[-1] * control_period), 1 / (lengths[0] * control_period))

    def budget(self, hz: float | None) -> float:
        """Returns the budget to keep to: ``hz``, or without one the middle of the range on a logarithmic scale."""
        if hz is None:
            return math.sqrt(self.lowest * self.highest)
        require_number("The budget", hz, 0, above=True)
        if hz < self.lowest * ROUNDING:
            raise UserError(
                f"A budget of {hz:g} Hz is below this policy's range of {self.lowest:.3g} to {self.highest:.3g} Hz."
            )
        return max(float(hz), self.lowest)


def require_budget(run: Run, hz: float) -> None:
    """Refuses a budget that a policy cannot keep to."""
    spec = run.record.spec
    if not spec.hold.is_adaptive:
        raise UserError(
            f"{run.name} has one rate, so it cannot keep to a budget. Train with presets=adaptive for that."
        )
    try:
        RateRange.of(spec.hold.lengths, spec.control_period).budget(hz)
    except UserError as error:
        raise UserError(f"{run.name}: {error}") from None
