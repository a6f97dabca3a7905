"""A study's results, ranked, and as CSV."""

from __future__ import annotations

import csv
import functools
import io
from collections import defaultdict
from typing import Any

import torch

from ..evaluation.metrics import Estimate, estimate
from ..evaluation.names import metric
from .spec import VARIANT, Point, Study

Trials = list[dict[str, Any]]
"""The finished trials of one point."""

_MORE_FALLS = 0.05
"""A point whose survival is further than this below the best ranks after all that are not."""


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading quote."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def _short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


class Table:
    def __init__(self, study: Study, results: dict[str, dict[str, Any]]) -> None:
        self.study = study
        self.results = dict(sorted(results.items(), key=lambda item: (self._place(item[1]["point"]), item[1]["seed"])))
        self.cells: dict[tuple, list[dict[str, Any]]] = defaultdict(list)  # finished trials by place
        for result in self.results.values():
            if result["status"] == "done":
                self.cells[self._place(result["point"])].append(result)
        self.metrics = list(dict.fromkeys(name for result in results.values() for name in result.get("metrics", ())))

    def csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(map(_cell, [*self.study.keys, "seed", "status", *self.metrics, "seconds", "trial", "error"]))
        for name, result in self.results.items():
            means = [result.get("metrics", {}).get(key, {}).get("mean") for key in self.metrics]
            row = [*self.values(result), result["seed"], result["status"], *means, result.get("seconds")]
            writer.writerow(map(_cell, [*row, f"trials/{name}", result.get("error")]))
        return text.getvalue()

    def label(self, trials: Trials) -> str:
        """Returns a point's values, with their keys where they are not names."""
        pairs = zip(self.study.keys, self.values(trials[0]), strict=True)
        return " ".join(
            value if isinstance(value, str) else f"{key.rpartition('.')[2]}={_short(value)}" for key, value in pairs
        )

    def values(self, result: dict[str, Any]) -> tuple:
        return tuple(result["point"][key] for key in self.study.keys)

    def _place(self, point: Point) -> tuple:
        if self.study.search:
            return tuple(str(point[key]) for key in self.study.keys)
        return tuple(values.index(point[key]) for key, values in self.study.axes.items())

    def estimate(self, trials: Trials, name: str) -> Estimate | None:
        found = [trial["metrics"][name] for trial in trials if name in trial["metrics"]]
        return estimate(torch.tensor([value["mean"] for value in found])) if len(found) > 1 else next(iter(found), None)

    def mean(self, trials: Trials, name: str) -> float:
        return (self.estimate(trials, name) or {"mean": 0.0})["mean"]

    def is_baseline(self, trials: Trials) -> bool:
        return trials[0]["point"] == {VARIANT: self.study.baseline}

    def is_safe(self, trials: Trials) -> bool:
        return self.mean(trials, "survival") >= self._best_survival - _MORE_FALLS

    @functools.cached_property
    def _best_survival(self) -> float:
        return max(self.mean(trials, "survival") for trials in self.cells.values())

    def ranked(self) -> list[Trials]:
        """Returns the points by their objective, the best first. Those that fall more often come last."""
        objective = self.study.objective
        sign = -metric(objective).direction
        return sorted(self.cells.values(), key=lambda own: (not self.is_safe(own), sign * self.mean(own, objective)))
