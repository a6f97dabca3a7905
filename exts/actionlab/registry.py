"""How the library finds tasks and shipped files without importing them by name."""

import sys
import traceback
from importlib import metadata
from pathlib import Path
from types import TracebackType

from .errors import UserError, unknown
from .start import start_warp

ENTRY_POINT = "actionlab:make_env"
_FILES: dict[str, dict[str, Path]] = {"policy": {}, "robot": {}, "figures": {}, "study": {}}


def register(task: str, env_cfg: str | type, agent_cfg: str | type, protocol: str | None = None) -> None:
    """Registers a manager-based task with Gymnasium, for Isaac Lab's commands and actionlab's.

    Args:
        task: The task id.
        env_cfg: The environment's configuration class, or ``"module:Class"``.
        agent_cfg: The same for rsl_rl's runner.
        protocol: ``"module:NAME"`` of the task's :class:`actionlab.Protocol`, if it has scenarios of its own.
    """
    import gymnasium

    kwargs = {"env_cfg_entry_point": env_cfg, "rsl_rl_cfg_entry_point": agent_cfg, "default_agent": "rsl_rl"}
    gymnasium.register(task, ENTRY_POINT, disable_env_checker=True, kwargs=kwargs | {"protocol": protocol})


def _explain_bad_arguments(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """Isaac Lab reads presets and overrides before any of our code runs, and answers a typo with a long traceback."""
    if any(frame.f_code.co_name == "register_task" for frame, _ in traceback.walk_tb(trace)):
        from .overrides import resolve

        words = [word.removeprefix("--task=") for word in sys.argv[1:]]
        try:
            for task in installed_tasks().keys() & words:
                resolve(task, [word for word in words if "=" in word and not word.startswith("-")])
        except UserError as cause:
            print(f"Error: {cause}", file=sys.stderr)
            return
    _usual_hook(kind, error, trace)


_usual_hook = sys.excepthook
if Path(sys.argv[0] if sys.argv else "").name == "isaaclab":
    sys.excepthook = _explain_bad_arguments
    start_warp()


def task_kwargs(task: str) -> dict:
    """What a task was registered with. Installed packages announce theirs through ``isaaclab.tasks``."""
    tasks = installed_tasks()
    if task not in tasks:
        raise unknown("task", task, tasks)
    return tasks[task]


def installed_tasks() -> dict[str, dict]:
    """The registration arguments of every task that uses actionlab's entry point."""
    import gymnasium

    for entry in metadata.entry_points(group="isaaclab.tasks"):
        entry.load()
    return {task: spec.kwargs for task, spec in gymnasium.registry.items() if spec.entry_point == ENTRY_POINT}


def register_files(kind: str, files: dict[str, Path]) -> None:
    """Gives names to files that a package ships: a ``policy``, a ``robot``'s USD, its ``figures``, or a ``study``.

    The package announces itself through the ``actionlab.files`` entry point.
    """
    _FILES[kind] |= files


def shipped(kind: str) -> dict[str, Path]:
    for entry in metadata.entry_points(group="actionlab.files"):
        entry.load()
    return _FILES[kind]
