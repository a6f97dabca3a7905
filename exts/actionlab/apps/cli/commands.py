"""One function per command. Each calls the library, and shows the result."""

import importlib.util
import shlex
from pathlib import Path
from typing import Any

from ...common.errors import UserError
from ...common.names import QUESTIONS
from ...common.outputs import Outputs
from ...common.shipped import shipped
from ...evaluation.protocol import Protocol
from ...isaac.process import prepare_process
from ...isaac.registry import task_kwargs
from ...policy.arguments import key_of
from ...policy.rates import require_budget
from .. import api


def evaluate(**options: Any) -> None:
    """Measure policies on their task's scenarios."""
    results = api.evaluate(**options)
    from ..tables import as_text

    print(as_text(results))


def demo(policy: str | None, port: int, hz: float | None, task: str | None, trained_on: str | None) -> None:
    """Drive and push a trained robot in the browser."""
    from ..demo.server import first_policy, serve

    run = api.open_policy(policy or first_policy(), task, trained_on)
    if hz is not None:
        require_budget(run, hz)
    serve(run, port, hz)


def export(**options: Any) -> None:
    """Write the whole controller as policy.onnx and as C, with run.py for a Unitree robot."""
    exported = api.export(**options)
    where = f" on {exported.back_end}" if exported.back_end else ""
    print(f"Wrote policy.onnx, controller.c, controller.h, run.py and reference.json to {options['out']}.")
    print(f"They match the simulator{where} to {max(exported.differences.values()):.1e} of the limits.")
    if exported.estimated_inputs:
        print(f"No sensor gives these inputs, so they need an estimator: {', '.join(exported.estimated_inputs)}.")
    if "controller.c" not in exported.differences:
        print("controller.c was not checked, because there is no `cc` on the PATH.")


def study(
    name: str,
    out: Path | None,
    task: str | None,
    overrides: list[str],
    seed: int | None,
    quick: bool,
    address: str | None,
    force: bool,
) -> None:
    """Find the best action space or rate for a task, or run a study file. It writes results.csv and report.html."""
    if not (importlib.util.find_spec("ray") and importlib.util.find_spec("optuna")):
        raise UserError("Studies need Ray and Optuna. Install actionlab with its `study` extra.")
    is_question = name in QUESTIONS and (task is not None or not Path(name).is_file())
    if is_question != (task is not None) or (not is_question and (overrides or seed is not None)):
        raise UserError("`study spaces` and `study rates` need --task. Only they take it, --seed and overrides.")
    if task is None and name not in shipped("study") and Path(name, "study.json").is_file():
        from ...studies.folder import stored_study

        if quick or out:
            raise UserError(f"{name} is a study's folder, which resumes as it began. Leave out --quick and --out.")
        out = Path(name)
        plan = stored_study(out)
    elif task is None:
        from ...studies.spec import read_study

        plan = read_study(name, quick)
        Protocol.of(plan.task).scenario(plan.scenario)
    else:
        task_kwargs(task)

    prepare_process()
    from ...studies import questions
    from ...studies.advice import advise
    from ...studies.results import Table
    from ...studies.run import open_study, trial_runner
    from ..pages.study import study_page

    if task is not None:
        plan = questions.plan_question(name, task, overrides, quick, seed or 0)
    parts = [plan.task, Path(name).stem, *["quick"] * quick, *[f"seed{seed}"] * bool(seed)]
    out = out or Path("logs", "studies", "-".join(parts).replace("/", "_"))
    with open_study(plan, out, force) as folder:
        try:
            with trial_runner(plan, folder, address) as run:
                if plan.contenders is None:
                    run()
                else:
                    if minutes := questions.minutes_for(plan, folder):
                        print(
                            f"This will take about {max(minutes, 1):.0f} minutes on this machine. It can be resumed.",
                            flush=True,
                        )
                    questions.run_contest(plan, folder, run)
        finally:
            table = Table(plan, folder.results)
            folder.write_reports(table.csv(), study_page(table))
    print(f"Wrote results.csv and report.html to {out}.")
    if not table.cells:
        raise UserError("No trial finished. The `error` column of results.csv says why.")
    print((advice := advise(table)).text)
    if advice.front_runner is not None:
        trial = advice.front_runner[0]
        args = [
            f"{key_of(arg)}={folder.kept[arg].path_in(out)}" if arg in folder.kept else arg
            for arg in plan.arguments(trial["point"])
        ]
        length = [] if task else ["--max_iterations", str(trial["iterations"])]
        print(f"To train {table.label(advice.front_runner)}:")
        print(f"  {shlex.join(['isaaclab', 'train', '--task', plan.task, *length, *args])}")


def explore(task: str, report: Path, spaces: list[str] | None, overrides: list[str], force: bool) -> None:
    """Show what a random policy does in several action spaces."""
    outputs = Outputs({"exploration report": report}, force)
    task_kwargs(task)

    prepare_process()
    from ...evaluation.explore import random_rollout
    from ..pages.exploration import exploration_conclusion, exploration_page

    rollouts = {space: random_rollout(task, space, overrides) for space in spaces or ["position", "velocity", "torque"]}
    outputs.write({"exploration report": exploration_page(task, rollouts)})
    print(exploration_conclusion(rollouts), f"Wrote {report}.", sep="\n")


def transfer(policy: str, out: Path, **options: Any) -> None:
    """Give a policy's behaviour in another action space, or with other gains."""
    result = api.transfer(policy, out, **options)
    if result.error is None:
        print("Solved exactly; nothing was trained.")
    else:
        print(f"Distilled; its outputs are off by {result.error:.3f}.")
    run, files = result.run, result.run.kept_files()
    args = [
        f"{key_of(arg)}={files[key_of(arg)].path_in(out)}" if key_of(arg) in files else arg for arg in run.record.args
    ]
    print("Compare the two, or train on:")
    print(f"  {shlex.join(['actionlab', 'eval', policy, str(out)])}")
    print(f"  {shlex.join(['isaaclab', 'train', '--task', run.task, '--checkpoint', str(run.checkpoint), *args])}")
