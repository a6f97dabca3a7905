"""What a recipe knows of its task, built into the networks: mixed inputs and mirror symmetry.

The networks stay plain multi-layer perceptrons, so neither costs anything on a robot.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from rsl_rl.models import MLPModel
from rsl_rl.modules import EmpiricalNormalization
from torch import Tensor, nn

from ..common.errors import UserError, unknown
from ..policy.columns import Column, columns_of
from ..policy.distribution import HoldDistribution
from ..policy.holds import VECTORS
from ..policy.spec import Input

Mirror = dict[str, Any]
"""One entry of ``DecisionPpoCfg.mirrors``."""

_UNCHANGED = {"left_right": [1], "front_back": [1]}
"""A term that declares this is the same in every upright mirror, also in one that names no plane."""


class Flip(NamedTuple):
    """For each entry of a mirror image, where it comes from and with which sign."""

    source: Tensor
    sign: Tensor

    def to(self, device: torch.device) -> Flip:
        return Flip(self.source.to(device), self.sign.to(device))


def mix_matrix(inputs: list[Input], additions: dict[str, dict[str, float]], all_terms: list[str]) -> Tensor:
    """Returns the matrix of ``DecisionPpoCfg.input_mix``.

    Where terms have a history, each frame is mixed with the frames of its own age. Entries that name a term that this
    network does not read are left out.
    """
    columns = columns_of(inputs)

    def places_by_age(key: str) -> dict[int, int]:
        name, _, number = key.partition(".")
        if name not in all_terms:
            raise unknown("observation term in input_mix:", name, all_terms)
        term = next((term for term in inputs if term.name == name and term.width), None)
        if term is None:
            return {}
        if not number.removeprefix("-").isdecimal() or not -term.frame_width <= int(number) < term.frame_width:
            raise UserError(f"input_mix names '{key}', but the columns of '{name}' are 0 to {term.frame_width - 1}.")
        index = int(number) % term.frame_width
        return {c.age: place for place, c in enumerate(columns) if c.term is term and c.index == index}

    matrix = torch.eye(len(columns))
    for target, sources in additions.items():
        for source, factor in sources.items():
            rows, targets = places_by_age(source), places_by_age(target)
            for age in rows.keys() & targets.keys():
                matrix[rows[age], targets[age]] += factor
    return matrix


def pattern_of(term: Input, mirror: Mirror, actions: list[str]) -> list[int]:
    """Returns how one frame of a term mirrors: as the mirror says, or else as the term declares.

    ``actions`` names the action's columns, as a term that reads them or their joints does.
    """
    pattern = mirror.get(term.name) or term.mirrors.get(mirror.get("plane", ""))
    if not pattern and term.mirrors == _UNCHANGED:
        pattern = [1]
    if not pattern and term.reads != "sensor" and term.joints:
        pattern = _pattern_of_joints(term.joints, actions, mirror.get("actions", []))
    if not pattern or term.frame_width % len(pattern):
        raise UserError(
            f"agent.algorithm.mirrors does not say how to mirror the {term.frame_width} columns of '{term.name}'. "
            "Add it, or set agent.algorithm.mirrors=[]."
        )
    return _repeated(pattern, term.frame_width)


def _pattern_of_joints(joints: list[str], actions: list[str], of_actions: list[int]) -> list[int] | None:
    images = dict(zip(actions, _repeated(of_actions, len(actions)), strict=True)) if of_actions else {}
    pattern = []
    for joint in joints:
        if joint not in images or (image := actions[abs(images[joint]) - 1]) not in joints:
            return None
        pattern.append((joints.index(image) + 1) * (1 if images[joint] > 0 else -1))
    return pattern


def _repeated(pattern: list[int], width: int) -> list[int]:
    """Applies a pattern to each of the blocks that make up ``width`` columns."""
    starts = range(0, width, len(pattern))
    return [entry + start if entry > 0 else entry - start for start in starts for entry in pattern]


def _input_flip(inputs: list[Input], mirror: Mirror, actions: list[str]) -> Flip:
    columns = columns_of(inputs)
    places = {(id(column.term), column.age, column.index): place for place, column in enumerate(columns)}
    patterns = {id(term): pattern_of(term, mirror, actions) for term in inputs if term.width}

    def image(column: Column) -> int:
        entry = patterns[id(column.term)][column.index]
        return (places[id(column.term), column.age, abs(entry) - 1] + 1) * (1 if entry > 0 else -1)

    return _flip([image(column) for column in columns])


def _output_flip(mirror: Mirror, actions: int, vectors: int, outputs: int) -> Flip:
    """The outputs after the vectors of ``actions`` columns are values or scores, which a mirror does not change."""
    pattern, width = mirror.get("actions"), actions * vectors
    if actions and (not pattern or actions % len(pattern)):
        raise UserError(f"agent.algorithm.mirrors does not say how to mirror the {actions} columns of 'actions'.")
    return _flip([*(_repeated(pattern, width) if pattern else []), *range(width + 1, outputs + 1)])


def _flip(pattern: list[int]) -> Flip:
    entries = torch.tensor(pattern)
    return Flip(entries.abs() - 1, entries.sign().float())


class Symmetry:
    """Keeps a network exactly symmetric under some mirrors.

    Mirror k swaps the hidden units whose numbers differ in bit k. Averaging a weight with its mirror image then makes
    the whole network commute with the mirror, and Adam keeps it so if the gradients are averaged alike.
    """

    def __init__(self, model: MLPModel, inputs: list[Input], mirrors: list[Mirror], actions: list[str]) -> None:
        """``actions`` names the action's columns. A model without a distribution is a critic, which gives none."""
        self._model = model
        self._ties: list[tuple[Tensor, Flip]] = []
        self._inputs: list[Flip] = []
        layers = [layer for layer in model.mlp if isinstance(layer, nn.Linear)]
        *hidden, last = layers
        device, own_actions = last.weight.device, 0 if model.distribution is None else len(actions)
        vectors = VECTORS if isinstance(model.distribution, HoldDistribution) else 1
        if any(layer.out_features % 2 ** len(mirrors) for layer in hidden):
            raise UserError(f"With {len(mirrors)} mirrors, hidden_dims must be multiples of {2 ** len(mirrors)}.")
        for bit, mirror in enumerate(mirrors):
            of_inputs = _input_flip(inputs, mirror, actions).to(device)
            of_outputs = _output_flip(mirror, own_actions, vectors, last.out_features).to(device)
            units = [torch.arange(layer.out_features, device=device) for layer in hidden]
            of_hidden = [Flip(numbers ^ (1 << bit), torch.ones(len(numbers), device=device)) for numbers in units]
            self._inputs.append(of_inputs)
            for layer, before, after in zip(layers, [of_inputs, *of_hidden], [*of_hidden, of_outputs], strict=True):
                pairs = (after.source[:, None] * layer.in_features + before.source).flatten()
                self._ties += [
                    (layer.weight, Flip(pairs, after.sign.outer(before.sign).flatten())),
                    (layer.bias, after),
                ]
            if model.distribution is not None:
                of_noise = Flip(of_outputs.source[:own_actions], torch.ones(own_actions, device=device))
                self._ties += [(std, of_noise) for std in model.distribution.parameters()]
        with torch.no_grad():
            self.tie_weights()
            for layer in layers:
                layer.weight *= 2 ** (len(mirrors) / 2)  # averaging has shrunk the initial weights

    def tie_gradients(self) -> None:
        self._average(lambda parameter: parameter.grad)

    @torch.no_grad()
    def tie_weights(self) -> None:
        self._average(lambda parameter: parameter)
        normalizer = self._model.obs_normalizer
        if isinstance(normalizer, EmpiricalNormalization):
            mean, variance, std = (normalizer.state_dict()[name][0] for name in ("_mean", "_var", "_std"))
            for source, sign in self._inputs:
                mean.copy_((mean + sign * mean[source]) / 2)
                variance.copy_((variance + variance[source]) / 2)
            std.copy_(variance.sqrt())

    def _average(self, pick: Callable[[Tensor], Tensor | None]) -> None:
        for parameter, (source, sign) in self._ties:
            if (values := pick(parameter)) is not None:
                flat = values.view(-1)
                flat.addcmul_(flat.index_select(0, source), sign).mul_(0.5)
