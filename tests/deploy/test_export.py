"""ONNX and C exports. ``export`` itself compares both with the policy in its simulator, saturating inputs included."""

import ctypes
import functools
import json
import math
import runpy
import shutil
import subprocess
from unittest import mock

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from isaaclab.envs import mdp
from isaaclab.managers import EventTermCfg, SceneEntityCfg

import actionlab
import legs_task
from actionlab.common.errors import UserError
from actionlab.common.names import SPACES
from actionlab.common.outputs import write_together
from actionlab.deploy import export as exporting
from actionlab.deploy.blueprint import blueprint_of
from actionlab.deploy.c_files import to_c
from actionlab.deploy.compiled import C_FLAGS, CompiledController
from actionlab.deploy.controller import DIGIT, Controller
from actionlab.deploy.recording import Recorder, make_nominal
from actionlab.isaac.session import open_policy
from actionlab.policy.run import Run
from helpers import DATA, EVOBOT, GAIT, GO1, ROOT, joints, shipped_policies, slow, untrained

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    @functools.cache
    def export(name):
        folder = tmp_path_factory.mktemp(name)
        with mock.patch.object(exporting.Export, "add_programs"):  # the tests of sim2sim cover them
            return folder, actionlab.export(name, folder).differences

    return export


def open_onnx(folder):
    session = onnxruntime.InferenceSession(folder / "policy.onnx")
    return session, {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}


@pytest.mark.parametrize("name", shipped_policies())
def test_shipped_policies_agree_in_torch_onnx_and_c(exported, name):
    assert set(exported(name)[1]) == {"controller", "policy.onnx", "controller.c"}
    assert max(exported(name)[1].values()) <= 1e-4


def test_the_papers_networks_and_inputs_export_too(tmp_path):
    differences = exporting.export(untrained(tmp_path, GAIT, "presets=paper,tarc3,delta_velocity_ms")).differences
    assert max(differences.values()) <= 1e-4


@pytest.mark.parametrize(
    "space", [space if space in ("velocity", "delta_position_ms") else slow(space) for space in SPACES]
)
def test_the_metadata_alone_gives_the_simulators_torque(tmp_path, space):
    scales = {
        f"{leg}_{part}_joint": 3.123456 + 3 * i + j
        for i, leg in enumerate(("FR", "FL", "RR", "RL"))
        for j, part in enumerate(("hip", "thigh", "calf"))
    }
    update = "control" if space == "velocity" else "physics"
    run = untrained(
        tmp_path,
        GO1,
        f"presets={space}",
        "env.decimation=1",
        f"env.actions.joints.c3={scales}",
        f"env.actions.joints.update={update}",
    )
    actionlab.export(run.checkpoint, tmp_path)
    session, meta = open_onnx(tmp_path)
    c1, c2, c3, c4, default, effort = (np.array(meta[key]) for key in ("c1", "c2", "c3", "c4", "default", "effort"))
    assert meta["c3"] == pytest.approx([scales[name] for name in meta["joint_names"]], rel=1e-7)
    names = [output.name for output in session.get_outputs()]
    with open_policy(run, 1, finish=make_nominal) as trained:
        env, recorder = trained.env, Recorder(trained, blueprint_of(run.task, trained.spec, trained.policy))
        state, h = np.zeros(session.get_inputs()[-1].shape, np.float32), 0
        for _ in range(10):
            readings = {name: value[0].numpy() for name, value in recorder.step().readings.items()}
            out = dict(zip(names, session.run(None, readings | {"state": state}), strict=True))
            q, qd, state = readings["joint_position"], readings["joint_velocity"], out["next_state"]
            h = np.clip(h + out["action"], -np.array(meta["h_limit"]), meta["h_limit"])
            by_law = c1 * (q - default) + c2 * qd + c3 * out["action"] + c4 * h
            by_drive = (
                out["feed_forward"]
                + out["kp"] * (out["target_position"] - q)
                + out["kd"] * (out["target_velocity"] - qd)
            )
            for torque in (by_law.clip(-effort, effort), by_drive.clip(-effort, effort), out["torque"]):
                assert torque == pytest.approx(joints(env).torque[0].numpy(), abs=2e-3)


def test_an_export_that_differs_fails_and_writes_nothing(tmp_path, monkeypatch):
    def unclipped(spec):
        return {
            name: text.replace("clip(action, -action_limit[i], action_limit[i])", "action")
            for name, text in to_c(spec).items()
        }

    monkeypatch.setattr(exporting, "to_c", unclipped)
    (tmp_path / "controller.c").write_text("mine")
    with pytest.raises(UserError, match="controller.c differs"):
        actionlab.export("evobot", tmp_path, force=True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("controller.c", "mine")]


