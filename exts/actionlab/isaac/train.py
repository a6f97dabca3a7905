"""``isaaclab train``: a new run, a new run from trained weights, or a resumed run, each in a folder of its own."""

from __future__ import annotations

import contextlib
import itertools
import os
import shlex
import shutil
from datetime import datetime
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from ..common.configs import is_within
from ..common.errors import UserError, note
from ..common.names import AGENT
from ..policy.arguments import back_end_in, is_selector, key_of, portable, presets_in
from ..policy.checkpoint import checkpoints_in, load_checkpoint
from ..policy.kept_files import FOLDER
from ..policy.record import RECORD
from ..policy.run import Run, is_plain
from ..policy.saved_settings import MANIFEST, saved_task
from .commands import Command, RslRlCommand
from .env import TaskEnv, find_task_env
from .foreign import PlainCheckpoint
from .origin import Origin, keep_file
from .overrides import resolve
from .rebuild import Rebuilt, bind_by_name, build_bound
from .runner import Training, wrong_learner
from .session import trained_back_end


class Train(RslRlCommand):
    def __init__(self, backend: ModuleType) -> None:
        super().__init__(backend)
        self._origin: Origin | None = None
        self._resumed: Rebuilt | None = None
        self._plain: PlainCheckpoint | None = None
        self._folder: Path | None = None

    def resolve_task_config(self, task: str, agent: str) -> tuple[Any, Any]:
        start = self._starting_point()
        if start is not None and self._resumes(start):
            env_cfg, agent_cfg = self._resume(start)
        else:
            as_trained = [] if self._plain is None else self._plain.run.record.args
            env_cfg, agent_cfg = resolve(self.task, self.args, recorded=as_trained, agent=agent)
            self._origin = Origin(self.task, portable([*as_trained, *self.args]), agent)
            if start is not None and start.record.task == self.task:
                bind_by_name(env_cfg, start.record.spec.robots)
        if not self.cli.distributed or os.environ.get("RANK", "0") == "0":
            self._claim_folder(agent_cfg)
        return env_cfg, agent_cfg

    def build(self, env_cfg: Any) -> TaskEnv:
        if self._plain is not None and self._origin is not None:
            self._origin.plain_start = self._plain.examine(env_cfg.sim.device).record
        if self._resumed is None:
            return build_bound(env_cfg, self._origin)
        for kept in self._resumed.files.values():
            original = Path(kept.original)
            if original.is_file() and keep_file(original).digest != kept.digest:
                note(f"{original} has changed. The resumed run keeps the robot that it began with.")
        return self._resumed.build(self._origin)

    def create_rsl_rl_runner(self, env: Any, agent_cfg: Any, **options: Any) -> Any:
        runner = self.stock.create_rsl_rl_runner(env, agent_cfg, **options)
        learn = runner.learn

        def learn_and_say_what_next(**how: Any) -> None:
            try:
                learn(**how)
            finally:
                _say_what_next(Training.of(runner))

        runner.learn = learn_and_say_what_next
        return runner

    def fail(self, message: str) -> NoReturn:
        """Gives up the folder if nothing was learnt in it, so that it is not taken for the latest run."""
        if self._folder is not None and not checkpoints_in(self._folder):
            for name in (MANIFEST, RECORD):
                (self._folder / name).unlink(missing_ok=True)
            for name in ("params", FOLDER):
                shutil.rmtree(self._folder / name, ignore_errors=True)
            with contextlib.suppress(OSError):
                self._folder.rmdir()
        super().fail(message)

    def _starting_point(self) -> Run | None:
        """Returns the run that ``--checkpoint`` names."""
        path = self.settle_checkpoint(with_env_cfg=False) if self.cli.checkpoint else None
        if path is None or not is_plain(path):
            return None if path is None else Run.open(path)
        if self.cli.agent != (saved_task(path.parent)[1] or AGENT):  # a teacher, which its student's runner checks
            return None
        self._plain = PlainCheckpoint(str(path), path, self.task, self.args)
        return self._plain.run

    def _resumes(self, run: Run) -> bool:
        """A command resumes a run unless it asks for a new schedule, another agent, other presets or other inputs."""
        record, given = run.record, portable(self.args)
        if not (run.can_resume and self.cli.resume_optimizer_state and record.task == self.task):
            return False
        if self.cli.agent != record.agent or (
            presets_in(given) and set(presets_in(given)) != set(presets_in(record.args))
        ):
            return False
        return not any(_changes_the_network(arg, record.spec.settings) for arg in given if arg not in record.args)

    def _resume(self, run: Run) -> tuple[Any, Any]:
        record = run.record
        new = [arg for arg in self.args if arg not in record.args]
        if back_end_in(new) is None and (back_end := trained_back_end(run)) is not None:
            new.append(f"physics={back_end}")
        self._resumed = rebuilt = Rebuilt(run, new)
        keys = [key_of(arg) for arg in new]
        files = {key: kept for key, kept in rebuilt.files.items() if key not in keys}
        self._origin = Origin(self.task, portable([*record.args, *new]), record.agent, files, record.unrecorded)
        if record.seed is not None and "agent.seed" not in keys:
            rebuilt.agent_cfg.seed = record.seed
        if record.num_envs is not None and "env.scene.num_envs" not in keys:
            rebuilt.env_cfg.scene.num_envs = record.num_envs
        own = load_checkpoint(run.checkpoint, tensors=False).get("actionlab", {})
        left = own.get("schedule_length", 0) - own.get("iteration", 0)
        if left > 0 and "agent.max_iterations" not in keys:
            rebuilt.agent_cfg.max_iterations = left
        return rebuilt.env_cfg, rebuilt.agent_cfg

    def _claim_folder(self, agent_cfg: Any) -> None:
        """Takes a folder that no other run has, even one that starts in the same second."""
        run_name = agent_cfg.run_name if self.cli.run_name is None else self.cli.run_name
        named = self.cli.run_timestamp
        first = named or datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
        for attempt in itertools.count(1):
            timestamp = first if attempt == 1 else f"{first}-{attempt}"
            folder = self.log_root(agent_cfg) / (f"{timestamp}_{run_name}" if run_name else timestamp)
            if _claim(folder):
                self.cli.run_timestamp, self._folder = timestamp, folder
                return
            if named:
                raise UserError(
                    f"{folder} already holds a run. Choose another --run_timestamp; to resume, add --checkpoint too."
                )


