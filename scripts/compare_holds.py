"""Compares the shipped adaptive policies with policies that have one fixed hold, and writes docs/data/fixed_holds.csv.

Each fixed-hold policy starts as the adaptive one and trains on at its own hold, so it has had more training, not less.
Runs and rows that exist are kept, so the script can be stopped and started again.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from benchmarks.learning import train

import actionlab

TABLE = Path(__file__).parents[1] / "docs" / "data" / "fixed_holds.csv"
_RUNS = Path("logs", "fixed_holds")
_SCENARIOS, _EPISODES, _SEED = ("push", "full_stick"), 128, 101


class Robot(NamedTuple):
    task: str
    holds: tuple[int, ...]
    budgets: tuple[float, ...]
    training: str
    """The arguments that make the adaptive policy's recipe train a fixed hold."""


_WITHOUT_CHOICE = "env.actions.hold.adaptive=False env.actions.hold.wake_ups=False env.actions.hold.switch_cost=0"
ROBOTS = {
    "evobot": Robot(
        "ActionLab-Evobot-Velocity",
        (10, 5, 3, 2),
        (5, 7, 10, 16, 25),
        "--max_iterations 100 agent.num_steps_per_env=32",
    ),
    "go1": Robot(
        "ActionLab-Go1-Joystick", (6, 3), (8, 12, 16, 25), f"--max_iterations 250 presets=adaptive {_WITHOUT_CHOICE}"
    ),
}


def _fixed_run(name: str, hold: int) -> Path:
    robot, folder = ROBOTS[name], _RUNS / f"{name}-{hold}"
    if not (finished := folder / "finished").exists():
        folder.mkdir(parents=True, exist_ok=True)
        ends = [f"env.actions.hold.{end}_steps={hold}" for end in ("min", "max")]
        args = ["--checkpoint", f"{name}-adaptive", "--seed", "0", *robot.training.split(), *ends]
        train(folder, robot.task, args).run.rename(finished)
    return finished


def _cases(name: str) -> Iterator[tuple[str, float]]:
    """Yields each curve's name with each of its settings, which are budgets or holds."""
    robot = ROBOTS[name]
    yield from ((curve, hz) for curve in ("adaptive", "without wake-ups") for hz in robot.budgets)
    yield from (("fixed", hold) for hold in (*robot.holds, 1))


def _measure(name: str, curve: str, setting: float) -> Iterator[dict[str, Any]]:
    policy: str | Path = f"{name}-adaptive"
    options: dict[str, Any] = {"hz": setting, "wake_ups": curve == "adaptive"}
    if curve == "fixed":
        policy, options = name if setting == 1 else _fixed_run(name, int(setting)), {}
    for result in actionlab.evaluate(policy, _SCENARIOS, episodes=_EPISODES, seed=_SEED, **options):
        row = {"robot": name, "curve": curve, "setting": setting, "scenario": result.scenario}
        row |= {key: result.metrics[key]["mean"] for key in ("control_hz", "return", "lin_vel_error", "survival")}
        yield row | {f"{key}_stderr": result.metrics[key]["stderr"] for key in ("return", "lin_vel_error")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robots", nargs="+", choices=ROBOTS)
    for name in parser.parse_args().robots:
        for curve, setting in _cases(name):
            done = pd.read_csv(TABLE)[["robot", "curve", "setting"]].values.tolist() if TABLE.exists() else []
            if [name, curve, setting] not in done:
                rows = pd.DataFrame(_measure(name, curve, setting))
                rows.to_csv(TABLE, mode="a", header=not TABLE.exists(), index=False, float_format="%.4g")


if __name__ == "__main__":
    main()
