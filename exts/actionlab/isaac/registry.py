"""Finding the installed tasks."""

import functools
from importlib import metadata

from ..common.errors import UserError
from ..common.names import ENTRY_POINT
from .twins import PREFIX, find_twin


def task_kwargs(task: str) -> dict:
    """Returns what a task was registered with. Installed packages announce theirs through ``isaaclab.tasks``."""
    import gymnasium

    if not is_ours(task):
        choices = f"{', '.join(installed_tasks())}, or {PREFIX} followed by the name of any manager-based task"
        raise UserError(f"Unknown task '{task}'. Choose from: {choices}.")
    return gymnasium.registry[task].kwargs


def is_ours(task: str) -> bool:
    """Whether a task uses actionlab's entry point, as every twin does."""
    import gymnasium

    _load_packages()
    find_twin(task)
    return task in gymnasium.registry and gymnasium.registry[task].entry_point == ENTRY_POINT


@functools.cache
def _load_packages() -> None:
    for entry in metadata.entry_points(group="isaaclab.tasks"):
        entry.load()


def installed_tasks() -> list[str]:
    """Returns the tasks that use actionlab's entry point, other than the twins."""
    import gymnasium

    _load_packages()
    specs = gymnasium.registry.items()
    return [task for task, spec in specs if spec.entry_point == ENTRY_POINT and "twin_of" not in spec.kwargs]
