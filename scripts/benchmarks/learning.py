"""How soon the recipes learn, from the command that users type."""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

from .common import alone, table

_EPISODES, _EVALUATION_SEED = 500, 101


class Case(NamedTuple):
    task: str
    scenario: str
    args: tuple[str, ...] = ()
    stop_s: float | None = None
    """When the run is stopped, if it has not ended by then."""
    seeds: tuple[int, ...] = (1, 2, 3)


_RECIPES = (
    Case("Evobot-Velocity", "steady"),
    Case("Go1-Joystick", "joystick", stop_s=120),
    Case("RCCar-Park", "park", ("presets=tarc4",)),
    Case("Evobot-Velocity", "steady", ("--num_envs", "4096"), stop_s=300, seeds=(1,)),
    Case("Go1-Joystick", "joystick", ("--num_envs", "4096"), stop_s=480, seeds=(1,)),
)
_WITH_HOLDS = (Case("Go1-Joystick", "joystick", ("presets=tarc10",), stop_s=1200),)
_A_THIRD_OF_THE_SWEEP = ("--num_envs", "256", "--max_iterations", "650")
_LEARNED = (
    Case("Evobot-Velocity", "steady", ("presets=position,learned",), stop_s=300),
    Case("Go1-Gait", "training", ("presets=torque,learned", *_A_THIRD_OF_THE_SWEEP), seeds=(0, 1, 2)),
)


class Trained(NamedTuple):
    run: Path
    peak_gb: float
    """The peak memory of the command's largest process."""


def train(folder: Path, task: str, args: list[str], stop_s: float | None = None) -> Trained:
    """Runs ``isaaclab train`` in a folder, until it ends or ``stop_s`` has passed."""
    command = [str(Path(sys.executable).with_name("isaaclab")), "train", "--task", task, *args]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        stop = threading.Timer(stop_s or 0, process.terminate)  # it saves as on Ctrl-C, which a background job ignores
        stop.daemon = True  # so that an interrupted benchmark does not wait for it
        if stop_s:
            stop.start()
        _, status, usage = os.wait4(process.pid, 0)
        was_stopped = stop.finished.is_set()
        stop.cancel()
    if status and not was_stopped:
        raise RuntimeError(f"{' '.join(command)} failed.")
    return Trained(max(folder.glob("logs/*/*/*")), usage.ru_maxrss / 1e6)


def _scores(run: Path, scenario: str) -> str:
    from actionlab import evaluate

    (result,) = evaluate(run, scenario, episodes=_EPISODES, seed=_EVALUATION_SEED)
    names = ("return", "survival", "lin_vel_error", "ang_vel_error", "control_hz")
    return ", ".join(f"{name} {result.metrics[name]['mean']:.4g}" for name in names if name in result.metrics)


def learning(options: argparse.Namespace) -> None:
    """The default recipes: the time until a run ends or is stopped, and how good the policy then is."""
    _learn([case for case in _RECIPES if case.task in options.tasks])


def holds(options: argparse.Namespace) -> None:
    """The same for the Go1 with holds, from scratch. This takes over an hour."""
    _learn([case for case in _WITH_HOLDS if case.task in options.tasks])


def learned(options: argparse.Namespace) -> None:
    """The same with learned coefficients: evoBOT from position control, and the Go1 from torque control."""
    _learn([case for case in _LEARNED if case.task in options.tasks])


def _learn(cases: list[Case]) -> None:
    def row(case: Case, seed: int) -> list[str]:
        with tempfile.TemporaryDirectory() as scratch:
            began = time.perf_counter()
            trained = train(Path(scratch), f"ActionLab-{case.task}", [*case.args, "--seed", str(seed)], case.stop_s)
            seconds = time.perf_counter() - began
            scores = alone(_scores, trained.run, case.scenario)
        name = " ".join([case.task, *case.args])
        return [name, str(seed), f"{seconds:.0f}", f"{trained.peak_gb:.1f}", f"`{case.scenario}`: {scores}"]

    rows = (row(case, seed) for case in cases for seed in case.seeds)
    table(["Task", "Seed", "Seconds", "Peak memory [GB]", "Result"], rows)
