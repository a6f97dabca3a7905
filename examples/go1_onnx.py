"""Stands a Go1 up, runs an exported policy on ONNX Runtime, and stops it with damping. UNTRIED ON HARDWARE.

    actionlab export go1-deploy --out export
    python examples/go1_onnx.py export/policy.onnx

Replace ``PrintingRobot`` with your robot's interface. Hang the robot from a frame for the first runs.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

DRIVE = ("target_position", "target_velocity", "kp", "kd", "feed_forward")
ZERO = np.zeros(12, np.float32)


class PrintingRobot:
    """A level robot whose joints are wherever they were last sent."""

    joint_names = [f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")]

    def __init__(self) -> None:
        self.sent = {"target_position": np.tile([0.0, 1.3, -2.7], 4)}

    def read(self) -> dict[str, np.ndarray]:
        joints = {"joint_position": self.sent["target_position"], "joint_velocity": ZERO}
        return joints | {
            "angular_velocity": np.zeros(3),
            "gravity": np.array([0, 0, -1]),
            "command": np.array([0.3, 0, 0]),
        }

    def send(self, *values: np.ndarray) -> None:
        self.sent = dict(zip(DRIVE, values, strict=True))
        print("front right leg:", *(f"{name} {value[:3].round(2)}" for name, value in self.sent.items()))


def run(robot: PrintingRobot, model: Path, seconds: float, wait: Callable[[float], None] = time.sleep) -> None:
    session = onnxruntime.InferenceSession(model)
    meta = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    if meta["joint_names"] != robot.joint_names:
        raise ValueError(f"The policy expects the joints {meta['joint_names']}.")
    period, start = meta["control_period"], robot.read()["joint_position"]
    state = np.zeros(session.get_inputs()[-1].shape, np.float32)
    try:
        for share in np.linspace(0, 1, round(2.0 / period)):
            robot.send(start + share * (meta["default"] - start), ZERO, ZERO + 60, ZERO + 2, ZERO)
            wait(period)
        began = time.monotonic()
        for step in range(1, round(seconds / period) + 1):
            readings = {name: np.asarray(value, np.float32) for name, value in robot.read().items()}
            if not all(np.isfinite(value).all() for value in readings.values()) or readings["gravity"][2] > -0.5:
                raise RuntimeError("A sensor has failed, or the robot has tipped over.")
            *drive, state = session.run([*DRIVE, "next_state"], readings | {"state": state})
            robot.send(*drive)
            wait(max(0.0, began + step * period - time.monotonic()))
    finally:
        robot.send(ZERO, ZERO, ZERO, ZERO + 3, ZERO)


if __name__ == "__main__":
    run(PrintingRobot(), Path(sys.argv[1]), seconds=2.0)
