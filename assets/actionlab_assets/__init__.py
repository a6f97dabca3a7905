"""Robot figures, USD models, articulation configurations and trained policies."""

from pathlib import Path

DATA = Path(__file__).with_name("data")