def test_a_bad_reading_gives_an_error_and_a_safe_torque(exported):
    folder = exported("go1-deploy")[0]
    meta = open_onnx(folder)[1]
    controller = CompiledController(folder, meta)
    good = {reading["name"]: np.zeros(reading["size"]) for reading in meta["inputs"]}
    position, velocity = np.array(meta["default"]) + 0.2, np.full(12, 2.0)
    assert controller.torque(position, velocity)[0] < 0  # before the first step
    assert controller.step(good) == 0
    assert controller.step(good | {"gravity": [0, math.inf, 0]}) == -1
    status, torque = controller.torque(position, velocity)
    assert (status, torque.tolist()) == (-2, [-1.0] * 12)
    assert controller.step(good) == controller.torque(position, velocity)[0] == 0
    status, torque = controller.torque(position, [math.nan, *velocity[1:]])
    assert (status, torque.tolist()) == (-1, [0.0] + [-1.0] * 11)


@pytest.mark.parametrize("bad", [math.nan, math.inf, -1e30])
def test_onnx_is_as_safe_on_a_bad_reading_and_recovers(exported, bad):
    folder = exported("go1-deploy")[0]
    session, meta = open_onnx(folder)
    compiled, state = CompiledController(folder, meta), np.zeros(session.get_inputs()[-1].shape, np.float32)
    good = {reading["name"]: np.full(reading["size"], 0.2, np.float32) for reading in meta["inputs"]}
    good["joint_velocity"][:] = 2.0
    names = [output.name for output in session.get_outputs()]
    for step in range(8):
        readings = good | {"gravity": np.float32([0, bad, 0])} if step == 3 else good
        out = dict(zip(names, session.run(None, readings | {"state": state}), strict=True))
        state = out["next_state"]
        assert compiled.step(readings) == (-1 if step == 3 else 0)
        assert out["torque"] == pytest.approx(
            compiled.torque(good["joint_position"], good["joint_velocity"])[1], abs=1e-3
        )
        assert all(np.isfinite(values).all() for values in out.values())
        assert out["hold"] == compiled.state["hold"]
        if step == 3:
            assert (out["hold"], out["torque"].tolist(), out["kd"].tolist()) == (0, [-1.0] * 12, [0.5] * 12)
            assert not np.any([out[name] for name in ("action", "kp", "feed_forward", "target_velocity")])


@pytest.mark.parametrize("name", ["go1-tarc4", "rccar"])
def test_old_runtimes_can_load_the_model(exported, name):
    model = onnx.shape_inference.infer_shapes(onnx.load(exported(name)[0] / "policy.onnx"), strict_mode=True)
    graph = model.graph
    assert (model.ir_version, [opset.version for opset in model.opset_import]) == (8, [17])
    types = {value.type.tensor_type.elem_type for value in (*graph.input, *graph.value_info, *graph.output)}
    types |= {attribute.t.data_type for node in graph.node for attribute in node.attribute}
    assert onnx.TensorProto.FLOAT in types
    assert onnx.TensorProto.DOUBLE not in types | {tensor.data_type for tensor in graph.initializer}
    assert not {"If", "Loop", "NonZero", "IsNaN", "IsInf"} & {node.op_type for node in graph.node}


