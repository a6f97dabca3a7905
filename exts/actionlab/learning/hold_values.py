"""The critic's value of each hold."""

from __future__ import annotations

import torch
from rsl_rl.models import MLPModel
from torch import Tensor, nn

_OFFSET_SCALE = 0.2
"""The holds differ far less than the states do. Scaling their outputs down scales the optimiser's jitter down too."""


def _polynomials(points: int, most: int, device: str) -> Tensor:
    """Returns Legendre's polynomials at evenly spaced points, as [points, polynomials]. The first one is 1."""
    places = torch.linspace(-1, 1, points, device=device).unsqueeze(1)
    degrees = torch.arange(min(points, most), device=device)
    return torch.special.legendre_polynomial_p(places, degrees) * torch.where(degrees > 0, _OFFSET_SCALE, 1.0)


class HoldValues:
    """Widens a critic, so that it gives a state's value and smooth offsets for the length and for the level of cost.

    The cost of a decision is far below the noise of a return, so it is not left to the network. A hold of n steps pays
    once, and saves the decisions that those steps would take at the usual rate. That part is added exactly.
    """

    def __init__(self, critic: MLPModel, lengths: range, levels: int, gamma: float, device: str) -> None:
        self._by_length = _polynomials(len(lengths), 4, device)
        self._by_level = _polynomials(levels, 3, device)
        powers = gamma ** torch.arange(lengths[-1], device=device)
        self._discounted_steps = powers.cumsum(0)[lengths[0] - 1 :]
        old = critic.mlp[-1]
        with torch.random.fork_rng(devices=[]):
            new = nn.Linear(old.in_features, self._by_length.shape[1] * self._by_level.shape[1])
        new.load_state_dict({name: with_rows(value, new.out_features) for name, value in old.state_dict().items()})
        critic.mlp[-1] = new.to(device)

    def exact_part(self, cost: Tensor, rate: Tensor) -> Tensor:
        """Returns [levels, holds], from each level's cost and its decisions per control step."""
        return cost.unsqueeze(1) * (rate.unsqueeze(1) * self._discounted_steps - 1)

    def learnt_part(self, output: Tensor, level: Tensor) -> Tensor:
        """Returns [rows, holds], from the critic's output."""
        by_level = self._by_level[level].unsqueeze(2)
        return (output.unflatten(1, (by_level.shape[1], -1)) * by_level).sum(1) @ self._by_length.T

    def weights(self, level: Tensor, choice: Tensor) -> Tensor:
        """Returns the factors on the critic's outputs whose sum is the learnt part for one hold."""
        return (self._by_level[level].unsqueeze(2) * self._by_length[choice].unsqueeze(1)).flatten(1)


def with_rows(layer: Tensor, rows: int) -> Tensor:
    """Returns an output layer's weight or bias that keeps the state's value, and has no offsets yet."""
    return torch.cat([layer[:1], layer.new_zeros(rows - 1, *layer.shape[1:])])
