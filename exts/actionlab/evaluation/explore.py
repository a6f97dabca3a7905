"""What an untrained policy does in each action space (Eßer, Fig. 5.4)."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from ..configs import watch
from ..errors import UserError
from ..overrides import resolve
from ..pages import Page, page_style
from ..session import build_learner, open_env, quiet
from .evaluate import generalized_terms

_ROBOTS, _SECONDS, _SHOWN_JOINTS = 64, 4.0, 3
_QUANTITIES = ("position from default", "velocity", "torque")


@dataclass
class Rollout:
    joint_names: list[str]
    coefficients: list[float]
    """Of the first joint."""
    values: Tensor
    """[quantities, steps, robots, joints]."""
    dt: float
    falls_per_minute: float


def random_rollout(task: str, space: str, args: list[str]) -> Rollout:
    """Runs the policy with which the task's training would begin, exploration noise included."""
    with quiet():
        cfg, agent_cfg = resolve(task, [f"presets={space}", *args])
    cfg.scene.num_envs, cfg.seed = _ROBOTS, 0
    steps: list[Tensor] = []

    def record(env: object) -> None:
        steps.append(torch.cat([torch.stack([t.q, t.qd, t.torque]) for t in generalized_terms(env)], dim=2).cpu())

    watch(cfg, "explore", record)
    with open_env(cfg, agent_cfg.clip_actions) as env, torch.no_grad():
        base, falls = env.unwrapped, 0
        if not (terms := generalized_terms(base)):
            raise UserError(f"{task} has no generalized action term.")
        policy = build_learner(env, agent_cfg).get_policy()
        for _ in range(round(_SECONDS / base.step_dt)):
            env.step(policy(env.get_observations(), stochastic_output=True))
            falls += int(base.reset_terminated.sum())
        names = [name for term in terms for name in term.joint_names]
        rate = 60 * falls / (_ROBOTS * _SECONDS)
        return Rollout(names, terms[0].nominal[:, 0].tolist(), torch.stack(steps, dim=1), base.step_dt, rate)


@page_style()
def explore(task: str, spaces: list[str], args: list[str]) -> str:
    """A page with the spaces side by side."""
    rollouts = {space: random_rollout(task, space, args) for space in spaces}
    page = Page(f"Random policies on {task}")
    page.text(
        f"{_ROBOTS} robots for {_SECONDS:g} s each, under the untrained policy with its exploration noise. SI units."
    )
    rows = [
        [
            space,
            *(f"{c + 0:g}" for c in r.coefficients),
            *(f"{v.std():.3g}" for v in r.values),
            f"{r.falls_per_minute:.0f}",
        ]
        for space, r in rollouts.items()
    ]
    page.table(["space", "c1", "c2", "c3", "c4", *(f"spread of {q}" for q in _QUANTITIES), "falls per minute"], rows)
    series = page.plots("The first robot. Jumps are resets.", 3, len(rollouts), height=1.7, sharex=True, sharey="row")
    histograms = page.plots("All robots and joints.", 3, len(rollouts), height=1.7, sharex="row", sharey="row")
    for column, (space, rollout) in enumerate(rollouts.items()):
        time = torch.arange(rollout.values.shape[1]) * rollout.dt
        for row, (quantity, values) in enumerate(zip(_QUANTITIES, rollout.values, strict=True)):
            series[row, column].plot(time, values[:, 0, :_SHOWN_JOINTS], linewidth=0.7)
            series[row, 0].set_ylabel(quantity)
            histograms[row, column].hist(values.flatten().nan_to_num(), bins=60, density=True, log=True)
            histograms[row, column].set_xlabel(quantity)
            histograms[row, column].yaxis.set_major_formatter("{x:g}")
        series[0, column].set_title(space)
        series[-1, column].set_xlabel("time [s]")
        histograms[0, column].set_title(space)
    series[0, 0].legend(next(iter(rollouts.values())).joint_names[:_SHOWN_JOINTS], fontsize=7)
    return page.html()
