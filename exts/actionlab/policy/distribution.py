"""A Gaussian over the action, and a categorical distribution over the hold."""

from typing import Any

import torch
from rsl_rl.modules.distribution import GaussianDistribution
from torch import Tensor, nn

from ..common.errors import UserError
from .holds import decode_choice, encode_choice, with_column, without_column


class _Mode(nn.Module):
    """The mean action and the likeliest hold."""

    def __init__(self, column: int, choices: int) -> None:
        super().__init__()
        self.column, self.choices = column, choices

    def forward(self, output: Tensor) -> Tensor:
        choice = output[..., -self.choices :].argmax(-1)
        return with_column(output[..., : -self.choices], self.column, encode_choice(choice, self.choices))


class HoldDistribution(GaussianDistribution):
    """The network gives the action's mean, then one logit per hold. Samples have the hold in ``column``."""

    def __init__(self, output_dim: int, column: int, choices: int, hold_entropy: float = 1.0, **gaussian: Any) -> None:
        super().__init__(output_dim - 1, **gaussian)
        self.column, self.choices, self.hold_entropy = column, choices, hold_entropy
        self._mode = _Mode(column, choices)
        self._log_p = torch.empty(0)

    @property
    def input_dim(self) -> int:
        return self.output_dim + self.choices

    def update(self, mlp_output: Tensor) -> None:
        super().update(mlp_output[..., : self.output_dim])
        self._log_p = mlp_output[..., self.output_dim :].float().log_softmax(-1)

    def sample(self) -> Tensor:
        with torch.no_grad():
            passed = self._log_p.exp().cumsum(-1)[..., :-1] < torch.rand_like(self._log_p[..., :1])
        return with_column(super().sample(), self.column, encode_choice(passed.sum(-1), self.choices))

    def deterministic_output(self, mlp_output: Tensor) -> Tensor:
        return self._mode(mlp_output)

    def as_deterministic_output_module(self) -> nn.Module:
        return _Mode(self.column, self.choices)

    @property
    def entropy(self) -> Tensor:
        return super().entropy - self.hold_entropy * (self._log_p.exp() * self._log_p).sum(-1)

    @property
    def params(self) -> tuple[Tensor, ...]:
        return *super().params, self._log_p

    def log_prob(self, outputs: Tensor) -> Tensor:
        action = without_column(outputs, self.column)
        choice = decode_choice(outputs[..., self.column, None], self.choices)
        return super().log_prob(action) + self._log_p.gather(-1, choice).squeeze(-1)

    def kl_divergence(self, old_params: tuple[Tensor, ...], new_params: tuple[Tensor, ...]) -> Tensor:
        *old_gaussian, old_log_p = old_params
        *new_gaussian, new_log_p = new_params
        of_hold = (old_log_p.exp() * (old_log_p - new_log_p)).sum(-1)
        return super().kl_divergence(tuple(old_gaussian), tuple(new_gaussian)) + of_hold


def with_hold(distribution_cfg: dict[str, Any], column: int, choices: int) -> dict[str, Any]:
    """Returns the settings of an actor's distribution, extended to choose among ``choices`` holds."""
    if choices == 1:
        return distribution_cfg
    name, own_name = distribution_cfg["class_name"], f"{__name__}:{HoldDistribution.__name__}"
    if name not in ("GaussianDistribution", own_name):
        raise UserError(f"A hold needs the actor's GaussianDistribution, not {name}.")
    return distribution_cfg | {"class_name": own_name, "column": column, "choices": choices}


def without_hold(distribution_cfg: dict[str, Any]) -> dict[str, Any]:
    """Undoes :func:`with_hold`."""
    if "choices" not in distribution_cfg:
        return distribution_cfg
    plain = {key: value for key, value in distribution_cfg.items() if key not in ("column", "choices", "hold_entropy")}
    return plain | {"class_name": "GaussianDistribution"}
