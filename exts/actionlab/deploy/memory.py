"""The recurrent layers of a policy, one step at a time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

Layer = tuple[np.ndarray, np.ndarray]
"""Weights [out, in] and biases."""


class Cell(NamedTuple):
    """The gates' sums come from these two layers, in torch's order of the gates."""

    of_input: Layer
    of_memory: Layer


@dataclass
class Memory:
    """Its state has each cell's output, and for an LSTM after each of those the cell's own state."""

    is_lstm: bool
    cells: list[Cell]

    @property
    def width(self) -> int:
        weight, _ = self.cells[0].of_memory
        return weight.shape[1]

    @property
    def per_cell(self) -> int:
        return self.width * (2 if self.is_lstm else 1)

    @property
    def size(self) -> int:
        return self.per_cell * len(self.cells)

    def step(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the last cell's output, and the next state."""
        parts = []
        for cell, own in zip(self.cells, state.split(self.per_cell), strict=True):
            output = own[: self.width]
            new, old = self._sums(cell.of_input, inputs), self._sums(cell.of_memory, output)
            if self.is_lstm:
                admit, keep, candidate, show = (a + b for a, b in zip(new, old, strict=True))
                content = keep.sigmoid() * own[self.width :] + admit.sigmoid() * candidate.tanh()
                inputs = show.sigmoid() * content.tanh()
                parts += [inputs, content]
            else:
                reset, keep = (new[0] + old[0]).sigmoid(), (new[1] + old[1]).sigmoid()
                inputs = (1 - keep) * (new[2] + reset * old[2]).tanh() + keep * output
                parts.append(inputs)
        return inputs, torch.cat(parts)

    def _sums(self, layer: Layer, values: Tensor) -> tuple[Tensor, ...]:
        weight, bias = map(torch.from_numpy, layer)
        return (weight @ values + bias).split(self.width)
