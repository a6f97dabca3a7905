"""Draws the docs' figures from the tables in docs/data. With --measure, it first remakes those of shipped policies."""

import argparse
from collections.abc import Callable
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from actionlab.actions.law import feed_forward, torque_law

DOCS = Path(__file__).parents[1] / "docs"
OURS, THEIRS = "#2b6cb0", "0.65"
_BUDGETS = {"evobot-adaptive": ("push", [5, 7, 10, 15, 25]), "go2": ("joystick", [7, 10, 15, 25])}
_SEED, _EPISODES = 101, 64
_ROBOT_NAMES = {"evobot": "evoBOT", "go1": "Go1"}


def measure() -> None:
    import actionlab

    rows = []
    for policy, (scenario, budgets) in _BUDGETS.items():
        results = actionlab.evaluate(policy, scenario, episodes=_EPISODES, seed=_SEED, hz=budgets)
        if policy == "evobot-adaptive":
            rates = results[budgets.index(10)].traces["control_hz"].numpy()
            trace = pd.DataFrame({"time": (1 + np.arange(len(rates))) * results[0].dt, "hz": rates})
            trace.to_csv(DOCS / "data" / "pushes.csv", index=False, float_format="%.4g")
            results += actionlab.evaluate("evobot", scenario, episodes=_EPISODES, seed=_SEED)
        for result in results:
            means = {
                name: result.metrics[name]["mean"] for name in ("control_hz", "return", "survival", "lin_vel_error")
            }
            row = {"policy": result.policy, "scenario": scenario, "budget": result.budget_hz}
            rows.append(row | means | {"stderr": result.metrics["return"]["stderr"]})
    pd.DataFrame(rows).to_csv(DOCS / "data" / "rates.csv", index=False, float_format="%.4g")


def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(DOCS / "data" / f"{name}.csv")


def _rate_axis(axes: Axes, ticks: list[int]) -> None:
    axes.set(xscale="log", xlim=(ticks[0] / 1.2, ticks[-1] * 1.2))
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()


def spaces(figure: Figure) -> None:
    laws = {
        "position": (-10, -1, 10, 0),
        "velocity": (0, -1, 3, 0),
        "torque": (0, 0, 0.1, 0),
        "delta position": (-10, -1, 0, 0.6),
    }
    inertia, step, steps_per_action = 0.04, 0.002, 10
    time = np.arange(0, 1.5, step)
    for axes, (name, (c1, c2, c3, c4)) in zip(figure.subplots(1, 4, sharey=True), laws.items(), strict=True):
        angles, speed, summed = [0.0], 0.0, 0.0
        for index, now in enumerate(time[:-1]):
            action = float(0.2 <= now < 0.5)
            summed += action * (index % steps_per_action == 0)
            speed += step * torque_law(c1, c2, angles[-1], speed, feed_forward(c3, c4, action, summed)) / inertia
            angles.append(angles[-1] + step * speed)
        axes.axvspan(0.2, 0.5, color="darkorange", alpha=0.2, label="a = 1")
        axes.plot(time, angles, color=OURS)
        axes.set(title=f"{name}\nc = ({c1}, {c2}, {c3}, {c4})", xlabel="time [s]")
    figure.axes[0].set_ylabel("angle q [rad]")
    figure.axes[0].legend()


def holds(figure: Figure) -> None:
    axes, trace = figure.subplots(), _table("pushes")
    axes.plot(trace["time"], trace["hz"].rolling(10, center=True).mean(), color=OURS, label="adaptive, budget 10 Hz")
    axes.axhline(50, color=THEIRS, linestyle="--", label="a decision on every step")
    for start in (3.0, 6.0):
        axes.axvspan(start, start + 0.2, color="crimson", alpha=0.25, label="push" if start == 3 else None)
    axes.set(xlabel="time [s]", ylabel="decisions [Hz]", ylim=(0, 55))
    axes.legend(loc="center right")


def rates(figure: Figure) -> None:
    table = _table("rates")
    titles = {"push": "evoBOT, with pushes", "joystick": "Go2, on a joystick"}
    for axes, (scenario, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for policy, rows in table[table["scenario"] == scenario].groupby("policy", sort=False):
            is_adaptive = rows["budget"].notna().all()
            label = f"{policy}: {'one policy at several budgets' if is_adaptive else 'decides on every step'}"
            style = {"color": OURS if is_adaptive else "0.4", "marker": "o" if is_adaptive else "s"}
            axes.errorbar(rows["control_hz"], rows["return"], rows["stderr"], capsize=2, label=label, **style)
        _rate_axis(axes, [5, 7, 10, 15, 25, 50])
        axes.set(title=title, xlabel="decisions [Hz]", ylabel="return", ylim=(0, 1.1 * axes.get_ylim()[1]))
        axes.legend(loc="lower right")


def fixed_holds(figure: Figure) -> None:
    table = _table("fixed_holds")
    panels = table.groupby(["robot", "scenario"], sort=False)
    styles = {
        "adaptive": {"color": OURS, "marker": "o", "label": "one adaptive policy"},
        "without wake-ups": {"color": OURS, "linestyle": ":", "marker": ".", "label": "the same without wake-ups"},
        "fixed": {"color": "darkorange", "marker": "s", "label": "a policy for each fixed hold"},
    }
    measures = {"return": "return", "lin_vel_error": "speed error [m/s]"}
    figure.set_figheight(4.8)
    columns = figure.subplots(2, len(panels), sharex=True).T
    for column, ((robot, scenario), panel) in zip(columns, panels, strict=True):
        for axes, measure in zip(column, measures, strict=True):
            for curve, rows in panel.groupby("curve", sort=False):
                axes.errorbar(rows["control_hz"], rows[measure], rows[f"{measure}_stderr"], ms=4, **styles[curve])
            _rate_axis(axes, [5, 10, 25, 50])
        column[0].set_title(f"{_ROBOT_NAMES[robot]}, {scenario}")
        column[1].set(xlabel="decisions [Hz]", ylim=(0, None))
    for axes, label in zip(columns[0], measures.values(), strict=True):
        axes.set_ylabel(label)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)


