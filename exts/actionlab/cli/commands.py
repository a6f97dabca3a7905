"""One function per command. Each checks what it can before it loads the simulator."""

import importlib.util
import shlex
from pathlib import Path

from ..errors import UserError
from ..evaluation.protocol import Protocol
from ..files import read_yaml, require_writable, write_together, write_whole
from ..registry import shipped, task_kwargs
from ..runs import Run, checkpoints_in
from ..start import start_warp


def evaluate(
    policies: list[str],
    scenarios: list[str] | None,
    episodes: int,
    seed: int,
    physics: str | None,
    json_file: Path | None,
    report: Path | None,
) -> None:
    """Measure policies on their task's scenarios."""
    for path in filter(None, [json_file, report]):
        require_writable(path)
    jobs = []
    for run in map(Run.open, dict.fromkeys(policies)):
        protocol = Protocol.of(run.task)
        for name in dict.fromkeys(scenarios or protocol.scenarios or ["training"]):
            protocol.scenario(name)
            jobs.append((run, name))

    start_warp()
    from ..evaluation import evaluate, tables

    results = [evaluate.evaluate(run, name, episodes, seed, physics) for run, name in jobs]
    print(tables.as_text(results))
    if json_file:
        write_whole(json_file, tables.as_json(results) + "\n")
    if report:
        from ..evaluation.report import report as page

        write_whole(report, page(results, episodes))


def demo(policy: str, port: int) -> None:
    """Drive and push a trained robot in the browser."""
    run = Run.open(policy)

    start_warp()
    from ..demo.server import serve

    serve(run, port)


def export(policy: str, out: Path) -> None:
    """Write the whole controller as policy.onnx, controller.c and controller.h."""
    require_writable(out / "policy.onnx")
    run = Run.open(policy)

    start_warp()
    from ..deploy.export import export

    differences = export(run, out)
    print(f"Wrote policy.onnx, controller.c and controller.h to {out}.")
    print(f"On recorded states they match the policy to {max(differences.values()):.1e} of the limits.")
    if "controller.c" not in differences:
        print("controller.c was not checked, because there is no `cc` on the PATH.")


def study(name: str, out: Path, quick: bool, address: str | None) -> None:
    """Train and evaluate a grid or a search, and write results.csv and report.html."""
    if not (importlib.util.find_spec("ray") and importlib.util.find_spec("optuna")):
        raise UserError("Studies need Ray and Optuna. Install actionlab with its `study` extra.")
    from ..studies.spec import read_study

    plan = read_study(name, quick)
    Protocol.of(plan.task).scenario(plan.scenario)

    start_warp()
    from ..studies.run import run_study

    run_study(plan, out, address)


def explore(task: str, report: Path, spaces: list[str] | None, overrides: list[str]) -> None:
    """Show what a random policy does in several action spaces."""
    require_writable(report)
    task_kwargs(task)

    start_warp()
    from ..evaluation.explore import explore

    write_whole(report, explore(task, spaces or ["position", "velocity", "torque"], overrides))
    print(f"Wrote {report}.")


def transfer(policy: str, space: str | None, out: Path, plain: bool, steps: int, overrides: list[str]) -> None:
    """Give a policy's behaviour in another action space, or with other gains."""
    if space is None and not overrides:
        raise UserError("Say what to transfer to: --to SPACE, or gains such as env.actions.joints.c1=-20.")
    require_writable(out / "model.pt")
    if checkpoints_in(out):
        raise UserError(f"{out} already holds a policy. Choose another --out.")
    run = Run.open(policy)

    start_warp()
    from ..learning.transfer import transfer

    student, error = transfer(run, space, overrides, out, steps, plain)
    print(
        "Solved exactly; nothing was trained." if error is None else f"Distilled; its outputs are off by {error:.3f}."
    )
    train = ["isaaclab", "train", "--task", run.task, "--checkpoint", str(student.checkpoint), *student.record["args"]]
    print(
        f"Compare the two, or train on:\n  {shlex.join(['actionlab', 'eval', policy, str(out)])}\n  {shlex.join(train)}"
    )


def sysid(log: Path, out: Path, robot: Path | None) -> None:
    """Estimate a two-wheeled robot's sensors and motors from its log, and write robot.yaml and report.html."""
    from ..sysid.figures import read_figures
    from ..sysid.log import read_log

    require_writable(out / "robot.yaml")
    if robot and robot.resolve() == (out / "robot.yaml").resolve():
        raise UserError(f"The result would replace {robot}. Choose another --out.")
    figures = read_yaml(shipped("figures")["evobot"])
    figures, columns = read_figures(robot, figures) if robot else figures, read_log(log)

    from ..sysid.identify import identify

    result = identify(columns, figures)
    write_together({out / "robot.yaml": result.robot_file(), out / "report.html": result.report(log.name)})
    print("\n".join(f"{name:22}{value}".rstrip() for name, value in result.rows()))
    print(f"Wrote robot.yaml and report.html to {out}.")
