"""The Gymnasium entry point of every task: a stock environment in a thin wrapper."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch
from isaaclab.envs import ManagerBasedRLEnv
from isaaclab.managers import TerminationTermCfg
from torch import Tensor

from . import overrides
from .actions.hold import Hold
from .configs import set_path
from .errors import UserError
from .machine import choose_device
from .mdp.terminations import diverged
from .notices import hide_notices
from .physics.stepping import fuse_substeps
from .runs import Run, checkpoints_in, new_record, write_record
from .video import set_up_recording

_WAIT_FOR_FIRST_RANK_S = 300
_KEPT_IN_PLAY = ("seed", "log_dir", "video_recorders", "export_io_descriptors")


def make_env(cfg: Any, render_mode: str | None = None, **registration: Any) -> TaskEnv:
    """Builds a manager-based task.

    Under ``isaaclab train`` it checks the overrides and records the run. Under ``isaaclab play`` it rebuilds the task
    from that record.
    """
    folder = Path(cfg.log_dir) if cfg.log_dir else None
    if folder is None:
        return _build(cfg, render_mode)
    try:
        if checkpoints_in(folder):
            return _play(cfg, render_mode, Run.open(folder))
        if (manifest := _manifest(folder)).is_file():
            return _train(cfg, render_mode, folder, manifest)
    except UserError as error:
        raise SystemExit(f"Error: {error}") from None
    return _build(cfg, render_mode)


def _manifest(folder: Path) -> Path:
    """The file in which ``isaaclab train`` names its task. With several GPUs, the first rank writes it for all."""
    if folder.name != f"rank_{os.environ.get('RANK')}":
        return folder / "run.json"
    path, deadline = folder.with_name("run.json"), time.monotonic() + _WAIT_FOR_FIRST_RANK_S
    while not path.is_file():
        if time.monotonic() > deadline:
            raise UserError(f"The first rank has not written {path}. All nodes must see the same logs folder.")
        time.sleep(0.1)
    return path


def _train(cfg: Any, render_mode: str | None, folder: Path, manifest: Path) -> TaskEnv:
    task, args = json.loads(manifest.read_bytes())["task"], sys.argv[1:]
    overrides.resolve(task, args)
    return start_run(cfg, task, args, folder, render_mode)


def start_run(cfg: Any, task: str, args: list[str], folder: Path, render_mode: str | None = None) -> TaskEnv:
    """Builds a task for training, and records it in ``folder``. ``cfg`` must be what ``args`` resolve to."""
    record = new_record(task, overrides.portable(args), cfg)
    env = _build(cfg, render_mode)
    record["env"] |= {name: getattr(cfg, name) for name in getattr(cfg, "recorded_fields", ())}  # as prepared
    env.folder, env.record = folder, record
    write_record(folder, env.record)
    return env


def _play(given: Any, render_mode: str | None, run: Run) -> TaskEnv:
    cfg, agent_cfg = run.rebuild(overrides.portable(sys.argv[1:]), play=True)
    for name in _KEPT_IN_PLAY:
        setattr(cfg, name, getattr(given, name))
    for name in ("physics", "device", "visualizer_cfgs", "default_visualizer_cfg"):
        setattr(cfg.sim, name, getattr(given.sim, name))
    cfg.scene.num_envs = given.scene.num_envs
    env = _build(cfg, render_mode)
    env.trained_agent_cfg = agent_cfg
    return env


def _build(cfg: Any, render_mode: str | None) -> TaskEnv:
    choose_device(cfg)
    hide_notices(cfg.sim.physics)
    if hasattr(cfg, "prepare"):
        cfg.prepare()
    set_up_recording(cfg)
    cfg.sim.render_interval = max(cfg.sim.render_interval, cfg.decimation)
    set_path(cfg, "terminations.diverged", TerminationTermCfg(func=diverged))
    env = ManagerBasedRLEnv(cfg, render_mode)
    fuse_substeps(env)
    return TaskEnv(env)


class TaskEnv(gym.Wrapper):
    """Clips and holds actions, and keeps a diverged environment's numbers away from the learner."""

    unwrapped: ManagerBasedRLEnv

    def __init__(self, env: ManagerBasedRLEnv) -> None:
        super().__init__(env)
        self.folder: Path | None = None
        """The run folder, in training."""
        self.record: dict[str, Any] | None = None
        self.trained_agent_cfg: Any = None
        """The agent's configuration as trained, in play."""
        self.learner_handles_holds = False
        self.on_step: Callable[[Tensor], None] | None = None
        """Is given each step's rewards."""
        self.on_close: Callable[[], None] | None = None
        self.divergences = torch.zeros((), dtype=torch.long, device=env.device)
        """How many episodes have ended because the simulation diverged."""
        self.hold: Hold | None = None
        self._min_reward = getattr(env.cfg, "min_reward", None)

        manager = env.action_manager
        limits: list[float] = []
        for term in map(manager.get_term, manager.active_terms):
            if isinstance(term, Hold) and term.active:
                self.hold = term
                term.attach(len(limits), manager.total_action_dim)
            limits += [getattr(term.cfg, "action_limit", None) or torch.inf] * term.action_dim
        self.action_limits = torch.tensor(limits, device=env.device)

    def step(self, action: Tensor) -> tuple[dict[str, Tensor], Tensor, Tensor, Tensor, dict]:
        action = action.to(self.action_limits.device).clamp(-self.action_limits, self.action_limits)
        if self.hold is not None:
            if self.folder is not None and not self.learner_handles_holds:
                raise SystemExit(
                    "Error: this learner would treat every control step of a hold as a decision. Train with rsl_rl "
                    "and set agent.algorithm.class_name=actionlab.learning.ppo:DecisionPPO."
                )
            action = self.hold.substitute(action)
        obs, reward, terminated, truncated, extras = self.unwrapped.step(action)
        lost = self.unwrapped.termination_manager.get_term("diverged")
        self.divergences += lost.sum()
        if self._min_reward is not None:
            reward = reward.clamp(min=self._min_reward)
        reward = reward.masked_fill(lost, 0.0)
        if self.on_step is not None:
            self.on_step(reward)
        return obs, reward, terminated, truncated & ~terminated, extras

    def close(self) -> None:
        on_close, self.on_close = self.on_close, None
        try:
            if on_close is not None:
                on_close()
        finally:
            super().close()


def task_env_in(env: Any) -> TaskEnv:
    """The :class:`TaskEnv` beneath any further wrappers."""
    while not isinstance(env, TaskEnv):
        if not hasattr(env, "env"):
            raise UserError('DecisionPPO needs the task registered with entry_point="actionlab:make_env".')
        env = env.env
    return env
