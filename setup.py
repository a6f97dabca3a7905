"""Builds one distribution from three source roots. The version and description are those of extension.toml."""

import tomllib
from pathlib import Path

from setuptools import find_packages, setup

ROOTS = {"actionlab": "exts", "actionlab_tasks": "tasks", "actionlab_assets": "assets"}
manifest = tomllib.loads(Path(__file__).with_name("extension.toml").read_text(encoding="utf-8"))["package"]

setup(
    version=manifest["version"],
    description=manifest["description"],
    packages=[name for root in ROOTS.values() for name in find_packages(root)],
    package_dir={name: f"{root}/{name}" for name, root in ROOTS.items()},
    package_data={
        "": [
            "py.typed",
            "data/*",
            "templates/*",
            "studies/*.yaml",
            "format_1.json",
            "policies/*/actionlab.json",
            "policies/*/command.txt",
            "policies/*/model.pt",
        ]
    },
)
