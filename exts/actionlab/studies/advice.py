"""What a study's trials come to. It names a winner only where the seeds bear one out."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..evaluation.names import metric
from .results import Table, Trials

_SMALL_LOSS, _CLEAR = 0.03, 0.1
"""As shares of what training gained: what a lower rate may lose, and how well that loss must be known."""


@dataclass
class Advice:
    sentences: list[str]
    choice: Trials | None = None
    """The trials of the point to use, if there is a winner."""
    front_runner: Trials | None = None
    """Those of the point that is at least as good as any other, if something has learnt."""

    @property
    def text(self) -> str:
        return " ".join(self.sentences)


class Gap(NamedTuple):
    size: float
    margin: float
    """Half of the 95% interval over seeds. It is infinite where a side has one seed."""

    def __str__(self) -> str:
        return (
            f"{self.size:.3g} (95% interval over seeds: {self.size - self.margin:.3g} to {self.size + self.margin:.3g})"
        )


def gap_between(first: Trials, second: Trials, name: str) -> Gap:
    """Returns by how much ``first`` is better, with Welch's interval."""
    from scipy import stats  # Isaac Sim must be launched before SciPy is loaded

    sides = [np.array([trial["metrics"][name]["mean"] for trial in trials]) for trials in (first, second)]
    size, counts = (metric(name).direction or 1) * (sides[0].mean() - sides[1].mean()), np.array([*map(len, sides)])
    if counts.min() < 2:
        return Gap(size, math.inf)
    variances = np.array([side.var(ddof=1) for side in sides]).clip(min=1e-24) / counts
    freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
    return Gap(size, float(stats.t.ppf(0.975, freedom) * math.sqrt(variances.sum())))


def gain_of(trials: Trials) -> float | None:
    """Returns the return that training added, 0 if that is within the noise, or None if no trial recorded it."""
    pairs = [(trial["metrics"]["return"], trial["untrained"]) for trial in trials if "untrained" in trial]
    if not pairs:
        return None
    gain = np.mean([after["mean"] - before["mean"] for after, before in pairs])
    noise = np.mean([math.hypot(after["stderr"], before["stderr"]) for after, before in pairs])
    return float(gain) if gain > max(3 * noise, 0.05 * abs(pairs[0][1]["mean"])) else 0.0


def advise(table: Table) -> Advice:
    if not (ranked := table.ranked()):
        return Advice(["No trial finished."])
    repeated = [trials for trials in ranked if len(trials) > 1]
    if repeated and table.is_safe(repeated[0]):  # a point that has one seed has lost to these on that seed
        ranked = [*repeated, *(trials for trials in ranked if len(trials) == 1)]
    best, name = ranked[0], table.label(ranked[0])
    if gain_of(best) == 0 or table.mean(best, "survival") < 0.5:
        falls = f"falls in {1 - table.mean(best, 'survival'):.0%} of its episodes"
        how = "does no better than an untrained policy" if gain_of(best) == 0 else falls
        return Advice([f"Nothing has learnt yet: even {name} {how}. Give the trials more steps."])
    advice = _lowest_rate(table, ranked) if table.study.prefers_low_rates else _best(table, ranked)
    leader = advice.front_runner or best
    if _is_still_rising(leader):
        advice.sentences.append("Its reward was still rising at the end, so a longer run may rank them otherwise.")
    if table.study.students:
        advice.sentences.append(_students(table, leader))
    return advice


def _best(table: Table, ranked: list[Trials]) -> Advice:
    best, *others = ranked
    name, objective = table.label(best), table.study.objective
    if not others and not table.study.search and len(table.study.points()) == 1:
        return Advice([f"The study's only point, {name}, returns {_figure(table, best, 'return')}."], None, best)
    if not others:
        return Advice([f"Only {name} finished, so there is nothing to compare it with."], None, best)
    label, rivals = metric(objective).label, [trials for trials in others if table.is_safe(trials)]
    unsafe = _passed_over(table, best, others)
    if not rivals:
        runner_up = max(others, key=lambda trials: table.mean(trials, "survival"))
        objective, label, rivals = "survival", "survival", [runner_up]
    gaps = [gap_between(best, rival, objective) for rival in rivals]
    if math.isinf(gaps[0].margin):
        lead = f"{name} has the best {label}, {gaps[0].size:.3g} ahead of {table.label(rivals[0])}"
        return Advice([f"No winner: {lead}, but one seed cannot tell that from noise.", *unsafe], None, best)
    tied = [rival for rival, gap in zip(rivals, gaps, strict=True) if gap.size <= gap.margin < math.inf]
    if tied:
        names = ", ".join(map(table.label, tied))
        gap = gap_between(best, tied[0], objective)
        sentences = [
            f"No winner: the gap between {name} and {names} is within the noise.",
            f"In {label}, {name} leads {table.label(tied[0])} by {gap}.",
        ]
        kept = next(filter(table.is_baseline, [best, *tied]), None)
        if kept is not None:
            sentences.append(f"So keep {table.label(kept)}, which is in use now.")
        return Advice([*sentences, _costs(table, best, tied[0]), *unsafe], None, kept or best)
    sentences = [f"Use {name}.", f"Its {label} is better than that of {table.label(rivals[0])} by {gaps[0]}."]
    return Advice([*sentences, _costs(table, best, rivals[0]), *unsafe], best, best)


