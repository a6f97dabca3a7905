"""What the extension's window does, with nothing of Kit in it."""

from __future__ import annotations

import importlib.util
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from ..errors import UserError, unknown
from ..registry import installed_tasks, shipped

ROOT = Path(__file__).resolve().parents[3]
"""The extension's folder, which holds ``extension.toml``."""


def missing_requirements() -> str | None:
    """What to install, if anything."""
    missing = [name for name in ("isaaclab", "rsl_rl", "numba") if importlib.util.find_spec(name) is None]
    if not missing:
        return None
    return f"Training needs Isaac Lab 3.0 (no {missing[0]} found). With Isaac Sim's Python, run: pip install {ROOT}"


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
    if task not in installed_tasks():
        raise unknown("task", task, installed_tasks())
    if action == "play" and not Path(checkpoint.strip()).expanduser().is_file():
        raise UserError(f"There is no checkpoint at '{checkpoint}'. Give the path of a model_N.pt.")
    python = (
        sys.executable if Path(sys.executable).name.startswith("python") else str(Path(sys.prefix, "bin", "python3"))
    )
    words = [python, "-m", "isaaclab", action, "--task", task, "--rl_library", "rsl_rl"]
    words += ["--external_callback", "actionlab_tasks.register_tasks"]
    if action == "play":
        return [
            *words,
            f"--checkpoint={Path(checkpoint.strip()).expanduser().absolute()}",
            "--viz",
            "kit",
            "--real-time",
        ]
    names = presets.replace(",", " ").split()
    return words + [f"presets={','.join(names)}"] * bool(names)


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
            self.process = subprocess.Popen(words, cwd=self.log.parent, env=environment, stdout=log, stderr=log)
        return f"Started. Its output goes to {self.log}"

    def stop(self) -> str:
        """Interrupts the run as Ctrl-C would, so that training saves a checkpoint."""
        if self.process is None or self.process.poll() is not None:
            return "Nothing is running."
        self.process.send_signal(signal.SIGINT)
        return "Stopping."
