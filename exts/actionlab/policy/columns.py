"""What each column of a network's input is."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from .spec import Input


@dataclass
class Column:
    term: Input
    age: int
    """In control steps. The newest frame has 0."""
    index: int
    """Its place within its frame."""

    @property
    def joint(self) -> str | None:
        joints = self.term.joints or ()
        return joints[self.index] if len(joints) == self.term.frame_width else None

    @property
    def scale(self) -> float:
        scale = self.term.scale
        if isinstance(scale, list):
            return scale[self.index]
        return 1.0 if scale is None else scale


def columns_of(inputs: list[Input]) -> list[Column]:
    """Returns the columns in the order in which the network reads them."""
    columns = []
    for _, group in itertools.groupby(inputs, key=lambda term: term.group):
        terms = list(group)
        own = [
            Column(term, age, index)
            for term in terms
            for age in reversed(range(term.frames))
            for index in range(term.frame_width)
        ]
        columns += sorted(own, key=lambda column: -column.age) if terms[0].time_major else own
    return columns
