"""System identification, and the logs and robot files that it reads."""

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from actionlab.apps.cli import main
from actionlab.common.errors import UserError
from actionlab.sysid import log as logs
from actionlab.sysid.log import MAX_BYTES
from actionlab_assets.evobot import FIGURES
from actionlab_tasks.evobot.drive_log import simulate_log
from actionlab_tasks.evobot.robot_file import read_figures
from actionlab_tasks.evobot.sysid.columns import COLUMNS
from actionlab_tasks.evobot.sysid.identify import identify
from helpers import DATA, ROOT

pytestmark = pytest.mark.unit
EXAMPLE_LOG = ROOT / "examples" / "simulated_log.csv"
LOGGED = yaml.safe_load((DATA / "logged_robot.yaml").read_bytes())["motor"]
HEADER = ",".join(COLUMNS)


def read_log(path):
    return logs.read_log(path, COLUMNS)


def assert_recovered(estimates, motor):
    found = {name: estimates[name].value for name in motor}
    assert found.pop("delay") == pytest.approx(motor["delay"], abs=0.0026)
    assert found == pytest.approx({name: motor[name] for name in found}, rel=0.05)


def test_the_command_writes_a_robot_file_and_a_report(tmp_path):
    assert main(["sysid", str(EXAMPLE_LOG), "--out", str(tmp_path)]) == 0
    figures = read_figures(tmp_path / "robot.yaml", FIGURES)
    assert {name: figures["motor"][name] for name in LOGGED} == pytest.approx(LOGGED, rel=0.05)
    assert figures["sensors"]["left_current"] == pytest.approx([-0.12, 9.68e-3], rel=0.1)
    assert "data:image/png" in (tmp_path / "report.html").read_text()


@pytest.mark.integration
def test_another_robots_hidden_figures_are_found(tmp_path):
    motor = {
        "torque_limit": 28,
        "speed_limit": 62,
        "torque_constant": 0.9,
        "response_time": 0.005,
        "friction": 0.7,
        "delay": 0,
    }
    (tmp_path / "robot.yaml").write_text(yaml.safe_dump({"motor": motor}))
    log = simulate_log(str(tmp_path / "robot.yaml"), seed=1)
    assert_recovered(identify({name: log[name].to_numpy() for name in log}, FIGURES).estimates, motor)


def test_uneven_time_stamps_give_the_same_answer():
    log, random = read_log(EXAMPLE_LOG), np.random.default_rng(0)
    log["time"] = 1.7e9 + log["time"] + random.uniform(-0.001, 0.001, len(log["time"]))
    kept = random.random(len(log["time"])) > 0.02
    assert_recovered(identify({name: values[kept] for name, values in log.items()}, FIGURES).estimates, LOGGED)


@pytest.mark.parametrize(
    ("rows", "unknown", "known"),
    [
        (
            slice(0, 590),
            {"delay", "response_time", "torque_limit", "speed_limit", "torque_constant", "friction"},
            {"pitch offset"},
        ),
        (slice(0, 980), {"torque_limit", "speed_limit"}, {"delay", "response_time"}),
        (slice(700, None), {"pitch offset", "left_current noise"}, {"delay", "speed_limit"}),
    ],
)
def test_it_says_what_a_log_cannot_determine(rows, unknown, known):
    result = identify({name: values[rows] for name, values in read_log(EXAMPLE_LOG).items()}, FIGURES)
    missing = {name for name, estimate in result.estimates.items() if estimate.value is None}
    assert unknown <= missing
    assert not known & missing
    assert all(result.after["motor"][name] == FIGURES["motor"][name] for name in missing & FIGURES["motor"].keys())
    assert all(f"as it was: {name}" in result.robot_file() for name in unknown)


