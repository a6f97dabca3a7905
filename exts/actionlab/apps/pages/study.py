"""The page of a study's results."""

from __future__ import annotations

import itertools
import textwrap
from collections import defaultdict
from typing import Any

import numpy as np

from ...evaluation.metrics import Estimate
from ...evaluation.names import ARROWS, metric
from ...studies.advice import advise
from ...studies.results import Table
from ..tables import show
from .page import Page, page_style

_MOST_CURVES, _MOST_MAPS, _COLUMNS = 10, 12, 5


@page_style()
def study_page(table: Table) -> str:
    study, page = table.study, Page(f"Study of {table.study.task}")
    page.conclusion(advise(table).text)
    steps = f"steps of {study.step_dt:g} s" if study.step_dt else "control steps"
    page.text(
        f"{study.steps:,} {steps} per trial, then {study.episodes} episodes of '{study.scenario}'. "
        f"± is the standard error over seeds, or over episodes where there is one seed. {ARROWS}"
    )
    if ranked := table.ranked():
        if not study.search:
            _heat_maps(page, table)
        _curves(page, table, ranked[:_MOST_CURVES])
        for names in itertools.batched(table.metrics, _COLUMNS):
            rows = [
                [table.label(own), len(own), *(show(table.estimate(own, name)) for name in names)] for own in ranked
            ]
            page.table(["point", "seeds", *map(metric, names)], rows)
    if others := [result for result in table.results.values() if result["status"] != "done"]:
        page.heading("Trials that did not finish")
        rows = [[*table.values(result), result["seed"], result.get("error", "stopped early")] for result in others]
        page.table([*_short_keys(table), "seed", "why"], rows)
    return page.html()


def _short_keys(table: Table) -> list[str]:
    """Returns each key's last part, where that tells them apart."""
    short = [key.rpartition(".")[2] for key in table.study.keys]
    return short if len(set(short)) == len(short) else table.study.keys


def _heat_maps(page: Page, table: Table) -> None:
    """The last two axes span a map, and there is a map for each value of the others."""
    axes = [("", [""]), *table.study.axes.items()]
    (row_key, rows), (column_key, columns) = axes[-2:]
    maps: dict[tuple, dict[tuple, Estimate]] = defaultdict(dict)
    for place, trials in table.cells.items():
        if value := table.estimate(trials, table.study.objective):
            maps[place[:-2]][(0, *place)[-2:]] = value
    means = [value["mean"] for cells in maps.values() for value in cells.values()]
    for place, cells in list(maps.items())[:_MOST_MAPS]:
        fixed = (f"{key} = {values[i]}" for (key, values), i in zip(axes[1:], place, strict=False))
        plot = page.plots("; ".join([str(metric(table.study.objective)), *fixed]), 1, 1, height=0.9 + 0.42 * len(rows))[
            0, 0
        ]
        grid = np.full((len(rows), len(columns)), np.nan)
        for (row, column), value in cells.items():
            grid[row, column] = value["mean"]
            plot.text(column, row, show(value), ha="center", va="center", fontsize=8)
        colors = "RdYlGn_r" if metric(table.study.objective).direction < 0 else "RdYlGn"
        plot.imshow(grid, cmap=colors, alpha=0.65, aspect="auto", vmin=min(means), vmax=max(means))
        plot.set_xticks(range(len(columns)), [textwrap.fill(str(value), 18) for value in columns])
        plot.set_yticks(range(len(rows)), map(str, rows))
        plot.set(xlabel=column_key, ylabel=row_key)
        plot.grid(False)


def _curves(page: Page, table: Table, cells: list[list[dict[str, Any]]]) -> None:
    caption = "Learning curves of the best points, with standard errors over seeds."
    plot = page.plots(caption, 1, 1, height=3.2)[0, 0]
    for trials in cells:
        curves = np.array([trial["curve"] for trial in trials])  # [seeds, stages, (steps, score)]
        steps, mean = curves.mean(0).T
        error = curves[..., 1].std(0, ddof=1) / np.sqrt(len(trials)) if len(trials) > 1 else 0
        plot.plot(steps, mean, label=table.label(trials))
        plot.fill_between(steps, mean - error, mean + error, alpha=0.2)
    plot.set(xlabel="control steps", ylabel="training return per second")
    plot.legend(fontsize=8, title=", ".join(_short_keys(table)), loc="upper left", bbox_to_anchor=(1, 1))
