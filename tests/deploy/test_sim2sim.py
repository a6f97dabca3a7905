"""`actionlab sim2sim`, and the `run.py` that an export holds."""

import ast
import io
import json
import os
import signal
import struct
import subprocess
import sys
import time

import numpy as np
import pytest

import plain_models
from actionlab.apps.cli import main
from actionlab.deploy.runner import machine, unitree
from actionlab.deploy.runner.console import operate
from actionlab.deploy.runner.messages import DEFINITIONS, Layout, Message, dds_types, unitree_crc
from actionlab.deploy.runner.policy import Policy
from actionlab.deploy.sim2sim.served import PERIOD, Server, SimulatedRobot
from actionlab_tasks.go2.model import description
from helpers import ROOT, slow

pytestmark = pytest.mark.integration
GO1_XML = plain_models.go1()
POLICY = "go2"


def sim2sim(capsys, export, model, *words):
    code = main(["sim2sim", str(export), "--model", str(model), *map(str, words)])
    return code, "".join(capsys.readouterr())


@pytest.mark.parametrize("name", [POLICY, "evobot-adaptive"])
def test_a_shipped_policy_passes_without_isaac_lab(export_of, tmp_path, name):
    (model := tmp_path / "evobot.xml").write_text(plain_models.evobot())
    words = ["sim2sim", export_of(name), "--model", description() if name == POLICY else model]
    words += ["--json", tmp_path / "out.json", "--report", tmp_path / "out.html"]
    program = (
        "import sys; from actionlab.apps.cli import main; code = main(); assert 'torch' not in sys.modules; exit(code)"
    )
    done = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    trials = json.loads((tmp_path / "out.json").read_bytes())["trials"]
    assert {trial["delay"] for trial in trials} == {0.0, 0.02}
    assert trials[0]["measured"] == pytest.approx(trials[0]["stored"], abs=0.06)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("", "", None),
        ('"FL_thigh_joint" axis="0 1 0"', '"FL_thigh_joint" axis="0 -1 0"', "axis of 'FL_thigh_joint' is reversed"),
        ("R_hip_joint", "swap", "'FR_hip_joint' is where 'RR_hip_joint' should be"),
        ('mass="5.204"', 'mass="30.7"', "mass is 38.2 kg, and was 12.7 kg"),
        ("RL_calf_joint", "knee", "drives the joint 'RL_calf_joint'"),
    ],
)
def test_a_wrong_model_fails_with_its_cause(tmp_path, capsys, short_export, old, new, cause):
    text = GO1_XML.replace(old, new)
    if new == "swap":
        text = text.replace("Fswap", "RR_hip_joint").replace("Rswap", "FR_hip_joint")
    (tmp_path / "go1.xml").write_text(text)
    code, output = sim2sim(capsys, short_export, tmp_path / "go1.xml")
    assert code == bool(cause), output
    assert (cause or "Passed") in output


@pytest.fixture(scope="module")
def short_export(tmp_path_factory):
    import actionlab

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("actionlab.deploy.reference._LONGEST_S", 2.0)
        actionlab.export("go1-deploy", folder := tmp_path_factory.mktemp("go1"))
    return folder


def test_an_old_export_is_refused_with_the_remedy(capsys):
    code, output = sim2sim(capsys, ROOT / "tests" / "data" / "export_format_1", description())
    assert code == 1
    assert "has no reference.json. Write the folder with `actionlab export`" in output


# Unitree's C structures, as its SDK packs them for the CRC.
IN_C = {
    ("unitree_go", "LowCmd"): "<4B4IH2x" + "B3x5f3I" * 20 + "4B55Bx2I",
    ("unitree_go", "LowState"): "<4B4IH2x13fB3x" + "B3x7fB3x3I" * 20 + "4BiH4B15H8hI41B3xf2B2x2f4H2I",
    ("unitree_hg", "LowCmd"): "<2B2x" + "B3x5fI" * 35 + "5I",
    ("unitree_hg", "LowState"): "<2I2B2xI13fh2x" + "B3x4f2hf7I" * 35 + "40B5I",
}


