"""The page that shows random policies side by side."""

from __future__ import annotations

import torch

from ...evaluation.explore import QUANTITIES, ROBOTS, SECONDS, Rollout
from .page import Page, page_style

_SHOWN_JOINTS = 3


@page_style()
def exploration_page(task: str, rollouts: dict[str, Rollout]) -> str:
    """``rollouts`` are by action space."""
    page = Page(f"Random policies on {task}")
    page.text(
        f"{ROBOTS} robots for {SECONDS:g} s each, under the untrained policy with its exploration noise. SI units."
    )
    rows = [
        [
            space,
            *(f"{c + 0:g}" for c in r.coefficients),
            *(f"{v.std():.3g}" for v in r.values),
            f"{r.falls_per_minute:.0f}",
        ]
        for space, r in rollouts.items()
    ]
    page.table(["space", "c1", "c2", "c3", "c4", *(f"spread of {q}" for q in QUANTITIES), "falls per minute"], rows)
    series = page.plots("The first robot. Jumps are resets.", 3, len(rollouts), height=1.7, sharex=True, sharey="row")
    histograms = page.plots("All robots and joints.", 3, len(rollouts), height=1.7, sharex="row", sharey="row")
    for column, (space, rollout) in enumerate(rollouts.items()):
        time = torch.arange(rollout.values.shape[1]) * rollout.dt
        for row, (quantity, values) in enumerate(zip(QUANTITIES, rollout.values, strict=True)):
            series[row, column].plot(time, values[:, 0, :_SHOWN_JOINTS], linewidth=0.7)
            series[row, 0].set_ylabel(quantity)
            histograms[row, column].hist(values.flatten().nan_to_num(), bins=60, density=True, log=True)
            histograms[row, column].set_xlabel(quantity)
            histograms[row, column].yaxis.set_major_formatter("{x:g}")
        series[0, column].set_title(space)
        series[-1, column].set_xlabel("time [s]")
        histograms[0, column].set_title(space)
    series[0, 0].legend(next(iter(rollouts.values())).joint_names[:_SHOWN_JOINTS], fontsize=7)
    return page.html()