def _changes_the_network(arg: str, settings: dict[str, Any]) -> bool:
    key = key_of(arg)
    if is_selector(arg) or key.endswith(".enable_corruption") or ".noise" in key:
        return False
    own_fields = [f"env.{path}" for path in settings if "." not in path]  # the task's ``prepare`` may put them anywhere
    return key.endswith((".min_steps", ".max_steps", ".wake_ups", ".adaptive")) or is_within(
        key, ["env.observations", "env.sim.dt", *own_fields]
    )


def _claim(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if checkpoints_in(folder) or any((folder / name).exists() for name in (RECORD, "params", FOLDER)):
            return False
        (folder / MANIFEST).touch(exist_ok=False)  # of two processes, only one can create it
    except FileExistsError:
        return False
    except OSError as error:
        raise UserError(f"Cannot create {folder}: {error.strerror}.") from None
    return True


def _say_what_next(training: Training) -> None:
    if training.folder is None or not checkpoints_in(training.folder):
        return
    record, newest = training.record, checkpoints_in(training.folder)[0]
    policy = ["--task", record.task, "--checkpoint", str(newest)]
    lines = [["actionlab", "eval", str(training.folder)], ["isaaclab", "play", *policy, "--video"]]
    left = training.schedule_length - load_checkpoint(newest, tensors=False)["actionlab"]["iteration"]
    if left > 0:
        agent = [] if record.agent == AGENT else ["--agent", record.agent]
        size = ["--num_envs", str(record.num_envs), "--seed", str(record.seed), "--max_iterations", str(left)]
        lines.append(["isaaclab", "train", *policy, *agent, *size])
    print(f"\nRun folder: {training.folder}", *(f"  {shlex.join(words)}" for words in lines), sep="\n", flush=True)


class TrainWithOtherLibrary(Command):
    """The other learning libraries know nothing of holds."""

    REPLACES = (*Command.REPLACES, "create_isaaclab_env")

    def create_isaaclab_env(self, *args: Any, **options: Any) -> Any:
        env = self.stock.create_isaaclab_env(*args, **options)
        task = find_task_env(env)
        if task is not None and task.hold is not None:
            env.close()
            raise wrong_learner()
        return env
