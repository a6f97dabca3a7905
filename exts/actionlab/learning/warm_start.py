"""Fitting trained weights to a run with other holds or other inputs.

Each function returns the very dictionary it was given if there is nothing to change.
"""

from __future__ import annotations

import torch
from rsl_rl.models import MLPModel
from torch import Tensor

from ..policy.columns import Column, columns_of
from ..policy.compare import input_differences, short_name
from ..policy.network import MIX
from ..policy.spec import Input

Weights = dict[str, Tensor]

_PER_LONGER_STEP, _IF_SHORTER = 0.5, 2.5
"""What a new hold's score loses. Short holds are always safe, so a policy that tried many would settle on them."""
_WEIGHT, _BIAS = "mlp.0.weight", "mlp.0.bias"
_MEAN, _VARIANCE, _STD = "obs_normalizer._mean", "obs_normalizer._var", "obs_normalizer._std"


def with_holds(weights: Weights, trained: range, model: MLPModel, holds: range) -> Weights:
    """A hold that the actor has not had starts out like the nearest one that it has, but less likely."""
    if trained == holds:
        return weights
    last, actions = f"mlp.{len(model.mlp) - 1}", model.distribution.output_dim
    weight, bias = weights[f"{last}.weight"], weights[f"{last}.bias"]
    if len(trained) == 1:  # its one hold had no score
        weight, bias = torch.cat([weight, 0 * weight[:1]]), torch.cat([bias, 0 * bias[:1]])
    lengths = torch.tensor(holds if len(holds) > 1 else (), dtype=torch.long)
    nearest = lengths.clamp(trained[0], trained[-1])
    rows = torch.cat([torch.arange(actions), actions + nearest - trained[0]])
    weight, bias = weight[rows], bias[rows]
    bias[actions:] -= torch.where(
        lengths > nearest, _PER_LONGER_STEP * (lengths - nearest), _IF_SHORTER * (lengths < nearest)
    )
    return weights | {f"{last}.weight": weight, f"{last}.bias": bias}


def with_inputs(weights: Weights, trained: list[Input], model: MLPModel, inputs: list[Input]) -> Weights:
    """Matches inputs by term, joint and age, so that the network computes what it did as far as it can.

    An input that is gone counts as its mean, and a new one starts without effect. A frame that a shorter history has
    lost counts as the oldest one that is left. A change of scale is undone.
    """
    if not any(input_differences(trained, inputs)):
        return weights
    old, new = columns_of(trained), columns_of(inputs)
    fitted = {key: value.cpu().clone() for key, value in model.state_dict().items() if key.startswith("obs_normalizer")}
    sources = [_nearest(column, old) for column in new]
    if _MEAN in fitted:
        for place, source in enumerate(sources):
            if source is not None:
                ratio = _ratio(new[place], old[source])
                fitted[_MEAN][0, place] = ratio * weights[_MEAN][0, source]
                fitted[_STD][0, place] = abs(ratio) * weights[_STD][0, source]
        fitted[_VARIANCE] = fitted[_STD].square()
    old_mean, old_spread = _normalization(weights, model, len(old))
    new_mean, new_spread = _normalization(fitted, model, len(new))
    fitted[_WEIGHT], fitted[_BIAS] = torch.zeros(len(weights[_BIAS]), len(new)), weights[_BIAS].clone()
    for source, column in enumerate(old):
        if (target := _nearest(column, new)) is not None:
            per_unit, ratio = weights[_WEIGHT][:, source] / old_spread[source], _ratio(new[target], column)
            fitted[_WEIGHT][:, target] += per_unit * new_spread[target] / ratio
            fitted[_BIAS] += per_unit * (new_mean[target] / ratio - old_mean[source])
    if None not in sources:  # otherwise the normaliser starts counting again, to learn the new inputs
        fitted.pop("obs_normalizer.count", None)
    return {key: value for key, value in weights.items() if key != MIX} | fitted


def _normalization(weights: Weights, model: MLPModel, width: int) -> tuple[Tensor, Tensor]:
    """Returns what the normaliser takes off each input, and what it then divides by."""
    if _MEAN not in weights:
        return torch.zeros(width), torch.ones(width)
    return weights[_MEAN][0], weights[_STD][0] + model.obs_normalizer.eps


def _nearest(column: Column, others: list[Column]) -> int | None:
    """Returns the place of the same quantity among ``others``, at the nearest age."""
    places = [place for place, other in enumerate(others) if _same_quantity(column, other)]

    def distance(place: int) -> tuple[bool, int]:
        return others[place].term.group != column.term.group, abs(others[place].age - column.age)

    return min(places, key=distance, default=None)


def _same_quantity(a: Column, b: Column) -> bool:
    if a.term.name != b.term.name:
        return False
    if a.term.source and b.term.source and short_name(a.term.source) != short_name(b.term.source):
        return False
    if a.joint is not None and b.joint is not None:
        return a.joint == b.joint
    return a.index == b.index and (a.term.frame_width == b.term.frame_width or "action" in (a.term.reads, b.term.reads))


def _ratio(new: Column, old: Column) -> float:
    """Returns by how much an input has been scaled up. It is 1 if either scale is unknown or zero."""
    return new.scale / old.scale if old.term.source and new.scale and old.scale else 1.0


def critic_inputs(actor: list[Input] | None, groups: list[str], given: list[Input]) -> list[Input]:
    """Estimates the inputs of a critic that did not record them: the actor's where it shared them, else today's."""
    inputs = []
    for group in groups:
        shared = [term for term in actor or () if term.group == group]
        inputs += shared or [term for term in given if term.group == group]
    return inputs
