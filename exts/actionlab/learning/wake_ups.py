"""Fitting the wake-up check to what the policy meets in training."""

from __future__ import annotations

from collections import deque

import torch
from rsl_rl.models import MLPModel
from torch import Tensor, nn

from ..actions.hold import Change, Hold
from ..common.errors import UserError
from ..policy.columns import columns_of
from ..policy.compare import short_name
from ..policy.spec import Input
from ..policy.wake_up import WakeUp
from .ranks import mean_over_ranks
from .regression import has_enough_rows, ridge_regression

SHARE_OF_A_DECISION = 0.03
"""The most arithmetic that one check may take."""

_ENVS, _STEPS = 512, 64
"""How much of the latest training the fit reads."""
_USUAL, _MARGIN = 0.99, 2.0
"""An input wakes the policy when its error is twice what it stays below on 99% of the steps."""
_USUAL_FOR_COMMANDS = 0.8
"""Most commands only jump, so this share of the steps sees no change. One that always moves gets room for that."""
_LEAST_LIMIT = 0.05
"""In standard deviations of the input."""
_RIDGE = 1e-4


class WakeUpFit:
    """Gives an actor a check that is as large as its arithmetic allows, and collects the steps to fit it to."""

    def __init__(self, actor: MLPModel, inputs: list[Input], hold: Hold, is_multi_gpu: bool) -> None:
        columns, device = columns_of(inputs), next(actor.parameters()).device
        commands, sensors = [], []
        for place, column in enumerate(columns):
            if column.age == 0 and short_name(column.term.source or "") == "generated_commands":
                commands.append(place)
            elif column.age == 0 and column.term.reads in ("sensor", "joint_position", "joint_velocity"):
                sensors.append(place)
        sources = len(columns) + actor.distribution.output_dim
        decision = sum(layer.weight.numel() for layer in actor.mlp if isinstance(layer, nn.Linear))
        watched = len(sensors)
        while watched and WakeUp.arithmetic(watched, sources, len(commands)) > SHARE_OF_A_DECISION * decision:
            watched -= 1
        if sensors and not watched:
            raise UserError(
                f"The actor is so small that a wake-up would take over {SHARE_OF_A_DECISION:.0%} of a decision's "
                "arithmetic. Widen agent.actor.hidden_dims, or set env.actions.hold.wake_ups=False."
            )
        self._check = actor.wake_up = WakeUp(watched, sources, len(commands)).to(device)
        self._commands, self._sensors = (torch.tensor(places, device=device).long() for places in (commands, sensors))
        self._changes: deque[Change] = deque(maxlen=_STEPS)
        self._is_multi_gpu = is_multi_gpu
        hold.on_change = self._add

    def _add(self, change: Change) -> None:
        self._changes.append(Change(*(part[:_ENVS].to(self._sensors.device, copy=True) for part in change)))

    @torch.no_grad()
    def fit(self) -> None:
        """Fits the check to the latest steps. It watches the inputs that most often stray far beyond their limits."""
        check, steps = self._check, Change(*map(torch.cat, zip(*self._changes, strict=True)))
        going_on = ~steps.done
        sources, now = torch.cat([steps.before, steps.action], dim=1)[going_on], steps.now[going_on]
        if not has_enough_rows(sources, self._is_multi_gpu):
            return
        least = (_LEAST_LIMIT * self._mean_over_ranks(now.std(0))).clamp(min=1e-4)
        weight, bias = ridge_regression(sources, now[:, self._sensors], _RIDGE, self._is_multi_gpu)
        errors = (now[:, self._sensors] - nn.functional.linear(sources, weight, bias)).abs()
        limit = self._limit(errors, _USUAL).maximum(least[self._sensors])
        excess = self._mean_over_ranks((errors / limit - 0.5).clamp(0, 3).square().mean(0))
        best = excess.topk(len(check.watched)).indices.sort().values
        moves = (now - steps.before[going_on])[:, self._commands].abs()
        fitted = {
            "watched": self._sensors[best],
            "weight": weight[best],
            "bias": bias[best],
            "limit": limit[best],
            "commands": self._commands,
            "command_limit": self._limit(moves, _USUAL_FOR_COMMANDS).maximum(least[self._commands]),
        }
        check.load_state_dict(fitted)

    def _limit(self, errors: Tensor, usual: float) -> Tensor:
        rare = max(round((1 - usual) * len(errors)), 1)
        return _MARGIN * self._mean_over_ranks(errors.T.topk(rare, sorted=False).values.amin(1))

    def _mean_over_ranks(self, values: Tensor) -> Tensor:
        return mean_over_ranks(values, self._is_multi_gpu)
