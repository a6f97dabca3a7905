"""PPO over decisions. The update is rsl_rl's; this class decides what a transition is."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from rsl_rl.algorithms import PPO
from rsl_rl.env import VecEnv
from rsl_rl.models import MLPModel
from tensordict import TensorDict
from torch import Tensor

from ..common.errors import UserError, note
from ..isaac.env import task_env_in
from ..physics.stepping import step_coarsely
from ..policy.columns import columns_of
from ..policy.network import match_normalizer
from ..policy.record import Record
from . import setup
from .cfg import DecisionPpoCfg
from .imitation import explore_like
from .log import DecisionLog
from .rate import DualAscent, mean_choice, tilt_to
from .returns import HoldReturn, decision_advantages
from .storage import DecisionStorage
from .surprises import Surprises
from .warm_start import Weights, critic_inputs, with_holds, with_inputs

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
        fitted, options = setup.fit_to_task(cfg, task_env_in(env))
        learner = PPO.construct_algorithm(obs, env, fitted, device)
        assert isinstance(learner, DecisionPPO)
        cfg["num_steps_per_env"], cfg["obs_groups"] = fitted["num_steps_per_env"], fitted["obs_groups"]
        learner._bind(env, obs, cfg, options)
        learner.compile(cfg.get("torch_compile_mode"))
        return learner

    def _bind(self, env: VecEnv, obs: TensorDict, cfg: dict, options: DecisionPpoCfg) -> None:
        self._env, self.task = env, task_env_in(env)
        task, self.hold = self.task, self.task.hold
        self.iteration, self.schedule_length = 0, cfg["max_iterations"]
        self.models: dict[str, MLPModel] = {"actor": self.actor, "critic": self.critic}
        """The networks themselves, also where ``actor`` and ``critic`` become compiled wrappers."""
        self.inputs = {role: task.description.inputs(cfg["obs_groups"][role]) for role in self.models}
        terms = sorted({term.name for inputs in self.inputs.values() for term in inputs})
        self.symmetries = {}
        for role, model in self.models.items():
            if symmetry := setup.add_structure(model, self.inputs[role], task, options, terms):
                self.symmetries[role] = symmetry
        self.optimizer.register_step_pre_hook(lambda *_: self._tie_gradients())
        for group in self.optimizer.param_groups:
            group["fused" if "fused" in group else "foreach"] = True
        self._options = options
        self._initial_kl, self._initial_rate, self._initial_entropy = (
            self.desired_kl,
            self.learning_rate,
            self.entropy_coef,
        )
        self._initial_std = cfg["actor"]["distribution_cfg"].get("init_std")
        task.final_groups = list(dict.fromkeys([*task.final_groups, *cfg["obs_groups"]["critic"]]))

        envs, actions = self.storage.num_envs, self.storage.actions_shape[0]
        self.rollout = self.storage = DecisionStorage(envs, cfg["num_steps_per_env"], obs, actions, self.device)
        self._sum = HoldReturn(envs, self.gamma, self.device)
        self._decision: list[Tensor] = []  # each environment's latest action, its log-probability and distribution
        self._decision_obs = obs.to(self.device).clone()
        self._everyone = torch.ones(envs, dtype=torch.bool, device=self.device)
        self._surprises = Surprises(task.unwrapped) if options.skip_surprises else None
        self._surprised = ~self._everyone
        self._no_value = torch.zeros(envs, 1, device=self.device)
        self.log = DecisionLog(task, self.device, self.is_multi_gpu)
        self.dual = None
        if self.hold is not None and self.hold.cfg.target_hz is not None:
            self.dual = DualAscent(self.hold.cfg.target_hz, self.hold.switch_cost)

    def begin(self, record: Record, is_fresh: bool) -> None:
        """The runner calls this before it first learns. ``is_fresh`` is false if it has loaded a checkpoint."""
        if self.hold is not None:
            longest = self.hold.cfg.max_steps
            if self.rollout.num_envs * (self.rollout.num_transitions_per_env // longest) < 2 * self.num_mini_batches:
                raise UserError(
                    f"With holds of {longest} steps, a rollout may have too few decisions to learn from. "
                    "Raise agent.num_steps_per_env or the number of environments."
                )
        if is_fresh and self._options.explore_like is not None:
            explore_like(self._env, self, record, self._options.explore_like)

    @contextlib.contextmanager
    def training(self) -> Iterator[None]:
        """The runner learns within this. Whoever uses the task afterwards finds it with its own physics step."""
        self._choose_physics_step()
        try:
            yield
        finally:
            step_coarsely(self.task.unwrapped, None)

    def act(self, obs: TensorDict) -> Tensor:
        if self.hold is None or not self._decision:
            self._decision_obs, self._decision = obs.clone(recurse=self.hold is not None), self._decide(obs)
            return self._decision[0]
        due = self.hold.clock.due.to(self.device)
        rows = self._rows(due)
        seen = obs[rows]
        kept = [*self._decision, *self._decision_obs.values()]
        for old, new in zip(kept, [*self._decide(seen), *seen.values()], strict=True):
            if isinstance(rows, slice):
                old.copy_(torch.where(due.view(-1, *[1] * (new.ndim - 1)), new, old))
            else:
                old[rows] = new
        return self._decision[0]

    def process_env_step(self, obs: TensorDict, rewards: Tensor, dones: Tensor, extras: dict[str, Any]) -> None:
        done = dones.bool()
        ends, penalized = self._everyone, rewards
        if self.hold is not None:
            ends, penalized = self.hold.clock.due.to(self.device), rewards - self.hold.cost.to(self.device)
        reward, discount = self._sum.add(penalized * self._options.reward_scale, ends)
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

        self.log.add_step(rewards, penalized, done, extras)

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
        self.log.add_rollout(rollout, self.storage)

    def update(self) -> dict[str, float]:
        if self.use_mixed_precision:
            _, std, *_ = self.storage.distribution_params
            self.use_mixed_precision = bool(std.min() >= _LEAST_STD_IN_BFLOAT16)
        with mock.patch.object(self.models["actor"].distribution, "sample", lambda: None):  # drawn, and never used
            losses = super().update()
        self.rollout.clear()
        for symmetry in self.symmetries.values():
            symmetry.tie_weights()
        self._keep_rate()
        if not self.is_finite():
            raise UserError(f"The update made a weight non-finite (losses: {losses}). Check the reward's scale.")
        self.iteration += 1
        self._anneal(self.iteration / self.schedule_length)
        self._choose_physics_step()
        return losses

    def save(self) -> dict:
        return super().save() | {"actionlab": {"switch_cost": self.hold.switch_cost if self.hold else None}}

    def adapt(
        self, content: dict[str, Any], parts: dict[str, bool], trained: Record, record: Record
    ) -> tuple[dict[str, Any], dict[str, bool]]:
        """Fits a checkpoint's weights to this run. Returns the content and the parts that ``load`` is to be given."""
        actor = content["actor_state_dict"]
        if trained.spec.inputs is not None:
            actor = with_inputs(actor, trained.spec.inputs, self.models["actor"], self.inputs["actor"])
        actor = with_holds(actor, trained.spec.hold.lengths, self.models["actor"], record.spec.hold.lengths)
        critic = self._fitted_critic(content.get("critic_state_dict"), trained)
        if actor is not content["actor_state_dict"] or critic is not content.get("critic_state_dict"):
            parts = parts | {"optimizer": False}
        if not parts["optimizer"] and parts.get("critic"):  # a new run explores halfway between the old noise and new
            fresh = self.models["actor"].state_dict()
            noise = [key for key in fresh if key.startswith("distribution") and key in actor]
            actor = actor | {key: (fresh[key].cpu() + actor[key]) / 2 for key in noise}
        return content | {"actor_state_dict": actor, "critic_state_dict": critic}, parts

    def _fitted_critic(self, weights: Weights | None, trained: Record) -> Weights:
        model, given = self.models["critic"], self.inputs["critic"]
        groups = trained.agent_settings.get("obs_groups", {}).get("critic") or model.obs_groups
        inputs = trained.critic_inputs or critic_inputs(trained.spec.inputs, groups, given)
        if weights is None or weights["mlp.0.weight"].shape[1] != len(columns_of(inputs)):
            note("The checkpoint does not say what its critic read, so the critic starts afresh.")
            return model.state_dict()
        return with_inputs(weights, inputs, model, given)

    def load(self, loaded_dict: dict, load_cfg: dict | None, strict: bool) -> bool:
        for role, model in self.models.items():
            if load_cfg is None or load_cfg.get(role):
                match_normalizer(model, loaded_dict[f"{role}_state_dict"])
        resumed = super().load(loaded_dict, load_cfg, strict)
        own = loaded_dict.get("actionlab", {})
        if resumed and "iteration" in own:
            self.iteration, self.schedule_length = own["iteration"], own["schedule_length"]
            self._anneal(self.iteration / self.schedule_length)
            if self.hold is not None and self.dual is not None and own.get("switch_cost"):
                self.hold.switch_cost = own["switch_cost"]
                self.dual.restart(own["switch_cost"])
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
        for symmetry in self.symmetries.values():
            symmetry.tie_gradients()

    @torch.no_grad()
    def _keep_rate(self) -> None:
        if self.hold is None or self.dual is None:
            return
        shortest, step_dt, choices = self.hold.cfg.min_steps, self.task.unwrapped.step_dt, self.hold.choices
        actor = self.models["actor"]
        scores = actor.mlp(actor.get_latent(self.storage.observations[0]))[:, -choices:]
        chosen, tilt = mean_choice(scores), tilt_to(scores, 1 / (self.dual.target_hz * step_dt) - shortest)
        if self.is_multi_gpu:
            for value in (chosen, tilt):
                torch.distributed.all_reduce(value)
                value /= self.gpu_world_size
        self.hold.switch_cost = self.dual.update(1 / (step_dt * (shortest + float(chosen))))
        actor.mlp[-1].bias[-choices:] += tilt

    def _choose_physics_step(self) -> None:
        is_early = self.iteration < self._options.coarse_share * self.schedule_length
        step_coarsely(self.task.unwrapped, self._options.coarse_dt if is_early else None)

    def _anneal(self, progress: float) -> None:
        progress, options = min(progress, 1.0), self._options
        if options.final_kl is not None and self.schedule == "adaptive":
            self.desired_kl = self._initial_kl * (options.final_kl / self._initial_kl) ** progress
            self.entropy_coef = self._initial_entropy * (1 - progress)
        if options.final_learning_rate is not None and self.schedule == "fixed":
            self.learning_rate = self._initial_rate + (options.final_learning_rate - self._initial_rate) * progress
            self.entropy_coef = self._initial_entropy * (1 - progress)
            self.optimizer.param_groups[0]["lr"] = self.learning_rate
        if options.final_std is not None:
            cap = self._initial_std * (options.final_std / self._initial_std) ** progress
            for name, std in self.models["actor"].distribution.named_parameters():
                std.data.clamp_(max=math.log(cap) if name.startswith("log") else cap)

    def _require_finite(self) -> None:
        for group, values in self.rollout.observations.items():
            if not values.sum().isfinite():
                column = int((~values.isfinite()).flatten(0, 1).any(0).int().argmax())
                name = columns_of(self.task.description.groups[group])[column].term.name
                raise UserError(f"The observation '{group}/{name}' is not finite. No update was made from it.")
        if not self.rollout.rewards.sum().isfinite():
            raise UserError("A reward is not finite: see Episode_Reward in the log. No update was made from it.")
