"""The demo's loop."""

from __future__ import annotations

import itertools
import random
import socket
import time
from typing import Any

import torch
import viser

from ..configs import drop_events, terms_of
from ..env import task_env_in
from ..errors import UserError
from ..evaluation.evaluate import velocity_of
from ..mdp.events import add_velocity
from ..registry import shipped
from ..runs import Run
from ..session import open_policy
from .panel import Panel
from .view import View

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


def serve(run: Run, port: int) -> None:
    """Runs until interrupted."""
    require_free(port)
    server = viser.ViserServer(HOST, port, label="actionlab", verbose=False)
    try:
        panel = Panel(server, list(dict.fromkeys([run.name, *shipped("policy")])))
        print(f"Open http://{HOST}:{server.get_port()} and press Ctrl-C here to stop.", flush=True)
        while True:
            panel.status.value = "Loading"
            _drive(run, server, panel)
            run = Run.open(panel.policy.value)
    finally:
        server.stop()


def _by_hand(cfg: Any) -> None:
    """Stops everything that would compete with the user."""
    cfg.curriculum = None
    drop_events(cfg, "interval")
    for command in terms_of(cfg.commands).values():
        cfg.episode_length_s = 1e7
        if hasattr(command, "measure") or hasattr(command, "heading_command"):
            command.resampling_time_range, command.heading_command, command.rel_standing_envs = (1e9, 1e9), False, 0.0


def _push(env: Any) -> None:
    sign = random.choice((-1.0, 1.0))
    kick = torch.tensor([[0.7 * sign, 0.0, 0.7 * sign]], device=env.device)
    if (velocity := velocity_of(env)) is not None and velocity[0].shape[1] == 3:
        kick = kick.new_tensor([[0.0, sign, 0.0]])
    for name, asset in env.scene.articulations.items():
        if not asset.is_fixed_base:
            add_velocity(env, torch.zeros(1, dtype=torch.long, device=env.device), kick, name)
    for term in map(env.action_manager.get_term, env.action_manager.active_terms):
        if hasattr(term, "push"):
            term.push(kick)


def _drive(run: Run, server: viser.ViserServer, panel: Panel) -> None:
    """Simulates in real time until the user picks another policy."""
    with open_policy(run, 1, configure=_by_hand, play=True) as (env, policy):
        base, hold, obs = env.unwrapped, task_env_in(env).hold, env.get_observations()
        view, dt, velocity = View(server, base), base.step_dt, velocity_of(base)
        panel.start(velocity[0].shape[1] if velocity else 0)
        frame_steps, plot_steps = (max(1, round(seconds / dt)) for seconds in (_FRAME_S, _PLOT_S))
        due = last_plot = time.monotonic()
        action, length, pushes, forward = policy(obs), 1, 0, [0.0, 0.0]
        for step in itertools.count(1):
            while panel.requests:
                request = panel.requests.popleft()
                {"Stop": panel.stop, "Push": lambda: _push(base), "Reset": env.reset}[request]()
                pushes = {"Push": pushes + 1, "Reset": 0}.get(request, pushes)
            if velocity:
                velocity[0][0] = torch.tensor(panel.command())
            if hold is None or hold.clock.due[0]:
                action = policy(obs)
            obs = env.step(action)[0]
            length = int(hold.steps[0]) if hold and hold.decided[0] else length
            if step % frame_steps == 0:
                view.update()
                forward = [float(values[0, 0]) for values in velocity_of(base) or torch.zeros(2, 1, 1)]
                panel.record(step * dt, forward[0], forward[1], 1 / (length * dt))
            if step % plot_steps == 0:
                panel.draw()
                pace, last_plot = plot_steps * dt / (time.monotonic() - last_plot), time.monotonic()
                parts = [f"{forward[1]:.2f} m/s"] * bool(velocity) + [f"{pace:.1f}× real time"]
                panel.status.value = ", ".join(parts + [f"{pushes} push{'es' * (pushes > 1)}"] * bool(pushes))
                if panel.policy.value != run.name:
                    return
            due = max(due + dt, time.monotonic() - _PLOT_S)
            time.sleep(max(0.0, due - time.monotonic()))