@given(
    order=st.permutations(range(len(COLUMNS))),
    delimiter=st.sampled_from(",;\t"),
    comma=st.booleans(),
    case=st.sampled_from([str.upper, str.title, str]),
    top=st.sampled_from(["", "\ufeff", "Drive 3, hall; time of day\n\n", "\ufeffÜbung\n"]),
    blank=st.sampled_from(["", "\n", "{0}{0}\n"]),
    end=st.sampled_from(["\n", "\r\n"]),
)
def test_logs_as_people_save_them(tmp_path_factory, order, delimiter, comma, case, top, blank, end):
    table = np.arange(1, 31).reshape(3, 10) * np.array([1.001, -1e-7, *[0.37] * 8])
    number = lambda value: f'"{value!r}"'.replace(".", ",") if comma else repr(value)  # noqa: E731
    lines = [[case(list(COLUMNS)[i]) for i in order], *([number(row[i]) for i in order] for row in table.tolist())]
    path = tmp_path_factory.getbasetemp() / "log.csv"
    path.write_text(
        top + "".join(delimiter.join(line) + "\n" + blank.format(delimiter) for line in lines), "utf-8", newline=end
    )
    assert np.array_equal(np.stack(list(read_log(path).values()), axis=1), table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\n" + HEADER.replace(",pitch_rate", ""), "row 2: the header lacks pitch_rate"),
        (f"{HEADER}\n0{',0' * 9}\n\n1,oops{',0' * 8}", "row 4: 'pitch' is 'oops'"),
        (f"{HEADER}\n0{',0' * 9}\n2{',0' * 9}\n1{',0' * 9}", "row 4: time runs backwards"),
        (f"{HEADER}\n0{',0' * 9}\n1,5{',0' * 8},7", "row 3: 11 cells.*Decimal commas"),
        (f'{HEADER}\n0.5{",0" * 9}\n"1,234"{",0" * 9}', "row 3: the numbers mix points and commas"),
        (HEADER.replace("time", "Time [rpm]"), "'time' is in rpm, which cannot be converted to s"),
        (HEADER, "no rows of data"),
    ],
)
def test_bad_logs_are_named_with_their_row(tmp_path, text, message):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        read_log(tmp_path / "log.csv")


@pytest.mark.parametrize(
    ("heading", "factor"),
    [
        ("time (sec)", 1),
        ("Time [seconds]", 1),
        ("time [ms]", 1e3),
        ("time_us", 1e6),
        ("Pitch (°)", 180 / np.pi),
        ("-pitch", -1),
        ("pitch [-rad]", -1),
        ("pitch (deg, reversed)", -180 / np.pi),
        ("pitch_rate_deg_s", 180 / np.pi),
        ("left speed [rpm]", 30 / np.pi),
        ("right_current [mA]", 1e3),
        ("left_command (N·m)", 1),
    ],
)
def test_a_header_that_names_its_unit_or_sign_is_converted(tmp_path, heading, factor):
    clean = {name: values[::100] for name, values in read_log(EXAMPLE_LOG).items()}
    name = max((name for name in COLUMNS if name in heading.lower().replace(" ", "_")), key=len)
    table = pd.DataFrame(clean | {name: factor * clean[name]}).rename(columns={name: heading})
    table.to_csv(tmp_path / "log.csv", index=False)
    found = read_log(tmp_path / "log.csv")
    assert all(found[column] == pytest.approx(clean[column]) for column in COLUMNS)


@pytest.mark.parametrize("rows", [None, 2500])
@pytest.mark.parametrize(
    ("names", "factor", "message"),
    [
        ("time", 1e3, "5 s apart.*not in seconds"),
        ("pitch", -1, "'pitch' changes at -1.* times 'pitch_rate'"),
        ("pitch", 57.3, "'pitch' changes at 57"),
        ("pitch pitch_rate", -1, "speeds up at -.* 'pitch' and its rate"),
        ("left_speed right_speed", 9.55, "'left_speed', 'right_speed' or 'yaw_rate'"),
        ("left_speed", -1, "'left_speed', 'right_speed' or 'yaw_rate'"),
        ("left_current right_current", 1e3, "'left_current' is 9\\d\\d times"),
        ("left_command left_current", -1, "One side's command and current"),
        ("left_command left_current right_command right_current", -1, "commands and currents are reversed"),
    ],
)
def test_other_units_and_signs_are_refused_with_the_cause(names, factor, message, rows):
    log = {
        name: values[:rows] * (factor if name in names.split() else 1) for name, values in read_log(EXAMPLE_LOG).items()
    }
    with pytest.raises(UserError, match=message):
        identify(log, FIGURES)


def test_a_huge_log_is_refused_unread(tmp_path):
    with (tmp_path / "log.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(UserError, match="limit of 500 MB"):
        read_log(tmp_path / "log.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("motors: {}", "'motors'.*wheel, motor"),
        ("motor: {torque: 3}", "'torque'.*torque_limit"),
        ("wheel: {radius: -1}", "wheel.radius must be above 0"),
        ("body: {inertia: 3}", "list of 3 numbers"),
        ("body:\n  mass: 1\n  mass: 2", "line 3: 'mass' appears twice"),
        ("a: &x [1]\nb: *x", "aliases"),
    ],
)
def test_bad_robot_files_are_refused(tmp_path, text, message):
    (tmp_path / "robot.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        read_figures(tmp_path / "robot.yaml", FIGURES)
