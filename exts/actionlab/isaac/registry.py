"""Finding the installed tasks."""

from importlib import metadata

from ..common.errors import unknown

ENTRY_POINT = "actionlab:make_env"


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
