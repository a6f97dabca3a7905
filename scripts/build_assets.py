"""Writes the USD files in the assets package from the figures beside them."""

from actionlab_assets import DATA
from actionlab_assets.catalog import BUILDERS

for name, build in BUILDERS.items():
    (DATA / f"{name}.usda").write_text(build(), encoding="utf-8")
    print(DATA / f"{name}.usda")
