"""Sharing statistics between the processes of a run on several GPUs."""

import torch
from torch import Tensor


def mean_over_ranks(values: Tensor, is_multi_gpu: bool) -> Tensor:
    """Returns the mean of every process's ``values``. All of them must call it."""
    if not is_multi_gpu:
        return values
    total = values.clone()
    torch.distributed.all_reduce(total)
    return total / torch.distributed.get_world_size()
