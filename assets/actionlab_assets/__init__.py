"""Robot figures, USD models, articulation configurations and trained policies."""

from pathlib import Path

from actionlab.common.shipped import register_files

DATA = Path(__file__).with_name("data")
POLICIES = Path(__file__).with_name("policies")

register_files("policy", {file.parent.name: file.parent for file in sorted(POLICIES.glob("*/model.pt"))})
register_files("robot", {name: DATA / f"{name}.usda" for name in ("evobot", "go1", "rccar")})
