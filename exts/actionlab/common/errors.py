"""The error for bad input, and the checks that raise it."""

import math
import sys
from collections.abc import Iterable


class UserError(ValueError):
    """Bad input. The message names the cause and the fix, so commands print it without a traceback."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> UserError:
    """The error for a name that is not among ``choices``."""
    return UserError(f"Unknown {kind} '{name}'. Choose from: {', '.join(choices)}.")


def is_number(value: object) -> bool:
    """Whether ``value`` is a finite number. On a command line, ``nan`` and ``inf`` arrive as strings."""
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def require_number(name: str, value: object, minimum: float = -math.inf, *, above: bool = False) -> None:
    """Refuses anything but a finite number of at least ``minimum``, or more than it if ``above``."""
    if not is_number(value):
        raise UserError(f"{name} must be a finite number, not {value!r}.")
    assert isinstance(value, int | float)
    if value < minimum or (above and value == minimum):
        raise UserError(f"{name} must be {'above' if above else 'at least'} {minimum:g}, not {value!r}.")


def require_range(name: str, value: object, minimum: float = -math.inf) -> None:
    """Refuses anything but a pair (low, high) with ``minimum`` <= low <= high."""
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise UserError(f"{name} must be a pair (low, high), not {value!r}.")
    require_number(f"The low end of {name}", value[0], minimum)
    require_number(f"The high end of {name}", value[1], value[0])


def note(message: str) -> None:
    """Tells the user of something that does not stop the work. It is shown also where Isaac Lab's output is hidden."""
    print(f"Note: {message}", file=sys.stderr, flush=True)
