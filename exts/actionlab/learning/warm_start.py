"""Fitting a trained actor's weights to a run with other holds or other inputs.

Each function returns the very dictionary it was given if there is nothing to change.
"""

import torch
from rsl_rl.models import MLPModel
from torch import Tensor

from .structure import Layout

_PER_LONGER_STEP, _IF_SHORTER = 0.5, 2.5
"""What a new hold's score loses. Short holds are always safe, so a policy that tried many would settle on them."""


def with_holds(weights: dict[str, Tensor], trained: range, model: MLPModel, holds: range) -> dict[str, Tensor]:
    """A hold that the actor has not had starts out like the nearest one that it has, but less likely."""
    if trained == holds:
        return weights
    last, actions = f"mlp.{len(model.mlp) - 1}", model.distribution.output_dim
    weight, bias = (weights[f"{last}.{part}"].cpu() for part in ("weight", "bias"))
    if len(trained) == 1:
        weight, bias = torch.cat([weight, 0 * weight[:1]]), torch.cat([bias, 0 * bias[:1]])
    lengths = torch.tensor(holds if len(holds) > 1 else (), dtype=torch.long)
    nearest = lengths.clamp(trained[0], trained[-1])
    rows = torch.cat([torch.arange(actions), actions + nearest - trained[0]])
    weight, bias = weight[rows], bias[rows]
    bias[actions:] -= torch.where(
        lengths > nearest, _PER_LONGER_STEP * (lengths - nearest), _IF_SHORTER * (lengths < nearest)
    )
    return weights | {f"{last}.weight": weight, f"{last}.bias": bias}


def with_inputs(weights: dict[str, Tensor], trained: Layout, model: MLPModel, layout: Layout) -> dict[str, Tensor]:
    """Matches inputs by name. One that is gone counts as its mean, and a new one starts without effect."""
    old, new = ([(name, width, i) for name, width in terms for i in range(width)] for terms in (trained, layout))
    if old == new:
        return weights
    places = [place for place, column in enumerate(new) if column in old]
    sources = [old.index(new[place]) for place in places]
    fresh = {key: value.cpu().clone() for key, value in model.state_dict().items() if key.startswith("obs_normalizer")}
    fresh["mlp.0.weight"] = torch.zeros(len(weights["mlp.0.weight"]), len(new))
    for key in fresh.keys() - {"obs_normalizer.mix", "obs_normalizer.count"}:
        fresh[key][:, places] = weights[key][:, sources].cpu()
    if len(places) == len(new):  # otherwise the normaliser starts counting again, to learn the new inputs
        fresh.pop("obs_normalizer.count", None)
    return weights | fresh
