"""What a checkpoint holds besides rsl_rl's weights, and what may be loaded into what."""

from __future__ import annotations

import io
import json
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from ..configs import terms_of
from ..errors import UserError
from ..files import write_whole
from ..runs import agent_settings, checkpoints_in, new_record, write_record
from .warm_start import with_holds, with_inputs

if TYPE_CHECKING:
    from .ppo import DecisionPPO

_EVERYTHING = {"actor": True, "critic": True, "optimizer": True, "iteration": True}
_SPACE = re.compile(r"actions\.\w+\.(c[1-4]|source|joint_names)")


def write_checkpoint(path: Path, content: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save(content | {"iter": content.get("iter", 0), "infos": None}, buffer)
    write_whole(path, buffer.getvalue())


def _on_cpu(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _on_cpu(entry) for key, entry in value.items()}
    return value.cpu() if isinstance(value, Tensor) else value


def _holds(record: dict[str, Any]) -> range:
    found = {key.rpartition(".")[2]: value for key, value in record["env"].items()}
    return range(found.get("min_steps", 1), found.get("max_steps", 1) + 1)


class Checkpoints:
    """Saves and restores a learner's own state, and finishes its run folder."""

    def __init__(self, learner: DecisionPPO, cfg: dict[str, Any]) -> None:
        self._learner, self._task, self._saved_at = learner, learner.task, 0
        task = learner.task
        record = task.record or new_record("", [], task.unwrapped.cfg)
        record |= {"agent": agent_settings(cfg), "inputs": learner.layouts["actor"]}
        self.record = json.loads(json.dumps(record))
        if task.folder is not None and learner.gpu_global_rank == 0:
            write_record(task.folder, self.record)
            task.on_close = self._finish

    def extend(self, saved: dict[str, Any]) -> dict[str, Any]:
        """Adds the record and the training state. Tensors go to the CPU, so that any machine can load them."""
        hold, self._saved_at = self._learner.hold, self._learner.iteration
        own = {
            "record": self.record,
            "iteration": self._learner.iteration,
            "schedule_length": self._learner.schedule_length,
            "control_steps": self._task.unwrapped.common_step_counter,
            "switch_cost": hold.switch_cost if hold else None,
            "curriculum": {name: term.state_dict() for name, term in self._curriculum().items()},
        }
        return _on_cpu(saved | {"actionlab": own})

    def restore(self, saved: dict[str, Any], parts: dict[str, bool] | None) -> tuple[dict[str, Any], dict[str, bool]]:
        """Checks that a checkpoint fits, takes our state from it, and returns what rsl_rl should load."""
        learner, own, parts = self._learner, saved.get("actionlab"), dict(parts or _EVERYTHING)
        parts["optimizer"] = parts.get("optimizer", False) and "optimizer_state_dict" in saved
        if own is None:
            return saved, parts
        if self._task.unwrapped.cfg.log_dir is not None:
            self._require_same_task(own["record"])
        actor = saved["actor_state_dict"]
        if self._task.folder is not None:
            actor = with_inputs(actor, own["record"]["inputs"], learner.actor, learner.layouts["actor"])
        elif (inputs := own["record"]["inputs"]) != self.record["inputs"]:
            raise UserError(f"The checkpoint's policy reads {inputs}, but the task gives {self.record['inputs']}.")
        actor = with_holds(actor, _holds(own["record"]), learner.actor, _holds(self.record))
        if actor is not saved["actor_state_dict"]:
            saved, parts = saved | {"actor_state_dict": actor}, parts | {"optimizer": False}
        if self._task.folder is None:
            return saved, parts
        for name, term in self._curriculum().items():
            if name in own["curriculum"]:
                term.load_state_dict(own["curriculum"][name])
        if parts["optimizer"]:
            learner.iteration, learner.schedule_length = own["iteration"], own["schedule_length"]
            self._saved_at = learner.iteration
            self._task.unwrapped.common_step_counter = own["control_steps"]
            if learner.hold and learner.dual and own["switch_cost"]:
                learner.hold.switch_cost = own["switch_cost"]
                learner.dual.restart(own["switch_cost"])
        else:  # a new run from trained weights, which explores halfway between their noise and a fresh policy's
            print("[INFO] Starting a new schedule from the checkpoint's weights.")
            fresh = learner.actor.state_dict()
            noise = {
                key: (std.cpu() + actor[key].cpu()) / 2 for key, std in fresh.items() if key.startswith("distribution")
            }
            saved, parts = saved | {"actor_state_dict": actor | noise}, parts | {"iteration": False}
        return saved, parts

    def _require_same_task(self, theirs: dict[str, Any]) -> None:
        def describe(record: dict[str, Any]) -> dict[str, Any]:
            space = {f"env.{key}": value for key, value in record["env"].items() if _SPACE.fullmatch(key)}
            return space | {f"agent.{key}": v for key, v in record["agent"].items()}

        now, then = describe(self.record), describe(theirs)
        for key in then | now:
            if now.get(key) != then.get(key):
                raise UserError(
                    f"The checkpoint was trained with {key} = {then.get(key)}, and this run has {now.get(key)}. Repeat "
                    f"its arguments ({shlex.join(theirs['args']) or 'it had none'})"
                    + (", or convert it with `actionlab transfer`." if key.startswith("env") else ".")
                )

    def _curriculum(self) -> dict[str, Any]:
        terms = terms_of(self._task.unwrapped.curriculum_manager.cfg)
        return {name: term.func for name, term in terms.items() if hasattr(term.func, "state_dict")}

    def _finish(self) -> None:
        """Saves what an interrupted run has learnt, and says what to type next."""
        learner, folder = self._learner, self._task.folder
        assert folder is not None
        if learner.iteration > self._saved_at and learner.is_finite():
            write_checkpoint(folder / f"model_{learner.iteration}.pt", learner.save() | {"iter": learner.iteration})
        for newest in checkpoints_in(folder)[:1]:
            task, args = shlex.quote(self.record["task"]), shlex.join(self.record["args"])
            print(f"\nRun folder: {folder}\n  actionlab eval {shlex.quote(str(folder))}")
            print(f"  isaaclab play --task {task} --checkpoint {shlex.quote(str(newest))} --video")
            if (left := learner.schedule_length - learner.iteration) > 0:
                resume = f"--checkpoint {shlex.quote(str(newest))} --max_iterations {left}"
                print(f"  isaaclab train --task {task} {resume} {args}".rstrip())
