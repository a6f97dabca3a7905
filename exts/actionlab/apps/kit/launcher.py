"""What the extension's window does, with nothing of Kit in it."""

from __future__ import annotations

import importlib.util
import os
import signal
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from ...common.errors import UserError, unknown
from ...common.shipped import shipped
from ...isaac.registry import task_kwargs
from ...policy.arguments import selecting

ROOT = Path(__file__).resolve().parents[4]
"""The extension's folder, which holds ``extension.toml``."""


def missing_requirements() -> str | None:
    """What to install, if anything."""
    missing = [name for name in ("isaaclab", "rsl_rl", "numba") if importlib.util.find_spec(name) is None]
    if not missing and not any(metadata.distributions(name="actionlab")):  # Isaac Lab finds tasks by entry points
        missing = ["actionlab package"]
    if not missing:
        return None
    remedy = f"With Isaac Sim's Python, run: pip install {ROOT}"
    return f"Training needs Isaac Lab 3.0 and actionlab (no {missing[0]} found). {remedy}"


def add_robot(stage: Any, name: str) -> str:
    """References a robot into ``stage``, standing on z = 0 beside those added before. Returns its path."""
    from pxr import Usd, UsdGeom

    if name not in shipped("robot"):
        raise unknown("robot", name, shipped("robot"))
    parent = UsdGeom.Xform.Define(stage, "/World").GetPrim()
    number = next(n for n in range(len(parent.GetChildren()) + 1) if not stage.GetPrimAtPath(f"/World/{name}_{n}"))
    robot = UsdGeom.Xform.Define(stage, f"/World/{name}_{number}")
    robot.GetPrim().GetReferences().AddReference(str(shipped("robot")[name]))
    lowest = UsdGeom.BBoxCache(Usd.TimeCode.Default(), ["default"]).ComputeLocalBound(robot.GetPrim()).GetRange().min[2]
    robot.AddTranslateOp().Set((0.0, float(len(parent.GetChildren()) - 1), -lowest))
    return str(robot.GetPath())


def command(action: str, task: str, presets: str = "", checkpoint: str = "") -> list[str]:
    """Isaac Lab's ``train`` or ``play`` command, which runs in a process of its own beside the editor."""
    task_kwargs(task)
    if action == "play" and not Path(checkpoint.strip()).expanduser().is_file():
        raise UserError(f"There is no checkpoint at '{checkpoint}'. Give the path of a model_N.pt.")
    words = [str(python_of(Path(sys.executable), Path(sys.prefix))), "-m", "isaaclab", action, "--task", task]
    words += ["--rl_library", "rsl_rl"]
    if action == "play":
        return [
            *words,
            f"--checkpoint={Path(checkpoint.strip()).expanduser().absolute()}",
            "--viz",
            "kit",
            "--real-time",
        ]
    return [*words, *selecting(presets.replace(",", " ").split())]


def python_of(executable: Path, prefix: Path) -> Path:
    """Returns the interpreter of this installation. Inside Kit, the running executable is Kit itself."""
    if executable.name.lower().startswith("python"):
        return executable
    for name in ("bin/python3", "python.exe", "Scripts/python.exe"):
        if (prefix / name).is_file():
            return prefix / name
    raise UserError(f"There is no Python in {prefix}.")


class Launcher:
    """Runs one command at a time, in ``folder``, with its output in ``last.log`` there."""

    def __init__(self, folder: Path) -> None:
        self.log = folder / "last.log"
        self.process: subprocess.Popen | None = None

    def start(self, words: list[str]) -> str:
        if self.process is not None and self.process.poll() is None:
            raise UserError("A run is still going. Stop it first.")
        paths = [*(str(ROOT / source) for source in ("exts", "tasks", "assets")), *sys.path]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("wb") as log:
            # Windows can send its stop signal only to a whole group of processes.
            flags = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
            self.process = subprocess.Popen(
                words, cwd=self.log.parent, env=environment, stdout=log, stderr=log, creationflags=flags
            )
        return f"Started. Its output goes to {self.log}"

    def stop(self) -> str:
        """Asks the run to stop. Training then saves a checkpoint, as on Ctrl-C."""
        if self.process is None or self.process.poll() is not None:
            return "Nothing is running."
        self.process.send_signal(getattr(signal, "CTRL_BREAK_EVENT", signal.SIGTERM))
        return "Stopping."
