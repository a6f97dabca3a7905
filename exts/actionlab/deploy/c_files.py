"""Writes the controller as C99."""

import re
import textwrap
from collections.abc import Iterable

import jinja2
import numpy as np

from ..common.outputs import MARK
from ..policy import budget
from ..policy.rates import ROUNDING
from .blueprint import FORMAT, LARGEST_READING, Blueprint

_KEYWORDS = re.compile(
    r"auto|bool|break|case|char|class|const|continue|default|delete|do|double|else|enum|extern|float|for|goto|if|inline"
    r"|int|long|new|register|restrict|return|short|signed|sizeof|static|struct|switch|this|typedef|union|unsigned|void"
    r"|volatile|while|linux|unix|[A-Z0-9_].*"
)


def _float(value: float) -> str:
    """The shortest text that gives the same float32."""
    return np.format_float_scientific(np.float32(value), trim="0") + "f"


def _rows(items: Iterable[str]) -> str:
    return textwrap.fill(", ".join(items), 116, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False)


def _string(text: str) -> str:
    return '"' + "".join(chr(b) if re.fullmatch(rb"[\w .-]", bytes([b])) else f"\\{b:03o}" for b in text.encode()) + '"'


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("actionlab.deploy"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {
    "float": _float,
    "floats": lambda values: _rows(map(_float, np.ravel(values))),
    "ints": lambda values: _rows(str(int(value)) for value in values),
    "string": _string,
    "comment": lambda text: re.sub(r"[^\w ,.;:()'/+-]", "_", text, flags=re.ASCII),
    "identifier": lambda name: f"in_{name}" if _KEYWORDS.fullmatch(name) else name,
}


def to_c(blueprint: Blueprint) -> dict[str, str]:
    """Returns the text of ``controller.h`` and ``controller.c``."""
    check = blueprint.wake_up
    values = {
        "blueprint": blueprint,
        "joints": blueprint.per_joint(),
        "largest_reading": LARGEST_READING,
        "wake_up": check and {name: table.numpy() for name, table in check.state_dict().items()},
        "cells": blueprint.memory.cells if blueprint.memory else [],
        "budget": budget,
        "rounding": ROUNDING,
        "log_lengths": np.log(np.arange(blueprint.min_hold, blueprint.max_hold + 1)),
    }
    return {
        name: _TEMPLATES.get_template(f"{name}.j2").render(**values, format=FORMAT, mark=MARK)
        for name in ("controller.h", "controller.c")
    }
