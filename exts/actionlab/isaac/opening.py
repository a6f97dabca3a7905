"""Opening any policy that a command is given. Only one that plain Isaac Lab trained needs the simulator for that."""

from __future__ import annotations

from pathlib import Path

from ..common.errors import UserError
from ..policy.run import Run, find_checkpoint, is_plain
from ..policy.saved_settings import saved_task
from .process import prepare_process
from .registry import is_ours
from .twins import PREFIX


def open_run(policy: str, task: str | None = None, trained_on: str | None = None, physics: str | None = None) -> Run:
    """Opens a run folder, a checkpoint or a shipped policy.

    Args:
        policy: Its path or name.
        task: The task of a checkpoint that names none.
        trained_on: The back end that trained it, if nothing beside the checkpoint says.
        physics: The back end that it is about to run on, if the user chose one.
    """
    if not is_plain(policy):
        run = Run.open(policy)
        if task is not None and run.record.task and run.record.task not in (task, PREFIX + task):
            raise UserError(f"{policy} was trained on {run.record.task}, not on {task}. Leave --task out.")
        run.record.task = run.record.task or (with_presets(task) if task else "")
        return run
    checkpoint = find_checkpoint(policy)
    task = task_of_plain(checkpoint, task)
    prepare_process()
    from .foreign import PlainCheckpoint

    args = [f"physics={physics}"] if physics else []
    return PlainCheckpoint(policy, checkpoint, task, args, trained_on).examine()


def with_presets(task: str) -> str:
    """Returns the task itself if it uses actionlab's entry point, and otherwise its twin."""
    for name in (task, PREFIX + task):
        if is_ours(name):
            return name
    raise UserError(f"Unknown task '{task}'. `isaaclab list_envs --all` lists the installed ones.")


def task_of_plain(checkpoint: Path, given: str | None) -> str:
    """Returns the task to run a plain checkpoint on. It may be another than its folder names, if it fits."""
    task = given or saved_task(checkpoint.parent)[0]
    if not task:
        raise UserError(
            f"{checkpoint} was trained without actionlab, and nothing beside it names its task. Add --task."
        )
    return with_presets(task)