def bit_by_bit(content):
    remainder = 0xFFFFFFFF
    for (word,) in struct.iter_unpack("<I", content):
        remainder ^= word
        for _ in range(32):
            remainder = (remainder << 1 & 0xFFFFFFFF) ^ (0x04C11DB7 if remainder >> 31 else 0)
    return remainder


@pytest.mark.parametrize(("package", "name"), IN_C)
def test_messages_have_the_bytes_and_the_crc_of_unitrees_definitions(package, name):
    kinds, numbers = dds_types(package), []

    def filled(kind):
        if len(kind) == 1:
            numbers.append(len(numbers) % 100 + 1)
            return numbers[-1]
        fields = {}
        for label, own in (field.split(":") for field in DEFINITIONS[package][kind].split()):
            stem = own.rstrip("0123456789")
            fields[label] = filled(own) if stem == own else [filled(stem) for _ in range(int(own[len(stem) :]))]
        return kinds[kind](**fields)

    sample, layout = filled(name), Layout(package, name)
    message = Message(layout, sample.serialize())  # Cyclone's own serialiser
    motors = "motor_cmd" if name == "LowCmd" else "motor_state"
    assert len(message.content) == layout.size
    assert message[f"{motors}.dq"].tolist() == [motor.dq for motor in getattr(sample, motors)]
    assert message["crc"] == numbers[-1]
    assert layout.crc_of(message.content) == bit_by_bit(struct.pack(IN_C[package, name], *numbers)[:-4])
    assert unitree_crc(b"43218765") == 0x49E3C2FB  # CRC-32/MPEG-2 of "12345678"


class Spoilt(SimulatedRobot):
    patience = 5.0
    spoil = staticmethod(lambda reading: reading)

    def read(self):
        return self.spoil(super().read())


@pytest.fixture
def walking(short_export, tmp_path):
    (tmp_path / "go1.xml").write_text(
        GO1_XML.replace("<freejoint/>", '<freejoint/><geom type="box" size=".2 .05 .06"/>')
    )
    policy = Policy(short_export)
    robot = Spoilt(policy, tmp_path / "go1.xml")
    runner, before = machine.Machine(robot, policy, lambda text: None, io.StringIO()), robot.simulated_time()
    for request, seconds in (("stand", 0.01), ("confirm", 0.01), ("run", 0.01), ("stand", 2.1), ("run", 0.3)):
        runner.step()
        assert (robot.simulated_time() == before) == (runner.state == machine.WAITING)  # nothing is sent until then
        runner.request(request)
        for _ in range(round(seconds / PERIOD)):
            runner.step()
    assert runner.state == machine.RUN
    assert robot.plain.height > 0.22
    return runner


def is_damping(robot):
    return not np.any([robot.drive.kp, robot.drive.feed_forward, robot.drive.target_velocity]) and robot.drive.kd.all()


CAUSES = {
    "bad": lambda reading: reading._replace(gyroscope=np.array([0, np.nan, 0])),
    "tipped": lambda reading: reading._replace(orientation=np.array([0.8, 0.6, 0, 0])),
    "FL_hip_joint is beyond": lambda reading: reading._replace(position=reading.position + 1.3 * np.eye(12)[3]),
    "FR_calf_joint is overheated": lambda reading: reading._replace(temperature=85 * np.eye(12)[2]),
    "you asked": lambda reading: reading._replace(request="damp"),
    "readings have stopped": lambda reading: time.sleep(PERIOD),
    "late": None,
}


@pytest.mark.parametrize("cause", CAUSES)
def test_each_cause_damps_within_40_ms(walking, cause):
    robot = walking.robot
    robot.spoil = CAUSES[cause] or robot.spoil
    if cause in ("late", "readings have stopped"):
        robot.patience = unitree.Robot.patience
    if cause == "late":
        walking.policy.step = lambda *_: time.sleep(0.5)
    for _ in range(round(0.04 / PERIOD)):
        walking.step()
    assert is_damping(robot)
    assert cause in walking.cause


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
@pytest.mark.parametrize("where", ["policy", "between steps"])
def test_an_exception_or_ctrl_c_damps(walking, error, where):
    def fail(*_):
        raise error

    if where == "policy":
        walking.policy.step = fail
    with pytest.raises(error):
        operate(walking, fail if where != "policy" else lambda _: None)
    assert is_damping(walking.robot)


