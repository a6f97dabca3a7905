"""Fitting trained weights to a run with other holds or other inputs.

Each function returns the very dictionary it was given if there is nothing to change.
"""

from __future__ import annotations

import torch
from rsl_rl.models import MLPModel
from torch import Tensor

from ..policy.columns import Column, columns_of
from ..policy.compare import input_differences, short_name
from ..policy.holds import VECTORS, action_weights
from ..policy.network import MIX, OPENED, last_layer
from ..policy.spec import Input
from .hold_values import with_rows

Weights = dict[str, Tensor]

_PER_UNTRIED_STEP = 1.0
"""What a new hold's score loses for each step that it is from the nearest trained one."""
_WEIGHT, _BIAS = "mlp.0.weight", "mlp.0.bias"
_MEAN, _VARIANCE, _STD = "obs_normalizer._mean", "obs_normalizer._var", "obs_normalizer._std"


def with_holds(weights: Weights, trained: range, holds: range) -> Weights:
    """The actor keeps its action for each hold that it has had. A new hold starts like the nearest, but less likely."""
    if trained == holds:
        return weights
    reached = trained[: int(weights.get(OPENED, 1))]
    lengths = torch.tensor(holds)
    nearest = lengths.clamp(reached[0], reached[-1])
    fitted = {key: value for key, value in weights.items() if key != OPENED}
    weight_key, bias_key = last_layer(weights)
    for key in (weight_key, bias_key):
        layer, scores = weights[key], weights[key].new_zeros(1, *weights[key].shape[1:])
        if len(trained) > 1:
            layer, scores = layer[: -len(trained)], layer[-len(trained) :]
        mixing = _vector_mixing(trained, holds, nearest)
        vectors = torch.tensordot(mixing, layer.unflatten(0, (mixing.shape[1], -1)), dims=1).flatten(0, 1)
        fitted[key] = torch.cat([vectors, scores[nearest - trained[0]]]) if len(holds) > 1 else vectors
    if len(holds) > 1:
        fitted[bias_key][-len(holds) :] -= _PER_UNTRIED_STEP * (lengths - nearest).abs()
        fitted[OPENED] = (lengths <= reached[-1]).sum().clamp(min=1)
    return fitted


def _vector_mixing(trained: range, holds: range, nearest: Tensor) -> Tensor:
    """Returns the matrix that makes an actor's new vectors from its old ones. A fixed hold has one vector."""
    if len(trained) == 1:
        return torch.ones(1, 1) if len(holds) == 1 else torch.eye(VECTORS, 1)
    if len(holds) == 1:
        return action_weights(trained)[nearest - trained[0]]
    steps = range(1, VECTORS + 1)  # the weights are made of 1, n and 1/n, so any three lengths settle them
    return torch.linalg.solve(action_weights(holds, steps), action_weights(trained, steps))


def with_offsets(weights: Weights, same_holds: bool, model: MLPModel) -> Weights:
    """A critic keeps its value of the state. What it knew of each hold is lost if the holds have changed."""
    weight_key, bias_key = last_layer(weights)
    rows = model.mlp[-1].out_features
    if len(weights[bias_key]) == rows and (same_holds or rows == 1):
        return weights
    return weights | {key: with_rows(weights[key], rows) for key in (weight_key, bias_key)}


def with_wake_up(weights: Weights, same_inputs: bool, model: MLPModel) -> Weights:
    """The check is kept where it fits. Otherwise the model's empty one is fitted after the first rollout."""
    trained, fresh = (
        {key: value for key, value in source.items() if key.startswith("wake_up.")}
        for source in (weights, model.state_dict())
    )
    same_shape = trained.keys() == fresh.keys() and all(trained[key].shape == fresh[key].shape for key in fresh)
    if same_shape and (same_inputs or not fresh):
        return weights
    return {key: value for key, value in weights.items() if key not in trained} | fresh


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
