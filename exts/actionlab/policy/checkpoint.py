"""Checkpoint files: rsl_rl's dictionary of weights, with one more entry, ``actionlab``.

That entry holds the ``record``, the kept robot ``files``, and the state of training: ``iteration``,
``schedule_length``, ``control_steps``, ``costs``, ``curriculum`` and ``changed_by_curriculum``.
"""

from __future__ import annotations

import io
import pickle
import re
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

from ..common.errors import UserError
from ..common.outputs import write_whole

_POLICY_KEYS = ("actor_state_dict", "student_state_dict")


def checkpoints_in(folder: Path) -> list[Path]:
    """Returns the checkpoints that training or a transfer has written to a folder, newest first."""
    iterations = {}
    for file in folder.glob("model*.pt"):
        if match := re.fullmatch(r"model_?(\d*)", file.stem):
            iterations[file] = int(match[1] or 0)
    return sorted(iterations, key=iterations.__getitem__, reverse=True)


class _WithoutTensors(pickle.Unpickler):
    """Reads a checkpoint's plain values, without the seconds that loading torch takes."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if module.partition(".")[0] == "torch":
            return lambda *_: None
        raise pickle.UnpicklingError(name)

    def persistent_load(self, storage: Any) -> None:
        pass


def load_checkpoint(path: Path, tensors: bool = True) -> dict[str, Any]:
    """Loads tensors, onto the CPU, and plain values only, so that unpickling cannot run code."""
    if not zipfile.is_zipfile(path):
        raise UserError(f"{path} is cut short, or is not a checkpoint." if path.exists() else f"There is no {path}.")
    try:
        if tensors:
            import torch

            content = torch.load(path, map_location="cpu", weights_only=True)
        else:
            (folder,) = zipfile.Path(path).iterdir()
            content = _WithoutTensors(io.BytesIO((folder / "data.pkl").read_bytes())).load()
    except (pickle.UnpicklingError, zipfile.BadZipFile, RuntimeError, ValueError, FileNotFoundError, EOFError):
        raise UserError(f"{path} is damaged, or holds more than weights.") from None
    if isinstance(content, dict) and "model_state_dict" in content:
        raise UserError(f"{path} is from a release of rsl_rl that Isaac Lab 3.0 no longer loads.")
    if not isinstance(content, dict) or not content.keys() & set(_POLICY_KEYS):
        raise UserError(f"{path} is not a checkpoint of rsl_rl: it has no actor or student.")
    return content


def policy_weights(content: dict[str, Any]) -> dict[str, Any]:
    """Returns the weights of the network that acts: PPO's actor, or a distillation's student."""
    return next(content[key] for key in _POLICY_KEYS if key in content)


def checkpoint_bytes(content: dict[str, Any]) -> bytes:
    """Returns the file for ``content``. Its tensors go to the CPU, so that any machine can load them."""
    import torch

    def on_cpu(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: on_cpu(entry) for key, entry in value.items()}
        return value.cpu() if isinstance(value, torch.Tensor) else value

    buffer = io.BytesIO()
    torch.save({"iter": 0, "infos": None} | on_cpu(content), buffer)
    return buffer.getvalue()


def write_checkpoint(path: Path, content: dict[str, Any]) -> None:
    write_whole(path, checkpoint_bytes(content))
