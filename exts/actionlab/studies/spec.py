"""Study files."""

from __future__ import annotations

import hashlib
import itertools
import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..common.errors import UserError, is_number, require_number, unknown
from ..common.files import read_yaml
from ..common.names import DISTILLATION_STEPS
from ..common.shipped import shipped

MAX_TRIALS = 10_000
VARIANT = "variant"

Point = dict[str, Any]
"""A value for each key of the grid or the search."""


@dataclass
class Study:
    task: str
    steps: int
    """Control steps of training per trial, over all environments."""
    grid: dict[str, list] = field(default_factory=dict)
    variants: dict[str, list[str]] = field(default_factory=dict)
    """One more axis of the grid: named lists of arguments that go together."""
    search: dict[str, Any] = field(default_factory=dict)
    """By key, a list of choices or ``{low, high}``, with ``log: true`` if wanted."""
    trials: int = 20
    """Of a search."""
    args: list[str] = field(default_factory=list)
    """For every trial."""
    seeds: list[int] = field(default_factory=lambda: [0])
    scenario: str = "training"
    episodes: int = 128
    objective: str = "return"
    step_dt: float | None = None
    """Makes ``steps`` count steps of this many seconds, so that trials at different rates simulate the same time."""
    students: list[str] = field(default_factory=list)
    """Action spaces into which each trial's policy is then distilled, as a plain network, in ``student_steps``."""
    student_steps: int = DISTILLATION_STEPS
    prefers_low_rates: bool = False
    """Whether the advice is the lowest rate of decisions that costs little return, and not the best objective."""
    contenders: int | None = None
    """Every point of a grid gets the first seed, and only this many of the best get the others. By default all do."""
    baseline: str | None = None
    """The variant that is in use today. It is always a contender, and is advised unless another is clearly better."""

    @property
    def axes(self) -> dict[str, list]:
        return ({VARIANT: list(self.variants)} if self.variants else {}) | self.grid

    @property
    def keys(self) -> list[str]:
        return list(self.search or self.axes)

    def points(self) -> list[Point]:
        """All of a grid; of a search, each choice and each end of a range once."""
        if not self.search:
            return [dict(zip(self.axes, values, strict=True)) for values in itertools.product(*self.axes.values())]
        ends = {key: s if isinstance(s, list) else [s["low"], s["high"]] for key, s in self.search.items()}
        return [
            {key: values[i % len(values)] for key, values in ends.items()} for i in range(max(map(len, ends.values())))
        ]

    def arguments(self, point: Point) -> list[str]:
        settings = [f"{key}={value}" for key, value in point.items() if key != VARIANT]
        words = [*self.args, *self.variants.get(point.get(VARIANT, ""), ()), *settings]
        return [word for word in words if word not in ("presets=default", "presets=None")]


def trial_id(point: Point, seed: int) -> str:
    return hashlib.sha256(json.dumps([point, seed], sort_keys=True).encode()).hexdigest()[:12]


def read_study(name: str, quick: bool = False) -> Study:
    """The study in a file, or a shipped one. ``quick`` puts the entries under that key in place of the others."""
    path = Path(name) if Path(name).exists() and not Path(name).is_dir() else shipped("study").get(name)
    if path is None:
        names = ", ".join(shipped("study"))
        raise UserError(f"Unknown study '{name}'. Give a YAML file, a study's folder, or one of: {names}.")
    entries = read_yaml(path)
    smaller = entries.pop("quick", None)
    if quick and not isinstance(smaller, dict):
        raise UserError(f"{path} has no `quick` size.")
    entries |= smaller if quick else {}
    for key in entries.keys() - Study.__dataclass_fields__.keys():
        raise unknown(f"key in {path}:", key, [*Study.__dataclass_fields__, "quick"])
    for key in ("task", "steps"):
        if key not in entries:
            raise UserError(f"{path} needs `{key}`.")
    study = Study(**entries)
    try:
        _check(study)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return study


def _check(study: Study) -> None:
    for key, most in (("steps", 1e12), ("student_steps", 1e10), ("episodes", 1e6), ("trials", MAX_TRIALS)):
        value = getattr(study, key)
        if not is_number(value) or not 1 <= value <= most or value % 1:
            raise UserError(f"`{key}` must be a whole number from 1 to {most:g}, not {value!r}.")
        setattr(study, key, int(value))
    for key, kind in (
        ("task", str),
        ("scenario", str),
        ("objective", str),
        ("grid", dict),
        ("search", dict),
        ("variants", dict),
    ):
        if not isinstance(getattr(study, key), kind):
            raise UserError(
                f"`{key}` is empty or of the wrong kind: it must be {'a name' if kind is str else 'a mapping'}."
            )
    if study.step_dt is not None:
        require_number("`step_dt`", study.step_dt, 0, above=True)
    if study.contenders is not None and (type(study.contenders) is not int or study.contenders < 1 or study.search):
        raise UserError(f"`contenders` must be a whole number from 1, and needs a grid. It is {study.contenders!r}.")
    if study.baseline is not None and (list(study.axes) != [VARIANT] or study.baseline not in list(study.variants)):
        raise UserError(f"`baseline` must name one of the `variants`, and goes with no grid. It is {study.baseline!r}.")
    if not isinstance(study.students, list):
        raise UserError("`students` must be a list of action spaces.")
    if bool(study.search) == bool(study.axes):
        raise UserError("Give either a `grid` (or `variants`) or a `search`, with at least one key.")
    for name, words in {"args": study.args, **study.variants}.items():
        if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            raise UserError(f"`{name}` must be a list of arguments such as env.decimation=2.")
    ranges = {key: space for key, space in study.search.items() if isinstance(space, dict)}
    for key, values in {"seeds": study.seeds, **study.grid, **study.search}.items():
        if key in ranges:
            _check_range(key, values)
        elif not isinstance(values, list) or not values or len(set(map(repr, values))) < len(values):
            raise UserError(f"`{key}` must be a list of one or more different values, not {values!r}.")
        elif any(isinstance(value, list) and all(isinstance(v, str) for v in value) for value in values):
            raise UserError(f"`{key}`: write presets that go together as one quoted text, such as 'velocity,tarc4'.")
    if not all(type(seed) is int and 0 <= seed < 2**31 for seed in study.seeds):
        raise UserError(f"`seeds` must be whole numbers from 0, not {study.seeds!r}.")
    if study.search and len(study.seeds) > 1:
        raise UserError("A search trains each point once. Give it one seed.")
    if (count := len(study.seeds) * math.prod(map(len, study.axes.values()))) > MAX_TRIALS:
        raise UserError(f"The grid has {count} trials; the limit is {MAX_TRIALS}.")


def _check_range(key: str, space: dict[str, Any]) -> None:
    for name in space.keys() - {"low", "high", "log"}:
        raise unknown(f"key of the range for {key}:", name, ("low", "high", "log"))
    if not isinstance(space.get("log", False), bool):
        raise UserError(f"{key}: log must be true or false, not {space['log']!r}.")
    require_number(f"{key}: low", space.get("low"), 0 if space.get("log") else -math.inf, above=True)
    require_number(f"{key}: high", space.get("high"), space["low"], above=True)
