"""PPO over decisions. The update is rsl_rl's; this class decides what a transition is."""

from __future__ import annotations

import math
import os
from typing import Any

import torch
from rsl_rl.algorithms import PPO
from rsl_rl.env import VecEnv
from tensordict import TensorDict
from torch import Tensor

from ..env import TaskEnv, task_env_in
from ..errors import UserError
from . import setup
from .checkpoints import Checkpoints
from .imitation import explore_like
from .rate import DualAscent, mean_choice, tilt_to
from .returns import HoldReturn, decision_advantages
from .storage import DecisionStorage
from .surprises import Surprises

_LEAST_STD_IN_BFLOAT16 = 0.08
"""Below this noise, rounding alone uses up the KL target, and the adaptive learning rate falls to its floor."""


class DecisionPPO(PPO):
    """One transition per hold, with reward Σ γ^k·r_k - c and discount γ^n.

    Without a hold it is rsl_rl's PPO, except that a time-out is bootstrapped from the state it ended in.
    """

    storage: Any
    desired_kl: float
    learning_rate: float
    entropy_coef: float
    use_mixed_precision: bool

    @staticmethod
    def construct_algorithm(obs: TensorDict, env: VecEnv, cfg: dict, device: str) -> DecisionPPO:
        os.environ["TORCH_FORCE_WEIGHTS_ONLY_LOAD"] = "1"  # the runner would unpickle anything
        task = task_env_in(env)
        with setup.plain_errors(task):
            options = setup.fit_to_task(cfg, task)
            learner = PPO.construct_algorithm(obs, env, cfg, device)
            assert isinstance(learner, DecisionPPO)
            learner._bind(task, obs, cfg, options)
            if options["explore_like"] is not None and task.folder is not None:
                explore_like(env, learner, options["explore_like"])
        return learner

    def _bind(self, task: TaskEnv, obs: TensorDict, cfg: dict, options: dict[str, Any]) -> None:
        self.task, self.hold = task, task.hold
        self.iteration, self.schedule_length = 0, cfg["max_iterations"]
        self.layouts = {name: setup.layout_of(task, cfg["obs_groups"][name]) for name in ("actor", "critic")}
        self.symmetries = setup.add_structure(self, options)
        self.optimizer.register_step_pre_hook(lambda *_: self._tie_gradients())
        for group in self.optimizer.param_groups:
            group["foreach"] = True
        self._options, self._initial = options, (self.desired_kl, self.learning_rate, self.entropy_coef)
        self._initial_std = cfg["actor"]["distribution_cfg"].get("init_std")

        envs, actions = self.storage.num_envs, self.storage.actions_shape[0]
        self.rollout = self.storage = DecisionStorage(envs, cfg["num_steps_per_env"], obs, actions, self.device)
        self._sum = HoldReturn(envs, self.gamma, self.device)
        self._decision: list[Tensor] = []  # each environment's latest action, its log-probability and distribution
        self._decision_obs = obs.to(self.device).clone()
        self._everyone = torch.ones(envs, dtype=torch.bool, device=self.device)
        self._surprises = Surprises(task.unwrapped) if options["skip_surprises"] else None
        self._surprised = ~self._everyone
        self._no_value = torch.zeros(envs, 1, device=self.device)
        self._returns = torch.zeros(3, envs, device=self.device)  # running: plain, penalised; finished episodes
        self._finished = torch.zeros(3, device=self.device)
        self._log: dict[str, Any] = {}
        target = self.hold and self.hold.cfg.target_hz
        self.dual = DualAscent(target, self.hold.switch_cost) if self.hold and target else None
        self.checkpoints = Checkpoints(self, cfg)
        task.learner_handles_holds = True

    def act(self, obs: TensorDict) -> Tensor:
        if self.hold is None or not self._decision:
            self._decision_obs, self._decision = obs.clone(recurse=self.hold is not None), self._decide(obs)
            return self._decision[0]
        due = self.hold.clock.due.to(self.device)
        rows = self._rows(due)
        seen = obs[rows]
        kept = (*self._decision, *self._decision_obs.values())
        for old, new in zip(kept, (*self._decide(seen), *seen.values()), strict=True):
            if isinstance(rows, slice):
                new = torch.where(due.view(-1, *[1] * (new.ndim - 1)), new, old)
            old[rows] = new
        return self._decision[0]

    def process_env_step(self, obs: TensorDict, rewards: Tensor, dones: Tensor, extras: dict[str, Any]) -> None:
        done = dones.bool()
        ends, penalized = self._everyone, rewards
        if self.hold is not None:
            ends, penalized = self.hold.clock.due.to(self.device), rewards - self.hold.cost.to(self.device)
        reward, discount = self._sum.add(penalized * self._options["reward_scale"], ends)
        if "time_outs" in extras and "final_obs" in extras:
            timed_out = extras["time_outs"].to(self.device)
            rows = self._rows(timed_out)
            if len(reward[rows]):
                final = {group: extras["final_obs"][group].to(self.device)[rows] for group in self.critic.obs_groups}
                reward[rows] += torch.where(timed_out[rows], discount[rows] * self.critic(final)[:, 0], 0.0)

        step = self.transition
        step.actions, step.actions_log_prob, *params = self._decision
        step.observations, step.distribution_params = self._decision_obs, tuple(params)
        step.rewards, step.dones, step.values = reward, done, self._no_value
        if self._surprises is not None:
            self._surprised |= self._surprises.since_last_call().to(self.device) & ~done
        self.rollout.add_hold(step, discount.masked_fill(done, 0.0), ends, self._surprised)
        self._surprised &= ~ends

        self._returns += torch.stack([rewards, penalized, done.float()])
        self._finished += (self._returns * done).sum(1)
        self._returns.masked_fill_(done, 0.0)
        self._log = extras.setdefault("log", {})

    def compute_returns(self, obs: TensorDict) -> None:
        rollout = self.rollout
        self._require_finite()
        self.storage, slots = rollout.packed()
        values = self.critic(self.storage.observations[0])[:, 0]
        next_value = self.critic(obs)[:, 0]
        if self.hold is not None:
            next_value = torch.where(rollout.ends[-1], next_value, self.critic(self._decision_obs)[:, 0])
        dense = torch.zeros_like(rollout.discounts)
        dense.view(-1)[slots] = values
        estimates = decision_advantages(
            rollout.rewards[..., 0], rollout.discounts, dense, rollout.ends, next_value, self.lam, rollout.skipped
        )
        advantages = estimates.view(-1)[slots]
        self.storage.values, self.storage.returns = values.view(1, -1, 1), (values + advantages).view(1, -1, 1)
        if not self.normalize_advantage_per_mini_batch:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        self.storage.advantages = advantages.view(1, -1, 1)
        self._report()

    def update(self) -> dict[str, float]:
        if self.use_mixed_precision and self.actor.output_std.min() < _LEAST_STD_IN_BFLOAT16:
            self.use_mixed_precision = False
        losses = super().update()
        self.rollout.clear()
        for symmetry in self.symmetries:
            symmetry.tie_weights()
        self._keep_rate()
        if not self.is_finite():
            raise SystemExit(
                f"Error: the update made a weight non-finite (losses: {losses}). Check the reward's scale."
            )
        self.iteration += 1
        self._anneal(self.iteration / self.schedule_length)
        return losses

    def save(self) -> dict:
        return self.checkpoints.extend(super().save())

    def load(self, loaded_dict: dict, load_cfg: dict | None, strict: bool) -> bool:
        with setup.plain_errors(self.task):
            resumed = super().load(*self.checkpoints.restore(loaded_dict, load_cfg), strict)
        if self.iteration:
            self._anneal(self.iteration / self.schedule_length)
        return resumed

    def is_finite(self) -> bool:
        return all(bool(p.isfinite().all()) for group in self.optimizer.param_groups for p in group["params"])

    def _decide(self, obs: TensorDict) -> list[Tensor]:
        action = self.actor(obs, stochastic_output=True)
        parts = (action, self.actor.get_output_log_prob(action), *self.actor.output_distribution_params)
        return [part.detach().contiguous() for part in parts]

    def _rows(self, mask: Tensor) -> Tensor | slice:
        """The rows to run a network on. On CUDA it is all of them, because finding some would wait for the device."""
        return slice(None) if mask.is_cuda else mask.nonzero().flatten()

    def _tie_gradients(self) -> None:
        for symmetry in self.symmetries:
            symmetry.tie_gradients()

    @torch.no_grad()
    def _keep_rate(self) -> None:
        if self.hold is None or self.dual is None:
            return
        shortest, step_dt, choices = self.hold.cfg.min_steps, self.task.unwrapped.step_dt, self.hold.choices
        scores = self.actor.mlp(self.actor.get_latent(self.storage.observations[0]))[:, -choices:]
        found = torch.cat([mean_choice(scores)[None], tilt_to(scores, 1 / (self.dual.target_hz * step_dt) - shortest)])
        if self.is_multi_gpu:
            torch.distributed.all_reduce(found)
            found /= self.gpu_world_size
        self.hold.switch_cost = self.dual.update(1 / (step_dt * (shortest + float(found[0]))))
        self.actor.mlp[-1].bias[-choices:] += found[1:]

    def _anneal(self, progress: float) -> None:
        progress = min(progress, 1.0)
        kl, rate, entropy = self._initial
        final_kl, final_rate, final_std = (self._options[f"final_{name}"] for name in ("kl", "learning_rate", "std"))
        if final_kl is not None and self.schedule == "adaptive":
            self.desired_kl, self.entropy_coef = kl * (final_kl / kl) ** progress, entropy * (1 - progress)
        if final_rate is not None and self.schedule == "fixed":
            self.learning_rate, self.entropy_coef = rate + (final_rate - rate) * progress, entropy * (1 - progress)
            self.optimizer.param_groups[0]["lr"] = self.learning_rate
        if final_std is not None:
            cap = self._initial_std * (final_std / self._initial_std) ** progress
            for name, std in self.actor.distribution.named_parameters():
                std.data.clamp_(max=math.log(cap) if name.startswith("log") else cap)

    def _require_finite(self) -> None:
        for group, values in self.rollout.observations.items():
            if not values.sum().isfinite():
                column = int((~values.isfinite()).flatten(0, 1).any(0).int().argmax())
                terms = [name for name, width in setup.layout_of(self.task, [group]) for _ in range(width)]
                raise UserError(f"The observation '{group}/{terms[column]}' is not finite. No update was made from it.")
        if not self.rollout.rewards.sum().isfinite():
            raise UserError("A reward is not finite: see Episode_Reward in the log. No update was made from it.")

    def _report(self) -> None:
        """Adds this rollout's figures to the log."""
        plain, penalized, episodes = self._finished.tolist()
        self._finished.zero_()
        if episodes:
            self._log |= {"Decisions/return": plain / episodes, "Decisions/penalized_return": penalized / episodes}
        actions = self.rollout.actions if self.hold is None else self.hold.without_column(self.rollout.actions)
        limit = self.task.action_limits.min().to(self.device)
        self._log["Decisions/action_change"] = actions.clamp(-limit, limit).diff(dim=0).norm(dim=-1).mean()
        self._log["Simulation/divergences"] = float(self.task.divergences)
        step_dt = self.task.unwrapped.step_dt
        self._log["Decisions/control_hz"] = self.storage.num_envs / (self.rollout.ends.numel() * step_dt)
        if self.hold is None or self.hold.choices == 1:
            return
        counts = self.storage.distribution_params[2][0].argmax(1).bincount(minlength=self.hold.choices).float()
        if self.is_multi_gpu:
            torch.distributed.all_reduce(counts)
        shares = {
            self.hold.cfg.min_steps + choice: share for choice, share in enumerate((counts / counts.sum()).tolist())
        }
        self._log |= {f"Holds/{steps}": share for steps, share in shares.items()}
        self._log["Decisions/switch_cost"] = self.hold.switch_cost
