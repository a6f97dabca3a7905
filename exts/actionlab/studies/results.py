"""A study's results as CSV and as a page."""

from __future__ import annotations

import csv
import io
from collections import defaultdict
from typing import Any

import numpy as np
import torch

from ..evaluation.metrics import Estimate, estimate
from ..evaluation.tables import show
from ..pages import Page, page_style
from .spec import Point, Study

_LOWER_IS_BETTER = ("lin_vel_error", "ang_vel_error", "action_change")
_MOST_CURVES, _MOST_MAPS = 10, 12


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading quote."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def _label(values: tuple) -> str:
    return ", ".join(f"{value:.4g}" if isinstance(value, float) else str(value) for value in values)


class Table:
    def __init__(self, study: Study, results: dict[str, dict[str, Any]]) -> None:
        self._study = study
        self._results = dict(sorted(results.items(), key=lambda item: (self._place(item[1]["point"]), item[1]["seed"])))
        self._cells: dict[tuple, list[dict[str, Any]]] = defaultdict(list)  # finished trials by place
        for result in self._results.values():
            if result["status"] == "done":
                self._cells[self._place(result["point"])].append(result)
        self._metrics = list(dict.fromkeys(name for result in results.values() for name in result.get("metrics", ())))

    def csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(map(_cell, [*self._study.keys, "seed", "status", *self._metrics, "seconds", "trial", "error"]))
        for name, result in self._results.items():
            means = [result.get("metrics", {}).get(metric, {}).get("mean") for metric in self._metrics]
            row = [*self._values(result), result["seed"], result["status"], *means, result.get("seconds")]
            writer.writerow(map(_cell, [*row, f"trials/{name}", result.get("error")]))
        return text.getvalue()

    def best(self) -> tuple[Point, int] | None:
        """The point with the best mean objective, and the iterations it trained for."""
        return next(((trials[0]["point"], trials[0]["iterations"]) for trials in self._ranked()), None)

    @page_style()
    def html(self) -> str:
        study, page = self._study, Page(f"Study of {self._study.task}")
        page.text(
            f"{study.steps:,} {f'steps of {study.step_dt:g} s' if study.step_dt else 'control steps'} per trial, "
            f"then {study.episodes} episodes of '{study.scenario}'. "
            "Errors are standard errors over seeds, or over episodes where there is one seed."
        )
        if ranked := self._ranked():
            if not study.search:
                self._heat_maps(page)
            self._curves(page, ranked[:_MOST_CURVES])
            rows = [[*self._values(t[0]), len(t), *(show(self._estimate(t, m)) for m in self._metrics)] for t in ranked]
            page.table([*self._short_keys(), "seeds", *self._metrics], rows)
        if others := [result for result in self._results.values() if result["status"] != "done"]:
            page.heading("Trials that did not finish")
            rows = [[*self._values(r), r["seed"], r.get("error", "stopped early")] for r in others]
            page.table([*self._short_keys(), "seed", "why"], rows)
        return page.html()

    def _short_keys(self) -> list[str]:
        """Each key's last part, where that tells them apart."""
        short = [key.rpartition(".")[2] for key in self._study.keys]
        return short if len(set(short)) == len(short) else self._study.keys

    def _values(self, result: dict[str, Any]) -> tuple:
        return tuple(result["point"][key] for key in self._study.keys)

    def _place(self, point: Point) -> tuple:
        if self._study.search:
            return tuple(str(point[key]) for key in self._study.keys)
        return tuple(values.index(point[key]) for key, values in self._study.axes.items())

    def _estimate(self, trials: list[dict[str, Any]], metric: str) -> Estimate | None:
        found = [trial["metrics"][metric] for trial in trials if metric in trial["metrics"]]
        return estimate(torch.tensor([value["mean"] for value in found])) if len(found) > 1 else next(iter(found), None)

    def _ranked(self) -> list[list[dict[str, Any]]]:
        objective = self._study.objective
        sign = 1 if objective in _LOWER_IS_BETTER else -1
        return sorted(self._cells.values(), key=lambda t: sign * (self._estimate(t, objective) or {"mean": 0})["mean"])

    def _heat_maps(self, page: Page) -> None:
        """The last two axes span a map, and there is a map for each value of the others."""
        axes = [("", [""]), *self._study.axes.items()]
        (row_key, rows), (column_key, columns) = axes[-2:]
        maps: dict[tuple, dict[tuple, Estimate]] = defaultdict(dict)
        for place, trials in self._cells.items():
            if value := self._estimate(trials, self._study.objective):
                maps[place[:-2]][(0, *place)[-2:]] = value
        means = [value["mean"] for cells in maps.values() for value in cells.values()]
        for place, cells in list(maps.items())[:_MOST_MAPS]:
            fixed = (f"{key} = {values[i]}" for (key, values), i in zip(axes[1:], place, strict=False))
            plot = page.plots("; ".join([self._study.objective, *fixed]), 1, 1, height=0.9 + 0.42 * len(rows))[0, 0]
            grid = np.full((len(rows), len(columns)), np.nan)
            for (row, column), value in cells.items():
                grid[row, column] = value["mean"]
                plot.text(column, row, show(value), ha="center", va="center", fontsize=8)
            colors = "RdYlGn_r" if self._study.objective in _LOWER_IS_BETTER else "RdYlGn"
            plot.imshow(grid, cmap=colors, alpha=0.65, aspect="auto", vmin=min(means), vmax=max(means))
            plot.set_xticks(range(len(columns)), map(str, columns))
            plot.set_yticks(range(len(rows)), map(str, rows))
            plot.set(xlabel=column_key, ylabel=row_key)
            plot.grid(False)

    def _curves(self, page: Page, cells: list[list[dict[str, Any]]]) -> None:
        plot = page.plots("Learning curves of the best points, with standard errors over seeds.", 1, 1, height=3.2)[
            0, 0
        ]
        for trials in cells:
            curves = np.array([trial["curve"] for trial in trials])  # [seeds, stages, (steps, score)]
            steps, mean = curves.mean(0).T
            error = curves[..., 1].std(0, ddof=1) / np.sqrt(len(trials)) if len(trials) > 1 else 0
            plot.plot(steps, mean, label=_label(self._values(trials[0])))
            plot.fill_between(steps, mean - error, mean + error, alpha=0.2)
        plot.set(xlabel="control steps", ylabel="training reward per second")
        plot.legend(fontsize=8, title=", ".join(self._short_keys()), loc="upper left", bbox_to_anchor=(1, 1))
