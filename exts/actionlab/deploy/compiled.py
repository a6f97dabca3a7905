"""An exported C controller, compiled for this machine and called from Python."""

from __future__ import annotations

import ctypes
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..common.errors import UserError

C_FLAGS = ("-std=c99", "-O3", "-Wall", "-Wextra", "-pedantic")
_Floats = np.ctypeslib.ndpointer(np.float32, flags="C")


class CompiledController:
    """``state`` mirrors the ``controller`` struct. ``metadata`` is that of ``policy.onnx``."""

    def __init__(self, folder: Path, metadata: Mapping[str, Any]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            library = Path(scratch) / "controller.so"
            source = (folder / "controller.c").absolute()
            command: list[str | Path] = ["cc", *C_FLAGS, "-shared", "-fPIC", "-o", library, source, "-lm"]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                raise UserError(f"cc could not compile controller.c: {done.stderr.strip()}")
            self.library = ctypes.CDLL(str(library))
        self._inputs = [reading["name"] for reading in metadata["inputs"]]
        joints, actions, solves = len(metadata["joint_names"]), len(metadata["action_limits"]), "source" in metadata
        arrays = {"action": actions, "features": metadata["features"], "h": joints, "forward": joints}
        if solves:
            arrays |= {"h": 2 * joints, "output": actions}
        fields = [("step", "u8"), ("hold", "i4"), ("valid", "i4"), *((name, "f4", (n,)) for name, n in arrays.items())]
        if metadata.get("wake_ups"):
            fields.append(("woken", "i4"))
        if "budget_hz" in metadata:
            fields += [("debt", "f4"), ("budget_hz", "f4")]
        if metadata.get("memory"):
            fields.append(("memory", "f4", (metadata["memory"],)))
        self.state = np.zeros((), np.dtype(fields, align=True))
        self._address = ctypes.c_void_p(self.state.ctypes.data)
        self.library.controller_step.argtypes = [ctypes.c_void_p, _Floats]
        if joints:
            self.library.controller_torque.argtypes = [ctypes.c_void_p, _Floats, _Floats, _Floats]
        self.library.controller_reset(self._address)

    def step(self, readings: Mapping[str, Any]) -> int:
        flat = np.concatenate([np.ravel(readings[name]) for name in self._inputs], dtype=np.float32)
        return self.library.controller_step(self._address, flat)

    def set_budget(self, hz: float) -> int:
        return self.library.controller_set_budget(self._address, ctypes.c_float(hz))

    def torque(self, position: Any, velocity: Any) -> tuple[int, np.ndarray]:
        position, velocity = (np.ascontiguousarray(values, np.float32) for values in (position, velocity))
        torque = np.empty_like(position)
        return self.library.controller_torque(self._address, position, velocity, torque), torque
