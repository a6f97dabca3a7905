"""How the choice of a hold is written into one column of the action."""

import torch
from torch import Tensor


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
