"""Benchmarks, printed as Markdown tables. Run them on an idle machine.

python scripts/benchmark.py step [--policies evobot go1] [--envs 4096] [--physics mujoco_cpu ovphysx]
python scripts/benchmark.py controller
python scripts/benchmark.py sysid
python scripts/benchmark.py long_log
"""

import argparse
import ctypes
import json
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import actionlab  # noqa: F401  (sets OpenMP up before torch loads)


def table(header: list[str], rows: Any) -> None:
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def alone(function: Callable, *args: Any) -> Any:
    """Calls ``function`` in a process of its own, so that its memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def time_steps(policy: str, envs: int, physics: str | None, seconds: float) -> tuple[str, str]:
    """Times the whole task's step, resets and rewards included, while a shipped policy acts untimed."""
    import torch

    from actionlab.runs import Run
    from actionlab.session import open_policy

    with open_policy(Run.open(policy), envs, physics=physics) as (env, act):
        env.episode_length_buf.random_(int(env.max_episode_length))
        obs, times = env.get_observations(), []
        while sum(times[3:]) < seconds or len(times) < 8:
            action, start = act(obs), time.perf_counter()
            obs = env.step(action)[0]
            if action.is_cuda:
                torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return f"{envs * len(times[3:]) / sum(times[3:]):,.0f}", f"{memory:.1f}"


def step(options: argparse.Namespace) -> None:
    cases = [
        (policy, envs, physics)
        for policy in options.policies
        for envs in options.envs
        for physics in ([None] if policy.startswith("rccar") else options.physics)
    ]
    rows = ([p, n, b or "its own", *alone(time_steps, p, n, b, options.seconds)] for p, n, b in cases)
    table(["Policy's task", "Environments", "Back end", "Control steps per second", "Peak memory [GB]"], rows)


def controller(options: argparse.Namespace) -> None:
    """One decision, each called from Python with its arguments ready."""
    import numpy as np
    import onnxruntime

    from actionlab.deploy.compiled import CompiledController
    from actionlab.deploy.export import export
    from actionlab.runs import Run

    def measure(policy: str, folder: Path) -> list[str]:
        export(Run.open(policy), folder)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(folder / "policy.onnx", settings)
        meta = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
        feed = {reading["name"]: np.full(reading["size"], 0.1, np.float32) for reading in meta["inputs"]}
        compiled, flat = CompiledController(folder, meta), np.concatenate(list(feed.values()))
        addresses = [ctypes.c_void_p(array.ctypes.data) for array in (compiled.state, flat)]
        in_c = compiled.library["controller_step"]
        binding = session.io_binding()
        for name, value in (feed | {"state": np.zeros(session.get_inputs()[-1].shape)}).items():
            binding.bind_cpu_input(name, value)
        binding.bind_output("action")
        calls = (lambda: in_c(*addresses), lambda: session.run_with_iobinding(binding))
        return [policy, *(f"{min(timeit.repeat(call, number=2000, repeat=5)) / 2000 * 1e6:.1f}" for call in calls)]

    with tempfile.TemporaryDirectory() as scratch:
        table(["Policy", "C [µs]", "ONNX Runtime [µs]"], (measure(p, Path(scratch, p)) for p in options.policies))


def sysid(options: argparse.Namespace) -> None:
    """The worst error over robots with random motors."""
    import numpy as np
    import yaml

    from actionlab.sysid.identify import identify
    from actionlab_assets.evobot import FIGURES
    from actionlab_tasks.evobot.drive_log import simulate_log

    ranges = {"torque_limit": (20, 30), "speed_limit": (60, 95), "torque_constant": (0.85, 1.2)}
    ranges |= {"response_time": (0.004, 0.012), "friction": (0.3, 0.8)}
    random, errors = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(options.robots):
            motor = {name: random.uniform(*span) for name, span in ranges.items()} | {"delay": 0.005 * (seed % 3)}
            Path(scratch, "robot.yaml").write_text(yaml.safe_dump({"motor": motor}))
            log = simulate_log(f"{scratch}/robot.yaml", seed)
            found = identify({name: log[name].to_numpy() for name in log}, FIGURES).estimates
            value = {name: np.nan if found[name].value is None else found[name].value for name in motor}
            errors.append([abs(value[n] - motor[n]) / (0.005 if n == "delay" else motor[n] / 100) for n in motor])
        table([*(f"{name} [%]" for name in ranges), "delay [samples]"], [np.max(errors, axis=0).round(2)])


def long_log(options: argparse.Namespace) -> None:
    """``actionlab sysid`` on the example log repeated to a million rows."""
    _, header, *rows = (Path(__file__).parents[1] / "examples" / "simulated_log.csv").read_text().splitlines()
    with tempfile.TemporaryDirectory() as scratch:
        with Path(scratch, "long.csv").open("w") as file:
            file.write(f"{header}\n")
            file.writelines(f"{k * 0.005:.3f},{rows[k % len(rows)].partition(',')[2]}\n" for k in range(10**6))
        words = [Path(sys.executable).with_name("actionlab"), "sysid", file.name, "--out", scratch]
        start = time.perf_counter()
        subprocess.run(words, check=True, capture_output=True)
    seconds, memory = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    table(["Seconds", "Peak memory [GB]"], [[f"{seconds:.1f}", f"{memory:.2f}"]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=["step", "controller", "sysid", "long_log"])
    parser.add_argument("--policies", nargs="+", default=["evobot", "go1", "rccar"])
    parser.add_argument("--envs", nargs="+", type=int, default=[64, 512, 4096])
    parser.add_argument("--physics", nargs="+", default=["mujoco_cpu", "newton_mjwarp", "ovphysx"])
    parser.add_argument("--seconds", type=float, default=4.0, help="of stepping per case")
    parser.add_argument("--robots", type=int, default=10)
    arguments = parser.parse_args()
    globals()[arguments.benchmark](arguments)
