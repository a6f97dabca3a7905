"""``ActionLab-ID``: any installed manager-based task ``ID``, with all presets. Nothing here loads a task."""

from __future__ import annotations

import functools
from typing import Any

from ..common.names import AGENT, ENTRY_POINT
from .process import prepare_process

PREFIX = "ActionLab-"
_STOCK_ENVIRONMENT = "isaaclab.envs:ManagerBasedRLEnv"


@functools.cache
def offer_twins() -> None:
    """Registers a twin for each task on Isaac Lab's own manager-based environment, now and whenever one is added."""
    import gymnasium

    register = gymnasium.register

    def add_twin(task: str) -> None:
        if gymnasium.registry[task].entry_point == _STOCK_ENVIRONMENT:
            _register_twin(task)

    @functools.wraps(register)
    def register_with_twin(id: str, *args: Any, **kwargs: Any) -> None:
        if is_twin(id):  # a package's own task has the right to its name
            del gymnasium.registry[id]
        register(id, *args, **kwargs)
        if id in gymnasium.registry:
            add_twin(id)

    gymnasium.register = register_with_twin
    for task in list(gymnasium.registry):
        add_twin(task)


def find_twin(task: str) -> None:
    """Registers ``task`` if it names the twin of an installed task, also of one that has its own environment class."""
    import gymnasium

    if not task.startswith(PREFIX) or task in gymnasium.registry:
        return
    original = task.removeprefix(PREFIX)
    if original.startswith("Isaac"):  # any other package has registered its tasks through its entry point
        prepare_process()
        import isaaclab_tasks  # noqa: F401
    if original in gymnasium.registry:
        _register_twin(original)


def is_twin(task: str) -> bool:
    import gymnasium

    return task in gymnasium.registry and "twin_of" in gymnasium.registry[task].kwargs


def _register_twin(task: str) -> None:
    import gymnasium
    from gymnasium.envs.registration import register

    original = gymnasium.registry[task].kwargs
    if PREFIX + task in gymnasium.registry or "env_cfg_entry_point" not in original:
        return
    kwargs = {"default_agent": "rsl_rl", AGENT: "actionlab.learning.cfg:AgentCfg", **original, "twin_of": task}
    for key in kwargs:
        if key == "env_cfg_entry_point" or (key.startswith("rsl_rl") and key in original):
            kwargs[key] = f"actionlab.isaac.twin_configs:{key} of {task}"
    register(PREFIX + task, ENTRY_POINT, disable_env_checker=True, kwargs=kwargs)
