"""Retrains shipped policies, each by the ``command.txt`` in its folder, and replaces their weights with the result."""

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from actionlab.common.errors import UserError
from actionlab.common.outputs import write_together
from actionlab.policy.checkpoint import checkpoint_bytes, load_checkpoint
from actionlab.policy.record import RECORD
from actionlab.policy.run import Run
from actionlab_assets import POLICIES

COMMAND = "command.txt"


def command_of(run: Run) -> str:
    """Returns the command that gives a run, which must have finished and have had nothing but presets."""
    record, own = run.record, load_checkpoint(run.checkpoint, tensors=False)["actionlab"]
    if overrides := [arg for arg in record.args if not arg.startswith("presets=")]:
        raise UserError(f"{run.name} was trained with {shlex.join(overrides)}. Put that into the task's recipe.")
    if own["iteration"] != own["schedule_length"]:
        raise UserError(f"{run.name} has had {own['iteration']} of its {own['schedule_length']} iterations.")
    options = ["--seed", str(record.seed), "--max_iterations", str(own["iteration"])]
    return shlex.join(["isaaclab", "train", "--task", record.task, *record.args, *options])


def train(command: str) -> Run:
    """Runs a command in a folder of its own, which is kept for its logs."""
    folder = Path(tempfile.mkdtemp(prefix="actionlab-ship-"))
    subprocess.run(shlex.split(command), cwd=folder, check=True)
    (record,) = folder.glob(f"logs/*/*/*/{RECORD}")
    return Run.open(record.parent)


def ship(name: str, finished: str | None) -> None:
    folder = POLICIES / name
    if not (folder / COMMAND).is_file():
        raise UserError(f"Write the command that trains {name} into {folder / COMMAND}.")
    command = (folder / COMMAND).read_text(encoding="utf-8").strip()
    run = train(command) if finished is None else Run.open(finished)
    if (given := command_of(run)) != command:
        raise UserError(f"{folder / COMMAND} has `{command}`, but the run is that of `{given}`.")
    content = load_checkpoint(run.checkpoint)
    content.pop("optimizer_state_dict", None)
    write_together({folder / "model.pt": checkpoint_bytes(content), folder / RECORD: run.record.to_json()})
    print(f"Shipped {run.checkpoint} as {name}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", metavar="NAME")
    parser.add_argument("--run", help="a run that the command has already given, to ship in place of a new one")
    arguments = parser.parse_args()
    try:
        for name in arguments.names:
            ship(name, arguments.run)
    except UserError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
