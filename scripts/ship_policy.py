"""Copies a run's last weights into the assets package: ``python scripts/ship_policy.py RUN NAME``."""

import sys

from actionlab.common.outputs import write_together
from actionlab.policy.checkpoint import checkpoint_bytes, load_checkpoint
from actionlab.policy.record import RECORD
from actionlab.policy.run import Run
from actionlab_assets import POLICIES

source, name = sys.argv[1:]
run = Run.open(source)
content = load_checkpoint(run.checkpoint)
content.pop("optimizer_state_dict", None)
write_together(
    {POLICIES / name / "model.pt": checkpoint_bytes(content), POLICIES / name / RECORD: run.record.to_json()}
)