def test_targets_gains_and_torques_are_bounded(walking):
    robot, wild = walking.robot, np.full(12, 1e3)
    walking.policy.step = lambda *_: machine.Drive(wild, 0 * wild, wild, wild, wild)
    for _ in range(11):
        walking.step()
    drive, reading, known = robot.drive, walking.reading, robot.plain
    assert drive.target_position == pytest.approx(known.figure("high"))
    assert drive.kp.max() < 100
    assert drive.torque(reading.position, reading.velocity) == pytest.approx(known.figure("effort"))


def test_run_py_is_python_3_8_and_needs_nothing_of_ours(short_export):
    tree = ast.parse((short_export / "run.py").read_text(encoding="utf-8"), feature_version=(3, 8))
    modules = {a.name for n in ast.walk(tree) if isinstance(n, ast.Import) for a in n.names}
    modules |= {n.module for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)}
    assert {name.partition(".")[0] for name in modules} - sys.stdlib_module_names == {
        "numpy",
        "onnxruntime",
        "cyclonedds",
    }
    names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    names += [
        t.id
        for node in tree.body
        if isinstance(node, ast.Assign)
        for t in ast.walk(node.targets[0])
        if hasattr(t, "id")
    ]
    assert len(names) == len(set(names))
    done = subprocess.run([sys.executable, short_export / "run.py"], capture_output=True, text=True)
    assert "required: --interface" in done.stderr


@pytest.mark.parametrize("seconds", [12, slow(60)])
def test_run_py_stands_the_go2_up_walks_it_and_sits_it_down_over_dds(export_of, tmp_path, seconds):
    folder, domain = export_of(POLICY), 100 + os.getpid() % 100
    server = Server(SimulatedRobot(Policy(folder), description()), domain)
    words = [folder / "run.py", "--interface", "lo", "--domain", str(domain), "--log", tmp_path / "log.csv"]
    process = subprocess.Popen([sys.executable, "-I", *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    plain = server.robot.plain

    def go_on(seconds, button=None, forward=0.0):
        server.remote = unitree.REMOTE.pack(unitree.BUTTONS.get(button, 0), 0, 0, 0, forward)
        for _ in range(round(seconds / PERIOD)):
            server.step()

    try:
        assert "has not run on hardware" in process.stdout.readline()
        go_on(1.0)
        assert (server.commands, server.is_released) == (0, False)
        assert plain.height < 0.15
        while not server.commands:
            assert process.poll() is None and plain.data.time < 60
            process.stdin.write("y")
            process.stdin.flush()
            go_on(0.5)
        go_on(2.5, "stand")
        assert plain.height > 0.25
        go_on(seconds, "run", forward=0.4)
        assert plain.height > 0.2
        assert np.linalg.norm(plain.data.qvel[:2]) > 0.3
        assert np.linalg.norm(plain.data.qpos[:2]) > seconds / 6
        go_on(1.0)
        go_on(3.0, "sit")
        assert plain.height < 0.15
        assert is_damping(server.robot)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0
    finally:
        process.kill()
    assert server.corrupt_commands == 0
    assert len((tmp_path / "log.csv").read_text().splitlines()) > seconds / PERIOD


def test_another_robot_needs_only_a_short_class(short_export):
    example = ROOT / "examples" / "another_robot.py"
    assert len(example.read_text().splitlines()) <= 40
    environment = os.environ | {"PYTHONPATH": str(short_export)}
    command = [sys.executable, example, "--interface", "none"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    ) as process:
        process.stdin.write("y1")
        process.stdin.close()
        stood = any("State: stand up" in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
    assert stood
    assert process.returncode == 0
