"""Teaching an actor to give the torques of a policy in another action space (Eßer, sections 5.3.2 and 5.3.3)."""

from __future__ import annotations

import copy
import math
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from isaaclab_rl.rsl_rl import RslRlVecEnvWrapper
from rsl_rl.algorithms import PPO
from tensordict import TensorDict
from torch import Tensor
from tqdm import tqdm

from ..actions import law
from ..actions.actuators import per_joint
from ..actions.generalized import GeneralizedAction
from ..actions.generalized_cfg import H_LIMIT, GeneralizedActionCfg, generalized_term
from ..isaac.env import task_env_in
from ..isaac.overrides import in_space, resolve
from ..isaac.process import quiet
from ..policy.distribution import HoldDistribution
from ..policy.record import Record

ROUND = 24
"""Control steps between two fits."""
_KEPT_ROUNDS, _UPDATES, _BATCH, _LEARNING_RATE = 16, 60, 512, 2e-3
_EXPLORATION_ROUNDS = 16


class Teacher:
    """A policy that watches the student's robot, and keeps its own action and h as if it were driving.

    Args:
        cfg: Its action term.
        outputs: Its network, from observations to its raw outputs. It has the student's holds.
        std: The noise on those actions.
    """

    def __init__(self, cfg: GeneralizedActionCfg, outputs: Callable[[TensorDict], Tensor], std: Tensor) -> None:
        self.cfg, self.outputs, self.std = cfg, outputs, std
        self.action = self.h = torch.zeros(())


class _State(NamedTuple):
    q: Tensor
    qd: Tensor


def _forward(coefficients: Tensor, a: Tensor, h: Tensor) -> Tensor:
    _, _, c3, c4 = coefficients
    return law.feed_forward(c3, c4, a, h)


def _with_feedback(coefficients: Tensor, state: _State, forward: Tensor) -> Tensor:
    c1, c2, _, _ = coefficients
    return law.torque_law(c1, c2, state.q, state.qd, forward)


def _action_for(actor: Any, output: Tensor, label: Tensor) -> Tensor:
    """Returns the action in an actor's output, for the hold that the teacher chose."""
    distribution = actor.distribution
    if isinstance(distribution, HoldDistribution):
        return distribution.mean_action(output, label[:, distribution.output_dim].long())
    return output


class _Lesson:
    """Steps the task, and labels each of the student's decisions with the output that gives the teacher's torque.

    A label is the output that was applied, plus the error of the mean torque until the next decision over the output's
    gain. It therefore allows for what each law does between decisions.
    """

    def __init__(self, env: RslRlVecEnvWrapper, actor: Any, teacher: Teacher) -> None:
        self._env, self._actor, self._teacher, self._hold = env, actor, teacher, task_env_in(env).hold
        manager = env.unwrapped.action_manager
        name = generalized_term(env.unwrapped.cfg)[0]
        self._term: GeneralizedAction = manager.get_term(name)
        start = sum(manager.action_term_dim[: manager.active_terms.index(name)])
        if self._hold is not None and self._hold.column < start:
            start -= self._hold.action_dim
        self._joints = slice(start, start + self._term.action_dim)
        self._law = self._term.per_joint(teacher.cfg.source or teacher.cfg.coefficients())
        self._own_law = self._term.per_joint(teacher.cfg.coefficients())
        self._h_limit = self._law.new_tensor(per_joint("h_limit", teacher.cfg.h_limit, self._term.joint_names, H_LIMIT))
        teacher.action, teacher.h, self._mean, self._error, self._gain = self._law.new_zeros(5, *self._term.h.shape)
        self._actor_device = next(actor.parameters()).device
        self._obs, _ = env.reset()
        env.episode_length_buf = torch.randint_like(env.episode_length_buf, env.max_episode_length)
        if self._hold is not None and (budget := self._hold.budget) is not None:  # the student is to learn every rate
            budget.hz.uniform_(math.log(budget.range.lowest), math.log(budget.range.highest)).exp_()
        self._decision_obs, self._label = self._obs.clone(), self._teacher_outputs()
        self._age = self._law.new_zeros(env.num_envs, 1)

    def _teacher_outputs(self) -> Tensor:
        """Returns the teacher's action, and where there is a choice its hold and then its scores.

        The lesson is on the simulator's device, and the networks are on the agent's.
        """
        output, distribution = self._teacher.outputs(self._obs.to(self._actor_device)), self._actor.distribution
        if isinstance(distribution, HoldDistribution):
            choice = distribution.best_choice(output)
            parts = [distribution.mean_action(output, choice), choice[:, None], distribution.scores(output)]
            output = torch.cat(parts, dim=1)
        return output.to(self._env.device)

    def step(self, teacher_drives: bool) -> tuple[TensorDict, Tensor]:
        """The observations and labels of the decisions that end with this step."""
        teacher, term, joints = self._teacher, self._term, self._joints
        due = (self._age == 0)[:, 0]
        limit, output = teacher.cfg.action_limit or law.UNLIMITED, self._teacher_outputs()
        self._decision_obs[due], self._label[due] = self._obs[due], output[due]
        noise = torch.randn_like(teacher.action) * teacher.std[joints].to(self._env.device)
        self._mean[due] = output[due, joints].clamp(-limit, limit)
        teacher.action[due] = (output[:, joints] + noise).clamp(-limit, limit)[due]
        wanted = _forward(self._law, self._mean, law.integrate(teacher.h, self._mean, self._h_limit))
        teacher.h = law.integrate(teacher.h, teacher.action, self._h_limit)
        noisy = _forward(self._law, teacher.action, teacher.h)

        start, distribution = _State(term.q, term.qd), self._actor.distribution
        width = distribution.output_dim
        _, _, c3, c4 = term.source
        if teacher_drives:
            forward = _with_feedback(self._law - term.source, start, noisy)
            output[:, joints] = law.solve_action(c3, c4, term.h, forward)
        else:
            own = self._actor.mlp(self._actor.get_latent(self._obs.to(self._actor_device)))
            output[:, :width] = _action_for(self._actor, own, output.to(self._actor_device)).to(self._env.device)
            output[:, joints] += (noisy - wanted) / (c3 + c4)
        action = output[:, :width]
        if isinstance(distribution, HoldDistribution):
            action = distribution.with_choice(action, output[:, width].long())
        self._obs, _, done, _ = self._env.step(action)

        mean = _State((start.q + term.q) / 2, (term.q - start.q) / self._env.unwrapped.step_dt)
        wanted = _with_feedback(self._law - self._own_law, start, wanted)  # nothing, unless the teacher is a transfer
        wanted = _with_feedback(self._own_law, mean if teacher.cfg.update == "physics" else start, wanted)
        given = _forward(term.nominal, term.own_action, term.own_h)
        given = _with_feedback(term.nominal, mean if term.cfg.update == "physics" else start, given)
        self._age += 1
        self._error += wanted - given
        self._gain += c3 + self._age * c4
        ends = self._hold.clock.due if self._hold else torch.ones_like(due)
        self._label[:, joints] = term.action + self._error / self._gain
        for sums in (self._age, self._error, self._gain):
            sums[ends] = 0.0
        teacher.h[done.bool()] = 0.0
        whole = ends & (done == 0)
        return self._decision_obs[whole].to(self._actor_device), self._label[whole].to(self._actor_device)


