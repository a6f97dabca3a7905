"""Tables, and measuring in a process of one's own."""

import multiprocessing
import resource
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any


def table(header: list[str], rows: Iterable[Iterable[Any]]) -> None:
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def _quietly(function: Callable, *args: Any) -> Any:
    from actionlab.isaac.process import prepare_process

    prepare_process()
    from actionlab.isaac.process import quiet

    with quiet():
        return function(*args)


def alone(function: Callable, *args: Any) -> Any:
    """Calls ``function`` in a new process, so that its memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_quietly, function, *args).result()


def peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
