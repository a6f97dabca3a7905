"""Runs a study on Ray Tune."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from isaaclab.utils import validate
from tqdm import tqdm

from ..common.errors import UserError, unknown
from ..evaluation.protocol import Protocol
from ..isaac.origin import files_named, keep_file
from ..isaac.overrides import in_space, resolve
from ..isaac.process import quiet
from ..policy.arguments import key_of, portable
from ..policy.kept_files import KeptFile
from . import cluster
from .folder import StudyFolder
from .recipe import Recipe, add_point
from .spec import Point, Study
from .trial import STAGES, run_trial

_OBJECTIVES = (
    "return",
    "penalized_return",
    "survival",
    "lin_vel_error",
    "ang_vel_error",
    "power",
    "action_change",
    "torque_change",
)


@contextlib.contextmanager
def open_study(study: Study, out: Path, force: bool = False) -> Iterator[StudyFolder]:
    """Checks a study against its task, and opens or begins its folder, which no other process may then use."""
    kept, recipe = _check_with_task(study)
    folder = StudyFolder(out, study, kept, force, recipe)
    try:
        with FileLock(out / ".lock", timeout=0):
            yield folder
    except Timeout:
        raise UserError(f"Another study is running in {out}.") from None


def _check_with_task(study: Study) -> tuple[dict[str, KeptFile], Recipe]:
    """Resolves enough points to show every value once.

    Returns the robot files, by the argument that names each, and the task's settings at those points.
    """
    protocol = Protocol.of(study.task)
    if study.objective not in (objectives := (*_OBJECTIVES, *protocol.successes, *protocol.finals)):
        raise unknown("objective", study.objective, objectives)
    for space in study.students:
        in_space([], space)
    seen: set[tuple[str, str]] = set()
    kept: dict[str, KeptFile] = {}
    recipe: Recipe = {}
    for point in study.points():
        if new := {(key, repr(value)) for key, value in point.items()} - seen:
            seen |= new
            with quiet():
                cfg, agent_cfg = resolve(study.task, study.arguments(point))
            validate(cfg.actions)
            add_point(recipe, cfg, agent_cfg)
            args = portable(study.arguments(point))
            files = files_named(cfg, args)
            kept |= {arg: keep_file(files[key_of(arg)]) for arg in args if key_of(arg) in files and arg not in kept}
    return kept, recipe


@contextlib.contextmanager
def trial_runner(study: Study, folder: StudyFolder, address: str | None) -> Iterator[Callable[..., None]]:
    """Yields a function that runs some points with some seeds, by default all, unless the folder has those trials."""
    with contextlib.ExitStack() as stack:

        @functools.cache
        def begin() -> None:
            folder.prepare_for_trials()
            stack.enter_context(cluster.connect(address))

        def run(points: list[Point] | None = None, seeds: list[int] | None = None) -> None:
            if study.search:
                left, jobs = study.trials - sum(r["status"] != "failed" for r in folder.results.values()), []
            else:
                jobs = [(point, seed) for seed in seeds or study.seeds for point in points or study.points()]
                left = len(jobs := [job for job in jobs if not folder.is_finished(*job)])
            if left > 0:
                begin()
                with tempfile.TemporaryDirectory() as scratch:
                    _tune(study, folder, jobs, left, scratch)

        yield run


def _job(study: Study, config: dict[str, Any]) -> tuple[Point, int]:
    return (dict(config), study.seeds[0]) if study.search else config["job"]


def _trainable(config: dict[str, Any], study: Study, kept: dict[str, KeptFile], threads: int) -> None:
    import torch
    from ray import tune

    torch.set_num_threads(threads)
    # Tune drops the next trial if a stopped one takes longer than this to close its simulation. The default is 2 s.
    os.environ["TUNE_FUNCTION_THREAD_TIMEOUT_S"] = "300"
    last: dict[str, Any] = {}

    def report(stage: int, score: float) -> None:
        last.update(stage=stage, score=score)
        if stage < STAGES:
            tune.report(dict(last))

    try:
        outcome = run_trial(study, *_job(study, config), report, kept) | {"status": "done", "score": last["score"]}
    except (Exception, SystemExit) as error:
        if isinstance(error, SystemExit) and not error.code:  # how Tune stops a trial early
            raise
        outcome = {"status": "failed", "error": str(error) if isinstance(error, UserError) else repr(error)}
        last.update(stage=STAGES, score=math.nan)
    tune.report(last | {"outcome": _Opaque(outcome)})


class _Opaque:
    """Keeps Tune from flattening and logging a trial's outcome."""

    def __init__(self, value: dict[str, Any]) -> None:
        self.value = value


def _tune(study: Study, folder: StudyFolder, jobs: list[tuple[Point, int]], count: int, scratch: str) -> None:
    from ray import tune

    from .search import search_settings

    progress = tqdm(total=count, unit="trial", desc=study.task)

    class Collect(tune.Callback):
        def __init__(self) -> None:
            self.finished: set[str] = set()

        def on_trial_result(self, iteration: int, trials: list, trial: Any, result: dict, **info: Any) -> None:
            if "outcome" in result:
                self.finish(trial, **result.pop("outcome").value)

        def on_trial_complete(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
            self.finish(trial, "stopped", score=trial.last_result.get("score"))

        def on_trial_error(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
            self.finish(trial, "failed", error="Its process died, perhaps for lack of memory.")

        def finish(self, trial: Any, status: str, **outcome: Any) -> None:
            if trial.trial_id in self.finished:
                return
            self.finished.add(trial.trial_id)
            point, seed = _job(study, trial.config)
            folder.add(point, seed, status, **outcome)
            if status == "failed":
                progress.write(f"Failed: {shlex.join(study.arguments(point))}: {outcome['error']}", sys.stderr)
            progress.update()

    share = cluster.share_per_trial(count)
    settings: dict[str, Any] = search_settings(study, folder) | {"num_samples": count} if study.search else {}
    tuner = tune.Tuner(
        tune.with_resources(
            tune.with_parameters(_trainable, study=study, kept=folder.kept, threads=share["cpu"]), share
        ),
        param_space=None if study.search else {"job": tune.grid_search(jobs)},
        tune_config=tune.TuneConfig(reuse_actors=True, trial_dirname_creator=lambda trial: trial.trial_id, **settings),
        run_config=tune.RunConfig(storage_path=scratch, verbose=0, callbacks=[Collect()]),
    )
    with progress, quiet():
        tuner.fit()
