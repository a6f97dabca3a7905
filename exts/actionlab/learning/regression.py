"""Fitting a linear layer to the samples of all ranks."""

import torch
from torch import Tensor

from .ranks import mean_over_ranks


def has_enough_rows(sources: Tensor, is_multi_gpu: bool) -> bool:
    """Whether every rank has samples enough. All ranks get the same answer."""
    enough = torch.tensor(float(len(sources) > 2 * sources.shape[1]), device=sources.device)
    return bool(mean_over_ranks(enough, is_multi_gpu) >= 1)


def ridge_regression(sources: Tensor, targets: Tensor, ridge: float, is_multi_gpu: bool) -> tuple[Tensor, Tensor]:
    """Returns the weight and the bias."""

    def shared(values: Tensor) -> Tensor:
        return mean_over_ranks(values, is_multi_gpu)

    mean, target_mean, spread = shared(sources.mean(0)), shared(targets.mean(0)), shared(sources.std(0)).clamp(min=1e-4)
    scaled = ((sources - mean) / spread).double()
    covariance = shared(scaled.T @ scaled / len(scaled))
    with_targets = shared(scaled.T @ (targets - target_mean).double() / len(scaled))
    covariance.diagonal().add_(ridge)
    weight = torch.linalg.solve(covariance, with_targets).T.float() / spread
    return weight, target_mean - weight @ mean