def _beside_published(axes: Axes, ours: pd.Series, errors: pd.Series, published: pd.Series) -> None:
    rows = np.arange(len(published))
    axes.barh(rows - 0.2, ours, 0.4, xerr=errors.fillna(0), color=OURS, label="ours")
    axes.barh(rows + 0.2, published, 0.4, color=THEIRS, label="published")
    axes.set(yticks=rows, yticklabels=published.index, ylim=(len(rows) - 0.5, -0.5))


def table_5_2(figure: Figure) -> None:
    """The table is the results.csv of ``actionlab study evobot-spaces --quick``."""
    trials, published = _table("table_5_2"), _table("table_5_2_published").set_index("presets")
    trials["return"] /= trials.groupby("presets")["return"].mean().max()
    by_space = trials.groupby("presets")[list(published)]
    means, errors = by_space.mean().loc[published.index], by_space.sem().loc[published.index]
    labels = {
        "return": "share of the best return",
        "lin_vel_error": "speed error [m/s]",
        "ang_vel_error": "turn error [rad/s]",
    }
    for axes, (column, label) in zip(figure.subplots(1, 3, sharey=True), labels.items(), strict=True):
        _beside_published(axes, means[column], errors[column], published[column])
        axes.set_xlabel(label)
    figure.axes[-1].legend(loc="lower right")
    print(f"Table 5.2: rank correlation {means['return'].corr(published['return'], method='spearman'):.2f}")


def fig_5_3(figure: Figure) -> None:
    """The table has a row for each trial of ``actionlab study evobot-sweep --quick`` and ``go1-sweep --quick``."""
    robots = _table("fig_5_3").groupby("robot", sort=False)
    for axes, (robot, trials) in zip(figure.subplots(1, 2), robots, strict=True):
        trials["cell"] = [f"c1 = {c1:g}, c2 = {c2:g}" for c1, c2 in zip(trials["c1"], trials["c2"], strict=True)]
        by_cell = trials.groupby("cell", sort=False)[["return", "published_share"]]
        means = by_cell.mean()
        best = means["return"].max()
        _beside_published(axes, means["return"] / best, by_cell.sem()["return"] / best, means["published_share"])
        axes.set(title=robot, xlabel="share of the best return")
        correlation = means["return"].corr(means["published_share"], method="spearman")
        print(f"Fig. 5.3, {robot}: rank correlation {correlation:.2f}, best return {best:.1f}")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")


def table_5_3(figure: Figure) -> None:
    robots = _table("table_5_3").groupby("robot", sort=False)
    figure.set_figheight(2.0)
    for axes, (robot, trials) in zip(figure.subplots(1, 2, sharey=True), robots, strict=True):
        by_student = trials.groupby("student", sort=False)[["share", "published_share"]]
        means = by_student.mean()
        _beside_published(axes, means["share"], by_student.sem()["share"], means["published_share"])
        axes.set(title=robot, xlabel="the student's share of the teacher's return")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")


def fig_5_6(figure: Figure) -> None:
    """The table has a row for each trial of ``actionlab study evobot-timing --quick``."""
    table = _table("fig_5_6")
    table["return"] /= (best := table.groupby(["space", "update", "hz"])["return"].mean().max())
    colors, labels = {"velocity": OURS, "torque": "darkorange"}, {"physics": "", "control": ", torque held"}
    measures = {"return": "share of the best return", "lin_vel_error": "speed error [m/s]"}
    for axes, (measure, name) in zip(figure.subplots(1, 2), measures.items(), strict=True):
        for (space, update), trials in table.groupby(["space", "update"], sort=False):
            rates = trials.groupby("hz")[measure].agg(["mean", "sem"])
            style = {"fmt": "o-" if update == "physics" else "s--", "color": colors[space], "ms": 4, "capsize": 2}
            axes.errorbar(rates.index, rates["mean"], rates["sem"], label=space + labels[update], **style)
        axes.set(xlabel="rate of the policy [Hz]", ylabel=name, ylim=(0, 1.1 * axes.get_ylim()[1]))
        _rate_axis(axes, [25, 50, 100, 200])
    figure.axes[0].legend(loc="lower left")
    print(f"Fig. 5.6: best return {best:.1f}")


FIGURES: tuple[Callable[[Figure], None], ...] = (
    spaces,
    holds,
    rates,
    fixed_holds,
    table_5_2,
    fig_5_3,
    table_5_3,
    fig_5_6,
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--measure", action="store_true")
    if parser.parse_args().measure:
        measure()
    matplotlib.rcParams.update({"axes.grid": True, "grid.alpha": 0.25, "font.size": 9, "legend.frameon": False})
    matplotlib.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "axes.axisbelow": True})
    for draw in FIGURES:
        draw(figure := Figure(figsize=(9, 2.8), layout="constrained"))
        figure.savefig(DOCS / "media" / f"{draw.__name__}.png", dpi=110)
