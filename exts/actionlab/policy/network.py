"""The network of a policy, made from its spec and its weights alone."""

from typing import Any

import torch
from rsl_rl.models import MLPModel
from rsl_rl.modules import EmpiricalNormalization
from rsl_rl.utils import resolve_class
from tensordict import TensorDict
from torch import Tensor

from ..common.errors import UserError
from .distribution import with_hold
from .holds import VECTORS
from .spec import PolicySpec
from .wake_up import WakeUp

MIX = "obs_normalizer.mix"
OPENED = "distribution.opened"


class MixedNormalization(EmpiricalNormalization):
    """Normalises ``inputs @ mix``."""

    mix: Tensor

    def __init__(self, mix: Tensor) -> None:
        super().__init__(len(mix))
        self.register_buffer("mix", mix)

    def forward(self, x: Tensor) -> Tensor:
        mixed = x @ self.mix if torch.jit.is_scripting() else self._mix_exactly(x)
        return (mixed - self._mean) / (self._std + self.eps)

    @torch.jit.unused
    def update(self, x: Tensor) -> None:
        super().update(self._mix_exactly(x))

    @torch.jit.unused
    def _mix_exactly(self, x: Tensor) -> Tensor:
        """Under mixed precision the product would round the readings while they still have their mean."""
        with torch.autocast(x.device.type, enabled=False):
            return x @ self.mix


def match_normalizer(model: MLPModel, weights: dict[str, Tensor]) -> None:
    """Gives a model the kind of normaliser, with or without a mix, that ``weights`` were trained with."""
    if not model.obs_normalization or (MIX in weights) == isinstance(model.obs_normalizer, MixedNormalization):
        return
    device = next(model.parameters()).device
    if MIX in weights:
        model.obs_normalizer = MixedNormalization(torch.eye(model.obs_dim)).to(device)
    else:
        model.obs_normalizer = EmpiricalNormalization(model.obs_dim).to(device)


def last_layer(weights: dict[str, Tensor]) -> tuple[str, str]:
    """Returns the keys of the output layer's weight and bias."""
    layer = max(int(key.split(".")[1]) for key in weights if key.startswith("mlp."))
    return f"mlp.{layer}.weight", f"mlp.{layer}.bias"


def with_all_vectors(weights: dict[str, Tensor], choices: int) -> dict[str, Tensor]:
    """Migrates an actor of run format 1, which gave one action for all its holds. Its further vectors are zero."""
    if choices == 1 or OPENED in weights:
        return weights
    migrated = weights | {OPENED: torch.tensor(choices)}
    for key in last_layer(weights):
        action, scores = weights[key][:-choices], weights[key][-choices:]
        migrated[key] = torch.cat([action, *[torch.zeros_like(action)] * (VECTORS - 1), scores])
    return migrated


def build_network(spec: PolicySpec, weights: dict[str, Tensor], obs: TensorDict, device: str) -> MLPModel:
    """Returns the trained network, ready to act on observations like ``obs``. The spec must be complete."""
    settings: dict[str, Any] = dict(spec.network)
    outputs = sum(term.width for term in spec.actions or ())
    if spec.hold.column is not None:
        settings["distribution_cfg"] = with_hold(settings["distribution_cfg"], spec.hold.column, spec.hold.lengths)
        outputs += 1
    kind, settings = resolve_class(settings)
    with torch.random.fork_rng(devices=[]):  # the episodes must not depend on how many weights were drawn
        model = kind(obs, {"actor": spec.groups}, "actor", outputs, **settings)
    match_normalizer(model, weights)
    model.wake_up = WakeUp.like(weights)
    try:
        model.load_state_dict(with_all_vectors(weights, len(spec.hold.lengths)))
    except RuntimeError as error:
        raise UserError(f"The weights do not fit the task: {str(error).splitlines()[-1].strip()}") from None
    return model.to(device).eval()