def imitate(env: RslRlVecEnvWrapper, learner: PPO, teacher: Teacher, rounds: int, led: int, normalize: bool) -> float:
    """Fits the learner's actor to the teacher, and returns the last error of its outputs as a root mean square.

    The teacher drives for the first ``led`` rounds, and the student after that (DAgger). With ``normalize``, the
    actor is a new one: its normaliser learns from the first half of the rounds, and its wake-up is fitted.
    """
    actor, symmetry = learner.get_policy(), getattr(learner, "symmetries", {}).get("actor")
    actions, kept = actor.distribution.output_dim, deque[tuple[TensorDict, Tensor]](maxlen=_KEPT_ROUNDS)
    optimizer = torch.optim.Adam(actor.mlp.parameters(), _LEARNING_RATE, foreach=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, rounds)
    actor.train()
    with torch.no_grad():
        lesson = _Lesson(env, actor, teacher)
    for index in (progress := tqdm(range(rounds), "Imitating", unit="round", leave=False, disable=None)):
        with torch.no_grad():
            steps = [lesson.step(teacher_drives=index < led) for _ in range(ROUND)]
            kept.append((torch.cat([obs for obs, _ in steps]), torch.cat([labels for _, labels in steps])))
            if normalize and 2 * index < rounds:
                newest, _ = kept[-1]
                actor.update_normalization(newest)
                if symmetry is not None:
                    symmetry.tie_weights()
            inputs = torch.cat([actor.get_latent(obs) for obs, _ in kept])
            labels = torch.cat([labels for _, labels in kept])
        for rows in torch.randint(len(inputs), (_UPDATES, _BATCH), device=inputs.device):
            output, label = actor.mlp(inputs[rows]), labels[rows]
            action = _action_for(actor, output, label)
            loss = torch.nn.functional.smooth_l1_loss(action, label[:, :actions], beta=0.05)
            if isinstance(actor.distribution, HoldDistribution):
                scores = actor.distribution.scores(output)
                loss += 0.01 * torch.nn.functional.smooth_l1_loss(scores, label[:, actions + 1 :])
            optimizer.zero_grad()
            loss.backward()
            if symmetry is not None:
                symmetry.tie_gradients()
            optimizer.step()
        schedule.step()
        if normalize and (wake_ups := getattr(learner, "wake_ups", None)) is not None:
            wake_ups.fit()
        error = float((action.detach() - label[:, :actions]).square().mean().sqrt())
        progress.set_postfix(error=error)
    return error


def explore_like(env: RslRlVecEnvWrapper, learner: PPO, record: Record, space: str) -> None:
    """Equation 5.3.1: the untrained actor learns the torques of an untrained one in ``space``, on that one's states."""
    actor = learner.get_policy()
    with quiet():
        env_cfg, _ = resolve(record.task, in_space(record.args, space), agent=record.agent)
    name, cfg = generalized_term(env_cfg)
    generalized_term(env.unwrapped.cfg)  # it refuses a run that has none
    env.unwrapped.action_manager.get_term(name).fill_in(cfg)
    network = copy.deepcopy(actor.mlp)
    teacher = Teacher(cfg, lambda obs: network(actor.get_latent(obs)), noise_of(actor, env.get_observations()))
    imitate(env, learner, teacher, _EXPLORATION_ROUNDS, _EXPLORATION_ROUNDS, normalize=True)
    env.reset()


@torch.no_grad()
def noise_of(actor: Any, obs: TensorDict) -> Tensor:
    """The standard deviation of each action."""
    actor(obs.to(next(actor.parameters()).device), stochastic_output=True)
    return actor.output_std[0].clone()
