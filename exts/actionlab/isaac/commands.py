"""actionlab's part in ``isaaclab train`` and ``isaaclab play``.

Isaac Lab's own code runs each command. While it does, a few of the functions that it calls are replaced by the methods
below. So the mode, the task and the checkpoint are the ones that the command line names, and nothing is inferred.
"""

from __future__ import annotations

import contextlib
import errno
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn
from unittest import mock

import gymnasium as gym

from ..common.errors import UserError
from ..common.shipped import shipped
from ..physics.cfg import back_end_of
from ..policy.arguments import is_selector
from ..policy.run import find_checkpoint
from .env import TaskEnv
from .launching import require_installed
from .machine import runs_on_cpu
from .overrides import resolve
from .process import quiet


class Command:
    """What the commands share. A method that :attr:`REPLACES` names stands in for the back end's function."""

    REPLACES: tuple[str, ...] = ("startup_screen", "show_run_summary", "launch_simulation")

    def __init__(self, backend: ModuleType) -> None:
        self.stock: Any = SimpleNamespace(**vars(backend))
        """The back end's own functions."""
        self.cli: Any = None
        """Its parsed options."""
        self._backend = backend
        self._screen: Any = None

    @contextlib.contextmanager
    def taking_part(self) -> Iterator[None]:
        """Replaces the back end's functions while it runs."""
        replacements = {name: getattr(self, name) for name in self.REPLACES if hasattr(self._backend, name)}
        with mock.patch.dict(vars(self._backend), replacements), self.plain_errors():
            yield

    def startup_screen(self, args_cli: Any, **options: Any) -> Any:
        self.cli, self._screen = args_cli, self.stock.startup_screen(args_cli, **options)
        return self._screen

    def show_run_summary(self, screen: Any, args_cli: Any, env_cfg: Any, **options: Any) -> None:
        """Names the device that the simulation will use, where Isaac Lab would name the one that it asks for."""
        with mock.patch.dict(vars(args_cli), {"device": "cpu"} if runs_on_cpu(env_cfg) else {}):
            self.stock.show_run_summary(screen, args_cli, env_cfg, **options)

    @contextlib.contextmanager
    def launch_simulation(self, env_cfg: Any, args_cli: Any) -> Iterator[Any]:
        """Reports an error before the launcher closes, which with Isaac Sim ends the process."""
        require_installed(back_end_of(env_cfg.sim.physics))
        with self.stock.launch_simulation(env_cfg, args_cli) as physics, self.plain_errors():
            yield physics

    @contextlib.contextmanager
    def plain_errors(self) -> Iterator[None]:
        """Ends on bad input or a full disk with a message, and no traceback."""
        try:
            yield
        except UserError as error:
            self.fail(str(error))
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            self.fail(f"Cannot write {error.filename or 'to the run folder'}: {error.strerror}.")

    def fail(self, message: str) -> NoReturn:
        if self._screen is not None:
            self._screen.close()  # it holds back all output
        print(f"Error: {message}", file=sys.stderr, flush=True)
        raise SystemExit(1)


class RslRlCommand(Command):
    """What training and playing with rsl_rl share."""

    REPLACES = (*Command.REPLACES, "resolve_task_config", "create_isaaclab_env", "create_rsl_rl_runner")

    @property
    def task(self) -> str:
        return self.cli.task.rpartition(":")[2]

    @property
    def args(self) -> list[str]:
        """The presets and overrides. Isaac Lab's parser leaves exactly these in ``sys.argv``, for Hydra."""
        return sys.argv[1:]

    def build(self, env_cfg: Any) -> TaskEnv:
        raise NotImplementedError

    def create_isaaclab_env(self, task: str, env_cfg: Any, args_cli: Any, **options: Any) -> gym.Env:
        if args_cli.frontend != "torch":
            raise UserError(f"{self.task} runs only with --frontend torch.")
        # Gymnasium makes a deep copy of these arguments, which for a bound method would take in this whole object.
        return gym.make(task, cfg=env_cfg, build=lambda cfg: self.build(cfg))

    def log_root(self, agent_cfg: Any) -> Path:
        return Path("logs", "rsl_rl", self.cli.experiment_name or agent_cfg.experiment_name).absolute()

    def settle_checkpoint(self, with_env_cfg: bool) -> Path | None:
        """Finds the file that ``--checkpoint`` stands for, and makes it the one that Isaac Lab will load."""
        given = self.cli.checkpoint
        if given and given not in self.stock.CHECKPOINT_SELECTORS and _is_local(given):
            found = str(find_checkpoint(given))
        else:
            where = [arg for arg in self.args if is_selector(arg) or arg.startswith(("agent.experiment", "agent.load"))]
            with quiet():
                env_cfg, agent_cfg = resolve(self.task, where, agent=self.cli.agent)
            configs = (agent_cfg, env_cfg) if with_env_cfg else (agent_cfg,)
            try:
                found = self.stock._resolve_checkpoint(self.cli, *configs, str(self.log_root(agent_cfg)))
            except (ValueError, FileNotFoundError) as error:
                raise UserError(str(error)) from None
        if found is None:
            return None
        self.cli.checkpoint = str(Path(found).absolute())
        return Path(self.cli.checkpoint)


def _is_local(checkpoint: str) -> bool:
    return Path(checkpoint).expanduser().exists() or checkpoint in shipped("policy")
