"""A study's results, ranked, and as CSV."""

from __future__ import annotations

import csv
import io
from collections import defaultdict
from typing import Any

import torch

from ..evaluation.metrics import Estimate, estimate
from .spec import Point, Study

LOWER_IS_BETTER = ("lin_vel_error", "ang_vel_error", "action_change", "torque_change")


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading quote."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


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
            means = [result.get("metrics", {}).get(metric, {}).get("mean") for metric in self.metrics]
            row = [*self.values(result), result["seed"], result["status"], *means, result.get("seconds")]
            writer.writerow(map(_cell, [*row, f"trials/{name}", result.get("error")]))
        return text.getvalue()

    def best(self) -> tuple[Point, int] | None:
        """The point with the best mean objective, and the iterations it trained for."""
        return next(((trials[0]["point"], trials[0]["iterations"]) for trials in self.ranked()), None)

    def values(self, result: dict[str, Any]) -> tuple:
        return tuple(result["point"][key] for key in self.study.keys)

    def _place(self, point: Point) -> tuple:
        if self.study.search:
            return tuple(str(point[key]) for key in self.study.keys)
        return tuple(values.index(point[key]) for key, values in self.study.axes.items())

    def estimate(self, trials: list[dict[str, Any]], metric: str) -> Estimate | None:
        found = [trial["metrics"][metric] for trial in trials if metric in trial["metrics"]]
        return estimate(torch.tensor([value["mean"] for value in found])) if len(found) > 1 else next(iter(found), None)

    def ranked(self) -> list[list[dict[str, Any]]]:
        objective = self.study.objective
        sign = 1 if objective in LOWER_IS_BETTER else -1
        return sorted(self.cells.values(), key=lambda t: sign * (self.estimate(t, objective) or {"mean": 0})["mean"])