def test_the_clock_does_not_drift_in_a_day():
    with open_policy(Run.open("go1-tarc4"), 1) as session:
        blueprint = blueprint_of("", session.spec, session.policy)
    blueprint.control_period = 0.005
    controller, day = Controller(blueprint), 24 * 3600 * 200
    readings = [torch.zeros(reading.size) for reading in blueprint.readings]
    fresh = controller.unpack(torch.zeros(sum(controller.state_sizes)))

    def count(state):
        coarse, fine = controller.unpack(state).clock.tolist()
        return int(coarse) * int(DIGIT) + int(fine)

    # Each step adds the same whole number exactly, wherever the clock stands. So a day's steps add its multiple.
    tick, turn = count(controller(*readings, controller.pack(fresh)).next_state), int(DIGIT) ** 2
    for start in (0, turn - 1, turn // 2 + 12345, day * tick % turn):
        state = controller.pack(
            fresh._replace(steps=torch.tensor([DIGIT]), clock=torch.tensor(divmod(start, int(DIGIT))).float())
        )
        for _ in range(50):
            state = controller(*readings, state).next_state
        assert count(state) == (start + 50 * tick) % turn
    steps = day + 5
    assert steps * tick % turn / turn == pytest.approx(steps * 0.005 * blueprint.clock_hz % 1, abs=1e-6)


def test_a_weak_motor_is_asked_for_enough_to_reach_its_limit(tmp_path):
    (tmp_path / "robot.yaml").write_text("motor: {torque_constant: 0.8, torque_limit: 24}")
    run = untrained(tmp_path, EVOBOT, f"env.robot_file={tmp_path / 'robot.yaml'}", "env.actions.joints.c3=1e4")
    actionlab.export(run.checkpoint, tmp_path)
    session, meta = open_onnx(tmp_path)
    readings = {reading["name"]: np.full(reading["size"], 0.3, np.float32) for reading in meta["inputs"]}
    (torque,) = session.run(["torque"], readings | {"state": np.zeros(session.get_inputs()[-1].shape, np.float32)})
    assert (0.8 * np.abs(torque)).tolist() == pytest.approx([24, 24])


def test_the_export_has_the_nominal_gains_whatever_events_do(tmp_path):
    def task():
        cfg = legs_task.LegsEnvCfg(decimation=3)
        params = {"asset_cfg": SceneEntityCfg("robot"), "stiffness_distribution_params": (2, 3), "operation": "scale"}
        for mode in ("startup", "reset"):
            cfg.events[mode] = EventTermCfg(func=mdp.randomize_actuator_gains, mode=mode, params=dict(params))
        return cfg

    actionlab.register("Legs-Gains", task, legs_task.LegsAgentCfg)
    actionlab.export(untrained(tmp_path, "Legs-Gains").checkpoint, tmp_path)
    assert open_onnx(tmp_path)[1]["c1"] == [-35] * 12


def test_the_check_compares_torques_with_the_simulator(monkeypatch):
    def with_a_wrong_gain(*args):
        blueprint = blueprint_of(*args)
        blueprint.joints[3].spec.law.c2 = blueprint.joints[3].spec.source.c2 = -0.6
        return blueprint

    monkeypatch.setattr(exporting, "blueprint_of", with_a_wrong_gain)
    with pytest.raises(UserError, match="controller differs from the simulator"):
        exporting.export(Run.open("go1"))


def test_joints_are_found_by_name(exported):
    folder = exported("evobot")[0]
    find, index = CompiledController(folder, open_onnx(folder)[1]).library.controller_find_joints, (ctypes.c_int * 2)()
    assert find((ctypes.c_char_p * 3)(b"right_wheel_joint", b"left_wheel", b"left_wheel_joint"), 3, index) == 0
    assert list(index) == [2, 0]
    assert find((ctypes.c_char_p * 1)(b"right_wheel_joint"), 1, index) == -3
    assert list(index) == [-1, 0]


def test_names_stay_text_in_c(tmp_path):
    with open_policy(Run.open("evobot"), 1) as session:
        spec = blueprint_of('x */ #error "task"', session.spec, session.policy)
    spec.joints[0].spec.name, spec.readings[-1].meaning = 'a"\\\n??/ é', "*/ #error /*\n\\"
    write_together({tmp_path / name: text for name, text in to_c(spec).items()})
    subprocess.run(["cc", *C_FLAGS, "-Werror", "-c", "controller.c"], cwd=tmp_path, check=True)
    names = (ctypes.c_char_p * 2).in_dll(
        CompiledController(tmp_path, spec.metadata()).library, "controller_joint_names"
    )
    assert names[0].decode() == spec.joints[0].spec.name


def profile(time):
    return [(0, 0), (0.5, 0.5), (-0.5, -0.5), (0.5, 1), (0, 0)][int(time + 1e-6) % 10 // 2]


@pytest.mark.skipif(
    not (shutil.which("arm-none-eabi-gcc") and shutil.which("qemu-system-arm")), reason="needs the Arm tools"
)
def test_evobot_fits_a_cortex_m4f_and_gives_the_hosts_torques(exported):
    figures = runpy.run_path(ROOT / "scripts" / "cortex_m4" / "measure.py")["measure"](exported("evobot")[0])
    assert figures["largest torque difference [N m]"] < 30e-4
    assert figures["flash [bytes]"] <= 64_000
    assert figures["RAM [bytes]"] <= 4_000
    assert figures["instructions per controller_torque"] < figures["instructions per controller_step"] / 50


def test_the_example_in_c_runs(exported, tmp_path):
    folder = exported("evobot")[0]
    sources = [ROOT / "examples" / "balance.c", folder / "controller.c"]
    subprocess.run(["cc", *C_FLAGS, "-Werror", f"-I{folder}", *sources, "-lm", "-o", tmp_path / "balance"], check=True)
    assert float(subprocess.check_output([tmp_path / "balance"]).split()[-1]) == pytest.approx(0.5, abs=0.05)


def test_a_stored_export_of_format_1_runs():
    session, meta = open_onnx(DATA / "export_format_1")
    readings = {reading["name"]: np.full(reading["size"], 0.3, np.float32) for reading in meta["inputs"]}
    controller = CompiledController(DATA / "export_format_1", meta)
    assert (meta["format"], controller.step(readings)) == (1, 0)
    action = session.run(["action"], readings | {"state": np.zeros(session.get_inputs()[-1].shape)})[0]
    assert controller.state["action"] == pytest.approx(action, abs=1e-4)
