"""Fitting a trained actor's weights to a run with other holds or other inputs.

Each function returns the very dictionary it was given if there is nothing to change.
"""

import torch
from rsl_rl.models import MLPModel
from torch import Tensor

from .structure import Layout


def with_holds(weights: dict[str, Tensor], model: MLPModel) -> dict[str, Tensor]:
    """Holds that the actor has not had start out less likely the longer they are."""
    last, actions = f"mlp.{len(model.mlp) - 1}", model.distribution.output_dim
    if f"{last}.bias" not in weights or len(weights[f"{last}.bias"]) == model.distribution.input_dim:
        return weights
    weight, bias = (torch.zeros_like(model.state_dict()[f"{last}.{part}"]).cpu() for part in ("weight", "bias"))
    kept = min(len(bias), len(weights[f"{last}.bias"]))
    weight[:kept], bias[:kept] = weights[f"{last}.weight"][:kept], weights[f"{last}.bias"][:kept]
    if kept > actions:
        weight[kept:], bias[kept:] = weight[kept - 1], bias[kept - 1] - 0.5
    bias[kept:] -= 0.5 * torch.arange(len(bias) - kept)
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
