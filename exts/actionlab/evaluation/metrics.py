"""Per-episode metrics, summed step by step."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import TypedDict

import torch
from torch import Tensor

QUIET_WINDOW, PUSHED_WINDOW = 1.0, 0.3
"""Seconds before and after a push over which the rate is measured."""


class Estimate(TypedDict):
    mean: float
    stderr: float


def estimate(values: Tensor) -> Estimate:
    """The mean and its standard error. One value has an error of zero."""
    values = values.double()
    error = float(values.std()) / math.sqrt(len(values)) if len(values) > 1 else 0.0
    return {"mean": float(values.mean()), "stderr": error}


class Episodes:
    """Sums over the first episode of each environment."""

    def __init__(self, num_envs: int, dt: float, pushes: tuple[float, ...], device: str) -> None:
        self.alive = torch.ones(num_envs, dtype=torch.bool, device=device)
        self._dt, self._step = dt, 0
        self._sums: dict[str, Tensor] = defaultdict(lambda: torch.zeros(num_envs, dtype=torch.float64, device=device))
        self._means: list[str] = []
        self._reached: dict[str, Tensor] = {}
        starts = [round(time / dt) for time in pushes]
        self._windows = {
            "quiet_hz": {start - k - 1 for start in starts for k in range(round(QUIET_WINDOW / dt))},
            "pushed_hz": {start + k for start in starts for k in range(round(PUSHED_WINDOW / dt))},
        }

    def add(
        self,
        reward: Tensor,
        decided: Tensor,
        fell: Tensor,
        done: Tensor,
        means: dict[str, Tensor],
        goals: dict[str, Tensor],
    ) -> None:
        """Counts one control step. ``means`` are averaged over the steps lived, and ``goals`` count if ever true."""
        one = torch.ones_like(reward)
        values = {"steps": one, "return": reward, "decisions": decided, "fell": fell, **means}
        for name, steps in self._windows.items():
            if self._step in steps:
                values |= {name: decided, f"{name} steps": one}
        for name, value in values.items():
            self._sums[name] += torch.where(self.alive, value.double().nan_to_num(0, 0, 0), 0.0)
        self._reached = {name: self._reached.get(name, False) | (goal & self.alive) for name, goal in goals.items()}
        self._means, self._step = list(means), self._step + 1
        self.alive = self.alive & ~done

    def metrics(self, decision_cost: float) -> dict[str, Tensor]:
        """Each metric's value per episode. The rates around pushes leave out episodes that ended before them."""
        sums, steps = self._sums, self._sums["steps"]
        metrics = {
            "survival": 1 - sums["fell"],
            **{name: reached.double() for name, reached in self._reached.items()},
            **{name: sums[name] / steps for name in self._means},
            "return": sums["return"],
            "penalized_return": sums["return"] - decision_cost * sums["decisions"],
            "control_hz": sums["decisions"] / (steps * self._dt),
        }
        for name in self._windows:
            if (seen := sums[f"{name} steps"] > 0).any():
                metrics[name] = (sums[name] / (sums[f"{name} steps"] * self._dt))[seen]
        return metrics
