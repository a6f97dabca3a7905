"""The trained policy, `play`, `policy.onnx` and the C file give the same torques, on random tasks."""

import itertools
import json

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from isaaclab.actuators import DCMotorCfg, IdealPDActuatorCfg, ImplicitActuatorCfg
from isaaclab.envs import mdp
from isaaclab.managers import ObservationGroupCfg, ObservationTermCfg, SceneEntityCfg

import actionlab
import legs_task
from actionlab.common.names import SPACES
from actionlab.deploy.compiled import CompiledController
from actionlab.mdp import observations
from actionlab_assets.go1 import JOINTS
from helpers import BACK_ENDS, play, runner_on

pytestmark = pytest.mark.integration
NUMBERS = itertools.count()

joint_lists = st.lists(st.sampled_from(JOINTS), min_size=2, max_size=12, unique=True)
treatments = st.fixed_dictionaries(
    {
        "scale": st.sampled_from([None, 0.25, -2.0]),
        "clip": st.sampled_from([None, (-0.2, 0.15)]),
        "history_length": st.sampled_from([0, 2, 3]),
    }
)
actuators = st.sampled_from(
    [
        ImplicitActuatorCfg(joint_names_expr=[".*"], stiffness=20.0, damping=0.5, joint_effort_limit=6.0),
        IdealPDActuatorCfg(
            joint_names_expr=[".*"], stiffness={".*_hip_joint": 9.0}, damping=0.3, actuator_effort_limit=4.0
        ),
        IdealPDActuatorCfg(joint_names_expr=[".*"], stiffness=12.0, damping=None, actuator_effort_limit=5.0),
        DCMotorCfg(
            joint_names_expr=[".*"],
            stiffness=25.0,
            damping=0.4,
            actuator_effort_limit=7.0,
            saturation_effort=8.0,
            actuator_velocity_limit=6.0,
        ),
    ]
)
motors = st.builds(
    actionlab.MotorCfg, strength=st.sampled_from([0.8, 1.0, 1.3]), speed_limit=st.sampled_from([None, 3.1])
)


@st.composite
def tasks(draw):
    cfg, driven, space = legs_task.LegsEnvCfg(), draw(joint_lists), draw(st.sampled_from([*SPACES, None, None]))
    cfg.scene.robot.actuators = {"legs": draw(actuators).replace(armature=0.01)}
    cfg.actions, group = legs_task.ActionsCfg(legs=None), ObservationGroupCfg()
    if space is None:
        cfg.actions.joints = mdp.JointPositionActionCfg(
            asset_name="robot", joint_names=driven, scale=0.7, preserve_order=draw(st.booleans())
        )
    else:
        gains = {"kp": 15.0, "kd": 0.4, "position_scale": 0.8, "velocity_scale": 20.0, "torque_scale": 9.0}
        update = draw(st.sampled_from(["physics", "control"]))
        cfg.actions.joints = getattr(
            actionlab.action_presets(driven, motor=draw(motors), update=update, **gains), space
        )
        group.integrator = ObservationTermCfg(func=observations.integrator, **draw(treatments))
    shortest = draw(st.integers(1, 2))
    hold = cfg.actions.hold = actionlab.HoldCfg(min_steps=shortest, max_steps=shortest + draw(st.integers(0, 3)))
    hold.adaptive = hold.max_steps > shortest and draw(st.booleans())
    for name, func in (("position", mdp.joint_pos_rel), ("velocity", mdp.joint_vel)):
        chosen = draw(st.none() | joint_lists)
        entity = SceneEntityCfg("robot", joint_names=chosen, preserve_order=draw(st.booleans()))
        setattr(group, name, ObservationTermCfg(func=func, params={"asset_cfg": entity}, **draw(treatments)))
    group.last_action = ObservationTermCfg(func=mdp.last_action, **draw(treatments))
    group.clock = ObservationTermCfg(func=observations.clock, params={"frequency": 17.0}, **draw(treatments))
    if draw(st.integers(0, 3)) == 3:
        group.history_length, group.history_order = 2, "time"
    cfg.observations = {"policy": group}
    return cfg


def readings_at(step, meta, defaults):
    """Only the metadata says which joints a reading has."""
    readings = {}
    for reading in meta["inputs"]:
        joints = reading["meaning"].partition(" of ")[2].split(", ")
        joints = meta["joint_names"] if reading["name"].startswith("joint_") else joints
        position, velocity = np.float32([legs_task.scripted_state(joint, step) for joint in joints]).T
        is_position = "position" in reading["name"]
        readings[reading["name"]] = position + np.float32([defaults[j] for j in joints]) if is_position else velocity
    return readings


@pytest.mark.parametrize(("trained_on", "played_on"), list(zip(BACK_ENDS, BACK_ENDS[-1:] + BACK_ENDS, strict=False)))
@settings(max_examples=3, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(cfg=tasks())
def test_all_four_give_the_same_torques(tmp_path_factory, trained_on, played_on, cfg):
    name, folder = f"Random{next(NUMBERS)}", tmp_path_factory.mktemp("run")
    actionlab.register(name, lambda: cfg.copy(), legs_task.LegsAgentCfg)
    with runner_on(name, f"physics={trained_on}", log_dir=folder) as runner:
        runner.alg.actor.mlp[-1].weight.data.uniform_(-0.7, 0.7)  # actions that vary, and that reach their limits
        runner.learn(1)
        with torch.inference_mode():
            trained = legs_task.torques_of(runner.env, runner.get_inference_policy())
        robot = runner.env.unwrapped.scene["robot"]
        defaults = dict(zip(robot.joint_names, robot.data.default_joint_pos.torch[0].tolist(), strict=True))
    moved = (folder / "model_0.pt").rename(tmp_path_factory.mktemp("elsewhere") / "best.pt")
    played = play(name, moved, f"physics={played_on}", watch=legs_task.torques)

    assert actionlab.export(moved, folder).back_end == trained_on
    session = onnxruntime.InferenceSession(folder / "policy.onnx")
    meta = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    compiled, state = CompiledController(folder, meta), np.zeros(session.get_inputs()[-1].shape, np.float32)
    for step in range(legs_task.STEPS):
        readings = readings_at(step, meta, defaults)
        by_onnx, state = session.run(["torque", "next_state"], readings | {"state": state})
        compiled.step(readings)
        _, by_c = compiled.torque(readings["joint_position"], readings["joint_velocity"])
        expected = pytest.approx([trained[joint][step] for joint in meta["joint_names"]], abs=2e-3)
        assert [played[joint][step] for joint in meta["joint_names"]] == expected
        assert (by_onnx * meta["strength"]).tolist() == expected
        assert (by_c * meta["strength"]).tolist() == expected
    assert max(np.ptp(trained[joint]) for joint in meta["joint_names"]) > 0.1
