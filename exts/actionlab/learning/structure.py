"""What a recipe knows of its task, built into the networks: mixed inputs and mirror symmetry.

The networks stay plain multi-layer perceptrons, so neither costs anything on a robot.
"""

from collections.abc import Callable

import torch
from rsl_rl.models import MLPModel
from rsl_rl.modules import EmpiricalNormalization
from torch import Tensor, nn

from ..errors import UserError, unknown

Layout = list[tuple[str, int]]
"""The name and width of each observation term that a network reads, in order."""

_Flip = tuple[Tensor, Tensor]  # where each entry comes from, and its sign


class MixedNormalization(EmpiricalNormalization):
    """Normalises ``inputs @ mix``."""

    mix: Tensor

    def __init__(self, mix: Tensor) -> None:
        super().__init__(len(mix))
        self.register_buffer("mix", mix)

    def forward(self, x: Tensor) -> Tensor:
        return (x @ self.mix - self._mean) / (self._std + self.eps)

    @torch.jit.unused
    def update(self, x: Tensor) -> None:
        super().update(x @ self.mix)


def mix_matrix(layout: Layout, additions: dict[str, dict[str, float]], all_terms: list[str]) -> Tensor:
    """The matrix of ``DecisionPpoCfg.input_mix``. Entries that name a term this network does not read are left out."""
    columns = [(name, index) for name, width in layout for index in range(width)]

    def find(key: str) -> int | None:
        name, _, index = key.partition(".")
        if name not in all_terms:
            raise unknown("observation term in input_mix:", name, all_terms)
        own = [column for column, (term, _) in enumerate(columns) if term == name]
        return own[int(index)] if own else None

    matrix = torch.eye(len(columns))
    for target, sources in additions.items():
        for source, factor in sources.items():
            row, column = find(source), find(target)
            if row is not None and column is not None:
                matrix[row, column] += factor
    return matrix


def _flip(layout: Layout, mirror: dict[str, list[int]]) -> _Flip:
    signed: list[int] = []
    for name, width in layout:
        pattern = mirror.get(name, [])
        if width and (not pattern or width % len(pattern)):
            raise UserError(
                f"agent.algorithm.mirrors does not say how to mirror the {width} columns of '{name}'. "
                "Add it, or set agent.algorithm.mirrors=[]."
            )
        for _ in range(width and width // len(pattern)):  # a term with history repeats its pattern
            start = len(signed)
            signed += [source + start if source > 0 else source - start for source in pattern]
    entries = torch.tensor(signed)
    return entries.abs() - 1, entries.sign().float()


class Symmetry:
    """Keeps a network exactly symmetric under some mirrors.

    Mirror k swaps the hidden units whose numbers differ in bit k. Averaging a weight with its mirror image then makes
    the whole network commute with the mirror, and Adam keeps it so if the gradients are averaged alike.
    """

    def __init__(self, model: MLPModel, layout: Layout, mirrors: list[dict[str, list[int]]], actions: int) -> None:
        """``actions`` is how many of the outputs mirror as actions; the others do not change."""
        self._model = model
        self._ties: list[tuple[Tensor, _Flip]] = []
        self._inputs: list[_Flip] = []
        layers = [layer for layer in model.mlp if isinstance(layer, nn.Linear)]
        device = layers[0].weight.device
        if any(layer.out_features % 2 ** len(mirrors) for layer in layers[:-1]):
            raise UserError(f"With {len(mirrors)} mirrors, hidden_dims must be multiples of {2 ** len(mirrors)}.")
        for bit, mirror in enumerate(mirrors):
            outputs = [("actions", actions), ("", layers[-1].out_features - actions)]
            flips = [
                _flip(layout, mirror),
                *((torch.arange(n.out_features) ^ (1 << bit), torch.ones(n.out_features)) for n in layers[:-1]),
                _flip(outputs, mirror | {"": [1]}),
            ]
            flips = [(source.to(device), sign.to(device)) for source, sign in flips]
            self._inputs.append(flips[0])
            for layer, (source_in, sign_in), (source, sign) in zip(layers, flips, flips[1:], strict=False):
                pairs = (source[:, None] * layer.in_features + source_in).flatten()
                self._ties += [(layer.weight, (pairs, sign.outer(sign_in).flatten())), (layer.bias, (source, sign))]
            for std in model.distribution.parameters() if model.distribution is not None else ():
                self._ties.append((std, (flips[-1][0][:actions], torch.ones(actions, device=device))))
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
