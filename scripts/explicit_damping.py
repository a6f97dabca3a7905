"""Asks whether a sweep's returns depend on how the solver integrates the damping.

It evaluates seed 0 of each cell in a study's folder as it was trained, with the damping as a plain torque, and then
also without the motors' armature. For that it turns off the check that refuses unstable gains.
"""

import argparse
import dataclasses
import json
from pathlib import Path
from typing import Any
from unittest import mock

import torch

import actionlab
from actionlab.isaac.process import prepare_process

_SEED, _EPISODES = 101, 32


def return_of(checkpoint: Path) -> float:
    (result,) = actionlab.evaluate(str(checkpoint), "training", episodes=_EPISODES, seed=_SEED)
    return result.metrics["return"]["mean"]


def explicit_return_of(checkpoint: Path, keeps_armature: bool) -> float:
    from actionlab.actions import generalized

    describe = generalized.Actuators.of

    def without_drives(asset: Any, names: list[str]) -> generalized.Actuators:
        if not keeps_armature:
            asset.write_joint_armature_to_sim_index(armature=torch.zeros(asset.num_instances, asset.num_joints))
        actuators = describe(asset, names)
        return dataclasses.replace(actuators, has_drive=torch.zeros_like(actuators.has_drive))

    with (
        mock.patch.object(generalized.Actuators, "of", without_drives),
        mock.patch.object(generalized, "check_stability"),
    ):
        return return_of(checkpoint)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of `actionlab study go1-sweep`")
    folder = parser.parse_args().folder
    prepare_process()
    for file in sorted(folder.glob("trials/*/result.json")):
        trial, checkpoint = json.loads(file.read_bytes()), file.with_name("model.pt")
        if trial["seed"] == 0 and trial["status"] == "done":
            print(
                f"{trial['point']}: implicit {return_of(checkpoint):.1f}, "
                f"explicit {explicit_return_of(checkpoint, keeps_armature=True):.1f}, "
                f"without armature {explicit_return_of(checkpoint, keeps_armature=False):.1f}"
            )
