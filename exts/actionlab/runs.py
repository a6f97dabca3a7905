"""What a run folder records, and the one way to rebuild its task."""

from __future__ import annotations

import io
import json
import pickle
import re
import zipfile
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .configs import fields_of, set_path, terms_of
from .errors import UserError
from .files import write_whole
from .registry import shipped

FORMAT = 1
RECORD = "actionlab.json"
_MODEL_FIELDS = ("hidden_dims", "activation", "obs_normalization")


def new_record(task: str, args: Sequence[str], env_cfg: Any) -> dict[str, Any]:
    """The record of a run: its task, presets and overrides, and the values that say what an action means.

    Those values are stored as resolved, so they still apply after a task's defaults have changed.
    """
    settings = {"decimation": env_cfg.decimation, "sim.dt": env_cfg.sim.dt}
    for name, term in terms_of(env_cfg.actions).items():
        if type(term).__module__.startswith("actionlab."):
            settings |= _plain_values(term, f"actions.{name}")
    return {"format": FORMAT, "task": task, "args": list(args), "env": settings, "agent": {}}


def agent_settings(agent: dict[str, Any]) -> dict[str, Any]:
    """The part of a runner's configuration that decides the shape of the networks."""
    settings = {f"{model}.{name}": agent[model][name] for model in ("actor", "critic") for name in _MODEL_FIELDS}
    return settings | {"obs_groups": agent["obs_groups"]}


def _plain_values(node: Any, path: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, value in fields_of(node).items():
        if hasattr(value, "__dataclass_fields__") and name != "class_type":
            values |= _plain_values(value, f"{path}.{name}")
        elif name not in ("class_type", "debug_vis") and not callable(value):
            values[f"{path}.{name}"] = value
    return values


def write_record(folder: Path, record: dict[str, Any]) -> None:
    write_whole(folder / RECORD, json.dumps(record, indent=2) + "\n")


def checkpoints_in(folder: Path) -> list[Path]:
    """A folder's checkpoints, newest first."""
    numbered = [(int(m[1] or 0), f) for f in folder.glob("model*.pt") if (m := re.fullmatch(r"model_?(\d*)", f.stem))]
    return [file for _, file in sorted(numbered, reverse=True)]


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
    """Loads tensors and plain values only, so a checkpoint cannot run code."""
    if not zipfile.is_zipfile(path):
        raise UserError(f"{path} is cut short, or is not a checkpoint.")
    try:
        if tensors:
            import torch

            content = torch.load(path, map_location="cpu", weights_only=True)
        else:
            (folder,) = zipfile.Path(path).iterdir()
            content = _WithoutTensors(io.BytesIO((folder / "data.pkl").read_bytes())).load()
    except (pickle.UnpicklingError, zipfile.BadZipFile, RuntimeError, ValueError, FileNotFoundError, EOFError):
        raise UserError(f"{path} is damaged, or holds more than weights.") from None
    if not isinstance(content, dict) or "actor_state_dict" not in content:
        raise UserError(f"{path} is not a checkpoint of rsl_rl's PPO: it has no actor.")
    return content


@dataclass
class Run:
    """A trained policy, and the record of how its task was set up."""

    name: str
    checkpoint: Path
    record: dict[str, Any]

    @classmethod
    def open(cls, policy: str | Path) -> Run:
        """Opens a run folder at its last whole checkpoint, a checkpoint, or a shipped policy by name."""
        name, path = str(policy), Path(policy).expanduser()
        if not path.is_file() and not checkpoints_in(path) and name in shipped("policy"):
            path = shipped("policy")[name]
        if not path.exists():
            raise UserError(
                f"Unknown policy '{name}'. Give a run folder, a checkpoint, or one of: {', '.join(shipped('policy'))}."
            )
        if path.is_dir():
            whole = next((file for file in checkpoints_in(path) if zipfile.is_zipfile(file)), None)
            if whole is None:
                raise UserError(f"{path} holds no whole checkpoint (model_N.pt).")
            path = whole
        record = load_checkpoint(path, tensors=False).get("actionlab", {}).get("record") or _read_record(path)
        if record["format"] > FORMAT:
            raise UserError(f"{path} has format {record['format']}; this release reads {FORMAT}. Upgrade actionlab.")
        return cls(name, path, record)

    @property
    def task(self) -> str:
        return self.record["task"]

    def rebuild(self, args: Sequence[str] = (), play: bool = False) -> tuple[Any, Any]:
        """The environment and agent configurations as trained, with ``args`` on top."""
        from .overrides import resolve

        env_cfg, agent_cfg = resolve(self.task, args, play, recorded=self.record["args"])
        changed = tuple(arg.partition("=")[0] + "." for arg in args)
        for root, cfg in (("env", env_cfg), ("agent", agent_cfg)):
            for path, value in self.record[root].items():
                if not f"{root}.{path}.".startswith(changed):
                    set_path(cfg, path, value)
        return env_cfg, agent_cfg


def _read_record(checkpoint: Path) -> dict[str, Any]:
    path = checkpoint.with_name(RECORD)
    if not path.is_file():
        raise UserError(f"{checkpoint} was not trained through actionlab's entry point: there is no {RECORD} for it.")
    try:
        record = json.loads(path.read_bytes())
        return record | {key: record[key] for key in ("format", "task", "args", "env", "agent")}
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged: {error!r}.") from None
