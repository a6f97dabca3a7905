"""The way from a robot's file to the robot: conversion, the runner's latency, and identification of joints."""

import argparse
import importlib
import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from actionlab.common.errors import UserError

from .common import table
from .learning import train

_GO2 = "ActionLab-Go2-Walk"


def _outcome_of(file: Path, name: str, folder: Path) -> list[str]:
    import torch

    from actionlab.common.outputs import write_together
    from actionlab.isaac.overrides import resolve
    from actionlab.isaac.process import quiet
    from actionlab.isaac.session import build_learner, open_env
    from actionlab.robots.naming import Names
    from actionlab.robots.new import convert, package_of

    names, began = Names(name), time.perf_counter()
    try:
        converted = convert(file)
    except UserError as error:
        return ["refused", "", str(error).replace(str(file), file.name)]
    paths = names.files(folder)
    write_together({paths[own]: content for own, content in package_of(converted, names, folder).items()})
    seconds = time.perf_counter() - began
    importlib.invalidate_caches()
    importlib.import_module(names.package)
    with quiet():
        cfg, agent_cfg = resolve(names.task(converted.kind), ["env.scene.num_envs=2"])
    with open_env(cfg) as env, torch.no_grad():
        learner, obs = build_learner(env, agent_cfg), env.get_observations()
        for _ in range(10):
            obs, reward, _, _ = env.step(learner.act(obs))
        assert reward.isfinite().all() and not learner.task.divergences, f"{file} diverges"
    return [converted.kind, f"{seconds:.0f}", converted.findings.verdict]


def urdfs(options: argparse.Namespace) -> None:
    """Every URDF of example-robot-data as a task that steps, or the cause of its refusal."""
    from actionlab_tasks.go2.model import description

    files = sorted(description().parents[2].rglob("*.urdf"))
    with tempfile.TemporaryDirectory() as scratch:
        sys.path.append(scratch)
        rows = ([file.name, *_outcome_of(file, f"R{index}", Path(scratch))] for index, file in enumerate(files))
        table(["File", "Task", "Seconds", "Verdict"], rows)


def _serve(folder: Path, domain: int) -> None:
    from actionlab.deploy.runner.policy import Policy
    from actionlab.deploy.sim2sim.served import Server, SimulatedRobot
    from actionlab_tasks.go2.model import description

    Server(SimulatedRobot(Policy(folder), description()), domain).run(lambda line: None)


def runner(options: argparse.Namespace) -> None:
    """run.py with the shipped go2 over DDS: from the arrival of a reading until its command has been written."""
    import numpy as np

    from actionlab import export
    from actionlab.deploy.runner import machine, unitree
    from actionlab.deploy.runner.policy import Policy

    with tempfile.TemporaryDirectory() as scratch:
        export("go2", scratch)
        domain, arrived, times = 100 + os.getpid() % 100, [0.0], list[float]()
        server = multiprocessing.get_context("spawn").Process(target=_serve, args=(Path(scratch), domain), daemon=True)
        server.start()
        robot = unitree.Unitree(unitree.MODELS["Go2"], "lo", domain)
        loop, take = machine.Machine(robot, Policy(Path(scratch)), print), robot._states.take

        def noting_arrival(seconds: float) -> Any:
            sample, arrived[0] = take(seconds), time.perf_counter()
            return sample

        robot._states.take = noting_arrival
        while loop.reading is None:
            loop.step()
        for request, steps in (("confirm", 10), ("stand", 1100), ("run", 5000)):
            loop.request(request)
            loop.keys[0], times = 0.3, []
            for _ in range(steps):
                loop.step()
                times.append(1000 * (time.perf_counter() - arrived[0]))
        server.kill()
    assert loop.state == machine.RUN, loop.cause
    table(["Median [ms]", "99th percentile [ms]"], [np.percentile(times, [50, 99]).round(2)])


def _identified_go2(folder: Path) -> tuple[Any, Any, float]:
    """Returns a hidden Go2, what a log of run.py's chirps says of its joints, and the seconds that the fit took."""
    from actionlab import export
    from actionlab.deploy.runner.policy import Policy
    from actionlab.sysid.joints import identify_joints
    from actionlab.sysid.nominal import robot_of
    from actionlab_tasks.go2.model import description

    from .hidden_robot import HiddenRobot, chirp_log

    export("go2", folder / "go2")
    policy, log = Policy(folder / "go2"), folder / "log.csv"
    robot = HiddenRobot(policy, description())
    log.write_text(chirp_log(policy, robot))
    began = time.perf_counter()
    found = identify_joints(log, *robot_of(_GO2, []))
    return robot, found, time.perf_counter() - began


def joints(options: argparse.Namespace) -> None:
    """The worst error over a hidden Go2's twelve joints, and policies trained with and without them on that robot."""
    import numpy as np

    from actionlab import export
    from actionlab.deploy.runner.policy import Policy
    from actionlab.sysid.replay import FIGURES
    from actionlab_tasks.go2.model import description

    from .hidden_robot import HiddenRobot, drive

    def driven(name: str, folder: Path, overrides: list[str]) -> list[str]:
        (own := folder / name).mkdir()
        export(train(own, _GO2, ["presets=deploy", "--seed", "0", *overrides]).run, own / "export")
        policy = Policy(own / "export")
        episodes = np.random.default_rng(0).uniform(-0.65, 0.65, (8, 5, 3))
        rows = [drive(policy, HiddenRobot(policy, description(), hangs=False), sticks, 3.0) for sticks in episodes]
        return [name, *np.mean(rows, axis=0).round(3)]

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        robot, found, seconds = _identified_go2(folder)
        guess, order = found.fitted.guess, [robot.joint_names.index(name) for name in found.joints]
        errors = [
            100 * abs(guess.joints[FIGURES.index(n)] / true[order] - 1).max() for n, true in robot.figures.items()
        ]
        row = [*errors, 1000 * abs(guess.delay - robot.delay), seconds]
        table([*(f"{name} [%]" for name in robot.figures), "delay [ms]", "Seconds"], [np.round(row, 1)])
        (folder / "robot.yaml").write_text(found.robot_file())
        cases = {"nominal": [], "identified": [f"env.robot_file={folder / 'robot.yaml'}"]}
        print()
        rows = (driven(name, folder, overrides) for name, overrides in cases.items())
        table(["Trained on", "Survival", "Error [m/s]", "Error [rad/s]"], rows)
