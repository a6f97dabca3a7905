"""The exported controller's speed, and the accuracy of system identification."""

import argparse
import ctypes
import json
import tempfile
import timeit
from pathlib import Path

from .common import table


def controller(options: argparse.Namespace) -> None:
    """One decision, each called from Python with its arguments ready."""
    import numpy as np
    import onnxruntime

    from actionlab import export
    from actionlab.deploy.compiled import CompiledController

    def measure(policy: str, folder: Path) -> list[str]:
        export(policy, folder)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(folder / "policy.onnx", settings)
        meta = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
        feed = {reading["name"]: np.full(reading["size"], 0.1, np.float32) for reading in meta["inputs"]}
        compiled, flat = CompiledController(folder, meta), np.concatenate(list(feed.values()))
        addresses = [ctypes.c_void_p(array.ctypes.data) for array in (compiled.state, flat)]
        in_c = compiled.library["controller_step"]
        binding = session.io_binding()
        for name, value in (feed | {"state": np.zeros(session.get_inputs()[-1].shape, np.float32)}).items():
            binding.bind_cpu_input(name, value)
        binding.bind_output("action")
        calls = (lambda: in_c(*addresses), lambda: session.run_with_iobinding(binding))
        return [policy, *(f"{min(timeit.repeat(call, number=2000, repeat=5)) / 2000 * 1e6:.1f}" for call in calls)]

    with tempfile.TemporaryDirectory() as scratch:
        table(["Policy", "C [µs]", "ONNX Runtime [µs]"], (measure(p, Path(scratch, p)) for p in ("evobot", "go1")))


def sysid(options: argparse.Namespace) -> None:
    """The worst error over robots with random motors."""
    import numpy as np
    import yaml

    from actionlab_assets.evobot import FIGURES
    from actionlab_tasks.evobot.drive_log import simulate_log
    from actionlab_tasks.evobot.sysid.identify import identify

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
