"""A Gaussian over the action, and a categorical distribution over the hold."""

from typing import Any

import torch
from rsl_rl.modules.distribution import GaussianDistribution
from torch import Tensor, nn

from ..actions.hold_clock import decode_choice, encode_choice


def _with_hold(action: Tensor, choice: Tensor, column: int, choices: int) -> Tensor:
    hold = encode_choice(choice, choices).unsqueeze(-1).to(action.dtype)
    return torch.cat([action[..., :column], hold, action[..., column:]], dim=-1)


class _Mode(nn.Module):
    """The mean action and the likeliest hold."""

    def __init__(self, column: int, choices: int) -> None:
        super().__init__()
        self.column, self.choices = column, choices

    def forward(self, output: Tensor) -> Tensor:
        choice = output[..., -self.choices :].argmax(-1)
        return _with_hold(output[..., : -self.choices], choice, self.column, self.choices)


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
        return _with_hold(super().sample(), passed.sum(-1), self.column, self.choices)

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
        action = torch.cat([outputs[..., : self.column], outputs[..., self.column + 1 :]], dim=-1)
        choice = decode_choice(outputs[..., self.column, None], self.choices)
        return super().log_prob(action) + self._log_p.gather(-1, choice).squeeze(-1)

    def kl_divergence(self, old_params: tuple[Tensor, ...], new_params: tuple[Tensor, ...]) -> Tensor:
        old, new = old_params[2], new_params[2]
        return super().kl_divergence(old_params[:2], new_params[:2]) + (old.exp() * (old - new)).sum(-1)
