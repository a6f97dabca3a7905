"""A first action for each longer hold: the mean of the actions that the policy would have given in that time."""

import torch
from rsl_rl.models import MLPModel
from torch import Tensor

from ..policy.holds import VECTORS
from .regression import has_enough_rows, ridge_regression
from .storage import DecisionStorage

_RIDGE = 1e-2


@torch.no_grad()
def foresee(actor: MLPModel, rollout: DecisionStorage, limits: Tensor, is_multi_gpu: bool) -> None:
    """Fits the actor's last layer to a rollout in which every hold was the shortest. That hold's action stays."""
    distribution, (*hidden, last) = actor.distribution, actor.mlp
    rows = VECTORS * distribution.output_dim
    vectors = torch.cat([last.weight[:rows], last.bias[:rows, None]], dim=1).unflatten(0, (VECTORS, -1))
    features = actor.get_latent(rollout.observations.flatten(0, 1))
    for layer in hidden:
        features = layer(features)
    features = features.unflatten(0, rollout.ends.shape)
    means, _ = rollout.distribution_params
    actions, has_ended = means.clamp(-limits, limits), rollout.dones[..., 0].bool()
    is_new = torch.cat([torch.zeros_like(rollout.ends[:1]), rollout.ends[:-1]])

    change, changes = torch.zeros_like(vectors[0]), []
    for steps in distribution.lengths[1:]:
        if steps < len(actions):  # a hold that outlasts the rollout starts like the one before it
            ahead = actions.unfold(0, steps, 1).mean(-1)
            usable = is_new[: len(ahead)] & ~has_ended.unfold(0, steps, 1).any(-1)
            sources, targets = features[: len(ahead)][usable], (ahead - actions[: len(ahead)])[usable]
            if has_enough_rows(sources, is_multi_gpu):
                weight, bias = ridge_regression(sources, targets, _RIDGE, is_multi_gpu)
                change = torch.cat([weight, bias[:, None]], dim=1)
        changes.append(change)

    shortest, longer = distribution.weights[0], distribution.weights[1:]
    trust = 1 / torch.tensor(distribution.lengths[1:], device=limits.device)[:, None]  # short holds are taken first
    slopes = torch.linalg.pinv(trust * (longer - shortest)[:, 1:]) @ (trust * torch.stack(changes).flatten(1))
    first = shortest @ vectors.flatten(1) - shortest[1:] @ slopes
    fitted = torch.cat([first[None], slopes]).view(rows, -1)
    last.weight[:rows], last.bias[:rows] = fitted[:, :-1], fitted[:, -1]
