"""The mathematics of choosing a hold: its column in the action, and how the action depends on it."""

import torch
from torch import Tensor

VECTORS = 3
"""An actor that chooses its hold gives this many vectors, from which the action for each length is made."""


def action_weights(lengths: range, at: range | None = None) -> Tensor:
    """Returns how much of each of the actor's vectors goes into the action for each hold, as [holds, vectors].

    The second vector lets an action grow with its length, and the third lets it shrink, as a torque must. All lengths
    therefore learn from each other's data. ``at`` asks for other holds than the actor's own ``lengths``.
    """
    steps = torch.tensor(at or lengths, dtype=torch.float32)
    return torch.stack([torch.ones_like(steps), steps / lengths[-1] - 0.5, lengths[0] / steps - 0.3], dim=1)


def encode_choice(choice: Tensor, choices: int) -> Tensor:
    """The action column for choice 0 to ``choices`` - 1: the centre of one of that many equal bins over ±1."""
    return (2 * choice + 1).float() / choices - 1


def decode_choice(column: Tensor, choices: int) -> Tensor:
    """The bin that the action column falls in. Values beyond ±1 fall in the outer bins."""
    return ((column.nan_to_num() + 1) * (choices / 2)).clamp(0, choices - 1).long()


def without_column(action: Tensor, column: int) -> Tensor:
    """Returns the other terms' part of a whole action."""
    return torch.cat([action[..., :column], action[..., column + 1 :]], dim=-1)


def with_column(action: Tensor, column: int, values: Tensor) -> Tensor:
    """Returns the whole action, from the other terms' part and one value per row for the hold."""
    return torch.cat([action[..., :column], values.unsqueeze(-1).to(action.dtype), action[..., column:]], dim=-1)
