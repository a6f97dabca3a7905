"""The page that compares policies."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...evaluation.evaluate import Result
from ..tables import metric_names, show
from .page import Page, page_style

_RATE_WINDOW = 0.1  # seconds


@page_style()
def evaluation_page(results: list[Result], episodes: int) -> str:
    page = Page("Policy evaluation")
    page.text(f"Mean ± standard error over {episodes} episodes, with the deterministic policy and sensor noise.")
    for scenario in dict.fromkeys(result.scenario for result in results):
        own = [result for result in results if result.scenario == scenario]
        page.heading(scenario)
        names = metric_names(own)
        page.table(["policy", *names], [[r.policy, *(show(r.metrics.get(name)) for name in names)] for r in own])
        _responses(page, [result for result in own if "command" in result.traces])
        _torques(page, [result for result in own if "torque" in result.traces])
        _rates(page, own)
    return page.html()


def _label(result: Result) -> str:
    return result.policy if len(result.policy) <= 28 else "…" + result.policy[-27:]


def _time(result: Result, trace: str) -> np.ndarray:
    return (1 + np.arange(len(result.traces[trace]))) * result.dt


def _mark_pushes(axes: Any, result: Result) -> None:
    for time in result.pushes:
        axes.axvline(time, color="crimson", linestyle=":", linewidth=1)


def _responses(page: Page, results: list[Result]) -> None:
    if not results:
        return
    caption = "Command (dashed) and response in the first episode. Dotted lines mark pushes."
    for row, result in zip(page.plots(caption, len(results), 2, sharex=True), results, strict=True):
        command, velocity, time = result.traces["command"], result.traces["velocity"], _time(result, "command")
        for column in range(command.shape[1]):
            is_yaw = column == command.shape[1] - 1
            name = "yaw" if is_yaw else ("forward", "left")[column]
            (line,) = row[int(is_yaw)].plot(time, velocity[:, column], label=name)
            row[int(is_yaw)].plot(time, command[:, column], "--", color=line.get_color(), alpha=0.7)
        for axes, unit in zip(row, ("velocity [m/s]", "yaw rate [rad/s]"), strict=True):
            axes.set(title=_label(result), ylabel=unit, xlabel="time [s]")
            _mark_pushes(axes, result)
        row[0].legend()


def _torques(page: Page, results: list[Result]) -> None:
    if not results:
        return
    caption = "Torques of the first three joints, at most, in the same episode."
    for axes, result in zip(page.plots(caption, 1, len(results), sharey=True)[0], results, strict=True):
        axes.plot(_time(result, "torque"), result.traces["torque"][:, :3], linewidth=0.7)
        axes.set(title=_label(result), xlabel="time [s]", ylabel="torque [N m]")


def _rates(page: Page, results: list[Result]) -> None:
    caption = (
        "Decisions per second over all episodes, the holds chosen, and the mean change of action per control step."
    )
    rate, holds, jitter = page.plots(caption, 1, 3, height=2.6, width_ratios=(2, 1, 1))[0]
    for index, result in enumerate(results):
        window = max(1, round(_RATE_WINDOW / result.dt), *result.holds)
        trace = result.traces["control_hz"].numpy()
        bins = np.add.reduceat(trace, starts := np.arange(0, len(trace), window)) / np.diff([*starts, len(trace)])
        rate.stairs(bins, np.array([*starts, len(trace)]) * result.dt, baseline=None, label=_label(result))
        width = 0.8 / len(results)
        holds.bar(np.array(list(result.holds)) + (index + 0.5) * width - 0.4, list(result.holds.values()), width)
        change = result.metrics["action_change"]
        jitter.bar(index, change["mean"], yerr=change["stderr"])
    _mark_pushes(rate, results[0])
    rate.set(xlabel="time [s]", ylabel="control rate [Hz]", ylim=(0, None))
    rate.legend()
    holds.set(xlabel="hold [control steps]", ylabel="share of decisions")
    holds.locator_params("x", integer=True, min_n_ticks=1)
    jitter.set(ylabel="action change", xticks=[])