def lowest_rates(table: Table, most_loss: float) -> list[Trials]:
    """Returns the points that lose at most this share of the best one's gain, with the lowest rate first."""
    best, *_ = ranked = table.ranked()
    allowed = most_loss * (gain_of(best) or abs(table.mean(best, "return")))
    good = [
        trials for trials in ranked if table.is_safe(trials) and gap_between(best, trials, "return").size <= allowed
    ]
    return sorted(good, key=lambda trials: table.mean(trials, "control_hz"))


def _lowest_rate(table: Table, ranked: list[Trials]) -> Advice:
    best, chosen = ranked[0], next((own for own in lowest_rates(table, _SMALL_LOSS) if len(own) > 1), ranked[0])
    name, rate = table.label(chosen), table.mean(chosen, "control_hz")
    if chosen is best:
        slower = [trials for trials in ranked if table.mean(trials, "control_hz") < rate]
        advice = _best(table, [best, *slower])
        if not slower:
            advice = Advice([f"Use {name}: it has the lowest rate, and no other has a better return."], best, best)
        return advice if len(best) > 1 else Advice(["No winner: one seed cannot tell the rates apart."], None, best)
    gap = gap_between(chosen, best, "return")
    change = f"Against {table.label(best)}, which has the best return, that changes the return by {gap}."
    if gap.margin > _CLEAR * (gain_of(best) or abs(table.mean(best, "return"))):
        return Advice(
            [f"No winner: {name} may do at {rate:.3g} Hz, but the seeds differ too much to tell.", change], None, chosen
        )
    sentences = [
        f"Use {name}: {rate:.3g} Hz is the lowest rate that keeps {1 - _SMALL_LOSS:.0%} of what training gains.",
        change,
    ]
    return Advice([*sentences, _costs(table, chosen, best)], chosen, chosen)


def _passed_over(table: Table, best: Trials, others: list[Trials]) -> list[str]:
    return [
        f"{table.label(trials)} scores higher, but falls in {1 - table.mean(trials, 'survival'):.0%} of its episodes."
        for trials in others
        if gap_between(trials, best, table.study.objective).size > 0
    ][:1]


def _costs(table: Table, chosen: Trials, other: Trials) -> str:
    phrases: dict[str, Any] = {
        "survival": lambda own, its: f"falls in {1 - own:.0%} of its episodes ({1 - its:.0%})",
        "power": lambda own, its: f"uses {own:.3g} W ({its:.3g})",
        "torque_change": lambda own, its: f"has a jitter of {own:.0f} N m/s ({its:.0f})",
    }
    parts = [
        phrase(table.mean(chosen, name), table.mean(other, name))
        for name, phrase in phrases.items()
        if all(table.estimate(trials, name) for trials in (chosen, other))
    ]
    return f"With the figures of {table.label(other)} in brackets, {table.label(chosen)} {', '.join(parts)}."


def _students(table: Table, teachers: Trials) -> str:
    returns = [f"{_figure(table, teachers, f'{space}_student_return')} with {space}" for space in table.study.students]
    return f"Students that imitate {table.label(teachers)} return {', '.join(returns)}."


def _figure(table: Table, trials: Trials, name: str) -> str:
    """Returns a mean with its standard error, which is over seeds where there are several."""
    value = table.estimate(trials, name)
    assert value is not None
    return f"{value['mean']:.3g} ± {value['stderr']:.2g}"


def _is_still_rising(trials: Trials) -> bool:
    scores = np.mean([trial["curve"] for trial in trials], axis=0)[:, 1]
    return len(scores) > 3 and scores[-1] - scores[-3] > 0.15 * np.ptp(scores)
