"""The one place at which actionlab enters Isaac Lab's ``train`` and ``play``. Other tasks pass through untouched."""

from __future__ import annotations

import argparse
import contextlib
import functools
import importlib.util
from typing import Any

from .process import prepare_process
from .twins import find_twin


@functools.cache
def wrap_commands(entry_point: str) -> None:
    """Has the two commands run through :mod:`.commands` for the tasks that are registered with ``entry_point``."""
    if importlib.util.find_spec("isaaclab_rl") is None:  # Isaac Sim loads the extension without Isaac Lab too
        return
    from isaaclab_rl.entrypoints import dispatch

    find_library, run_backend = dispatch._resolve_default_library, dispatch._run_backend

    def find_library_when_prepared(argv: list[str], backends: dict[str, str]) -> Any:
        if _entry_point_of(argv) == entry_point:
            prepare_process()  # Isaac Lab imports torch and Warp in this call
        return find_library(argv, backends)

    def run_backend_with_commands(module_name: str, argv: list[str]) -> Any:
        if _entry_point_of(argv) != entry_point:
            return run_backend(module_name, argv)
        prepare_process()
        with _taking_part_in(module_name):
            return run_backend(module_name, argv)

    dispatch._resolve_default_library = find_library_when_prepared
    dispatch._run_backend = run_backend_with_commands


def _taking_part_in(module_name: str) -> contextlib.AbstractContextManager:
    """The back ends' modules are named after the command and the library, such as ``train_rsl_rl``."""
    from .play import Play
    from .train import Train, TrainWithOtherLibrary

    backend, name = importlib.import_module(module_name), module_name.rpartition(".")[2]
    if name == "train_rsl_rl":
        return Train(backend).taking_part()
    if name == "play_rsl_rl":
        return Play(backend).taking_part()
    if name.startswith("train_"):
        return TrainWithOtherLibrary(backend).taking_part()
    return contextlib.nullcontext()


def _entry_point_of(argv: list[str]) -> Any:
    """Returns the entry point of the task that a command line names."""
    import gymnasium

    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--task", default="")
    parser.add_argument("--external_callback")
    given = parser.parse_known_args(argv)[0]
    task = given.task.rpartition(":")[2]
    if task not in gymnasium.registry and given.external_callback:
        importlib.import_module(given.external_callback.rpartition(".")[0])  # it may register its tasks when loaded
    find_twin(task)
    return gymnasium.registry[task].entry_point if task in gymnasium.registry else None
