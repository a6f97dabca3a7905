"""Constant tensors for terms that run on every step."""

import functools

import torch


@functools.cache
def constant(values: tuple, device: str) -> torch.Tensor:
    """Returns a tensor that is copied to the device once, not on every step. Do not write to it."""
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=torch.float32, device=device)
