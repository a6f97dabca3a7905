"""Copies a run's last weights into the assets package: ``python scripts/ship_policy.py RUN NAME``."""

import sys

from actionlab.policy.checkpoint import load_checkpoint, write_checkpoint
from actionlab.policy.run import Run, write_record
from actionlab_assets import POLICIES

source, name = sys.argv[1:]
run = Run.open(source)
content = load_checkpoint(run.checkpoint)
content.pop("optimizer_state_dict", None)
write_checkpoint(POLICIES / name / "model.pt", content)
write_record(POLICIES / name, run.record)
