"""An actor's output where it chooses its hold: a score for each length, and a Gaussian action that depends on it."""

from collections.abc import Callable
from typing import Any

import torch
from rsl_rl.modules.distribution import GaussianDistribution
from torch import Tensor, nn
from torch.distributions import Normal

from ..common.errors import UserError
from .holds import VECTORS, action_weights, decode_choice, encode_choice, with_column, without_column

CLOSED = -1e6
"""What is added to the score of a hold that training has not reached."""

_OWN_SETTINGS = ("column", "lengths", "hold_noise")


def _mean_action(output: Tensor, weights: Tensor, choice: Tensor) -> Tensor:
    holds, vectors = weights.shape
    return (weights[choice].unsqueeze(-1) * output[..., :-holds].unflatten(-1, (vectors, -1))).sum(-2)


class _Mode(nn.Module):
    """The best hold and the mean action for it, in a form that TorchScript and ONNX take."""

    weights: Tensor
    offsets: Tensor

    def __init__(self, column: int, weights: Tensor, offsets: Tensor) -> None:
        super().__init__()
        self.column, self.choices = column, len(weights)
        self.register_buffer("weights", weights.clone())
        self.register_buffer("offsets", offsets.clone())

    def forward(self, output: Tensor) -> Tensor:
        choice = (output[..., -self.choices :] + self.offsets).argmax(-1)
        return with_column(_mean_action(output, self.weights, choice), self.column, encode_choice(choice, self.choices))


class HoldDistribution(GaussianDistribution):
    """The network gives the vectors of :func:`action_weights`, and then a score for each hold.

    The probabilities, the entropy and the KL divergence are those of the action, given its hold. The scores are not
    trained by the policy gradient. Samples have the hold in ``column``.

    Args:
        output_dim: The width of the whole action.
        column: The hold's place in it.
        lengths: The shortest and the longest hold.
        hold_noise: The noise falls with this power of the hold's length.
        gaussian: The settings of rsl_rl's distribution.
    """

    weights: Tensor
    noise: Tensor
    opened: Tensor
    """How many of the holds, from the shortest on, training has reached."""

    def __init__(
        self, output_dim: int, column: int, lengths: list[int], hold_noise: float = 0.0, **gaussian: Any
    ) -> None:
        super().__init__(output_dim - 1, **gaussian)
        shortest, longest = lengths
        self.lengths = range(shortest, longest + 1)
        self.column, self.choices = column, len(self.lengths)
        self.register_buffer("weights", action_weights(self.lengths), persistent=False)
        self.register_buffer("noise", (shortest / torch.tensor(self.lengths)) ** hold_noise, persistent=False)
        self.register_buffer("opened", torch.tensor(self.choices))
        self.pull: Callable[[], Tensor] | None = None
        """Returns what a budget adds to each environment's scores."""
        self.output = torch.empty(0)
        """The network's, in the latest :meth:`update`."""

    @property
    def input_dim(self) -> int:
        return VECTORS * self.output_dim + self.choices

    @property
    def closed(self) -> Tensor:
        """What to add to the scores so that no hold is taken that training has not reached."""
        return CLOSED * (torch.arange(self.choices, device=self.opened.device) >= self.opened)

    def scores(self, output: Tensor) -> Tensor:
        return output[..., -self.choices :].float() + self.closed

    def best_choice(self, output: Tensor) -> Tensor:
        """Returns the hold that a deployed policy takes, counted from the shortest."""
        scores = self.scores(output)
        return (scores if self.pull is None else scores + self.pull().to(scores.device)).argmax(-1)

    def mean_action(self, output: Tensor, choice: Tensor) -> Tensor:
        """Returns the action for a hold, without the hold's column."""
        return _mean_action(output, self.weights, choice)

    def with_choice(self, action: Tensor, choice: Tensor) -> Tensor:
        """Returns the whole action."""
        return with_column(action, self.column, encode_choice(choice, self.choices))

    def update(self, mlp_output: Tensor) -> None:
        self.output = mlp_output

    def sample(self) -> Tensor:
        return self.sample_for(self.scores(self.output).argmax(-1))

    def sample_for(self, choice: Tensor) -> Tensor:
        """Returns a whole action with the given hold."""
        self._condition_on(choice)
        return self.with_choice(super().sample(), choice)

    def log_prob(self, outputs: Tensor) -> Tensor:
        self._condition_on(decode_choice(outputs[..., self.column], self.choices))
        return super().log_prob(without_column(outputs, self.column))

    def deterministic_output(self, mlp_output: Tensor) -> Tensor:
        choice = self.best_choice(mlp_output)
        return self.with_choice(self.mean_action(mlp_output, choice), choice)

    def as_deterministic_output_module(self) -> nn.Module:
        """The bare network keeps no account of its decisions, so the pull of a budget stays as it is now."""
        offsets = self.closed if self.pull is None else self.closed + self.pull()[0].to(self.opened.device)
        return _Mode(self.column, self.weights, offsets)

    def init_mlp_weights(self, mlp: nn.Module) -> None:
        """At first all holds have the same action and the same score."""
        *_, last = mlp.children()
        for parameter in last.parameters():
            nn.init.zeros_(parameter[self.output_dim :])

    def _condition_on(self, choice: Tensor) -> None:
        super().update(self.mean_action(self.output, choice))
        self._distribution = Normal(self.mean, self.std * self.noise[choice].unsqueeze(-1))


def with_hold(distribution_cfg: dict[str, Any], column: int, lengths: range) -> dict[str, Any]:
    """Returns the settings of an actor's distribution, extended to choose among holds of several lengths."""
    name, own_name = distribution_cfg["class_name"], f"{__name__}:{HoldDistribution.__name__}"
    if name not in ("GaussianDistribution", own_name):
        raise UserError(f"A hold needs the actor's GaussianDistribution, not {name}.")
    return distribution_cfg | {"class_name": own_name, "column": column, "lengths": [lengths[0], lengths[-1]]}


def without_hold(distribution_cfg: dict[str, Any]) -> dict[str, Any]:
    """Undoes :func:`with_hold`."""
    if "lengths" not in distribution_cfg:
        return distribution_cfg
    plain = {key: value for key, value in distribution_cfg.items() if key not in _OWN_SETTINGS}
    return plain | {"class_name": "GaussianDistribution"}
