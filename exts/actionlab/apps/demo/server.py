"""The demo's loop."""

from __future__ import annotations

import itertools
import random
import socket
import time
from typing import Any

import torch
import viser

from ...common.configs import terms_of
from ...common.errors import UserError
from ...common.shipped import shipped
from ...evaluation.evaluate import velocity_of
from ...isaac.editing import silence_events
from ...isaac.env import task_env_in
from ...isaac.session import open_policy
from ...mdp.events import add_velocity
from ...policy.run import Run
from .panel import Panel

HOST = "127.0.0.1"
_FRAME_S, _PLOT_S = 1 / 30, 0.2


def require_free(port: int) -> None:
    """Viser would take the next port without a word."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError as error:
            raise UserError(f"Cannot serve on port {port}: {error.strerror}. Choose another with --port.") from None


def serve(run: Run, port: int, hz: float | None = None) -> None:
    """Runs until interrupted. ``hz`` is the budget with which the first policy starts, if that is adaptive."""
    require_free(port)
    first = run
    server = viser.ViserServer(HOST, port, label="actionlab", verbose=False)
    try:
        panel = Panel(server, list(dict.fromkeys([run.name, *shipped("policy")])))
        print(f"Open http://{HOST}:{server.get_port()} and press Ctrl-C here to stop.", flush=True)
        while True:
            panel.status.value = "Loading"
            _drive(run, server, panel, hz)
            run, hz = first if panel.policy.value == first.name else Run.open(panel.policy.value), None
    finally:
        server.stop()


def _by_hand(cfg: Any) -> None:
    """Stops everything that would compete with the user."""
    cfg.curriculum = None
    silence_events(cfg, "interval")
    for command in terms_of(cfg.commands).values():
        cfg.episode_length_s = 1e7
        if hasattr(command, "measure") or hasattr(command, "heading_command"):
            command.resampling_time_range, command.heading_command, command.rel_standing_envs = (1e9, 1e9), False, 0.0


def _push(env: Any) -> None:
    """Kicks a robot that can walk sideways from the side, and any other one forwards or backwards with a twist."""
    velocity = velocity_of(env)
    size = (0.0, 1.0, 0.0) if velocity is not None and velocity.command.shape[1] == 3 else (0.7, 0.0, 0.7)
    kick = random.choice((-1.0, 1.0)) * torch.tensor([size], device=env.device)
    for name, asset in env.scene.articulations.items():
        if not asset.is_fixed_base:
            add_velocity(env, torch.zeros(1, dtype=torch.long, device=env.device), kick, name)
    for term in map(env.action_manager.get_term, env.action_manager.active_terms):
        if hasattr(term, "push"):
            term.push(kick)


def _status(speed: float | None, pace: float, pushes: int) -> str:
    parts = [] if speed is None else [f"{speed:.2f} m/s"]
    parts.append(f"{pace:.1f}× real time")
    if pushes:
        parts.append("1 push" if pushes == 1 else f"{pushes} pushes")
    return ", ".join(parts)


def _drive(run: Run, server: viser.ViserServer, panel: Panel, hz: float | None) -> None:
    """Simulates in real time until the user picks another policy."""
    with open_policy(run, 1, configure=_by_hand, play=True) as session:
        from .view import View  # it loads pxr, which must wait for the launch

        env, policy = session.env, session.policy
        base, hold, obs = env.unwrapped, task_env_in(env).hold, env.get_observations()
        view, dt, velocity = View(server, base), base.step_dt, velocity_of(base)
        panel.start(velocity.command.shape[1] if velocity else 0)
        budget = hold.budget if hold else None
        panel.offer_budget(None if budget is None else budget.range, session.keep_to(hz))
        frame_steps, plot_steps = (max(1, round(seconds / dt)) for seconds in (_FRAME_S, _PLOT_S))
        due = last_plot = time.monotonic()
        action, length, pushes, commanded, speed = policy(obs), 1, 0, 0.0, 0.0
        for step in itertools.count(1):
            while panel.requests:
                request = panel.requests.popleft()
                if request == "Stop":
                    panel.stop()
                elif request == "Push":
                    _push(base)
                    pushes += 1
                else:
                    obs, _ = env.reset()
                    policy.reset()
                    pushes = 0
            if velocity:
                velocity.command[0] = torch.tensor(panel.command())
            if budget is not None:
                budget.set(max(panel.budget.value, budget.range.lowest))
            if hold is None or hold.clock.due[0]:
                action = policy(obs)
            obs, _, done, _ = env.step(action)
            policy.reset(done)
            length = int(hold.steps[0]) if hold and hold.decided[0] else length
            if step % frame_steps == 0:
                view.update()
                if now := velocity_of(base):
                    commanded, speed = float(now.command[0, 0]), float(now.measured[0, 0])
                panel.record(step * dt, commanded, speed, 1 / (length * dt))
            if step % plot_steps == 0:
                panel.draw()
                pace, last_plot = plot_steps * dt / (time.monotonic() - last_plot), time.monotonic()
                panel.status.value = _status(speed if velocity else None, pace, pushes)
                if panel.policy.value != run.name:
                    return
            due = max(due + dt, time.monotonic() - _PLOT_S)
            time.sleep(max(0.0, due - time.monotonic()))
