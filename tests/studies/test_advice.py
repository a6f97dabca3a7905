"""What studies and evaluations conclude."""

import contextlib
import re

import pytest

import actionlab
from actionlab.apps.cli import main
from actionlab.evaluation.conclusion import conclusion_of
from actionlab.evaluation.evaluate import Result
from actionlab.studies.advice import advise, gap_between
from actionlab.studies.folder import StudyFolder
from actionlab.studies.questions import plan_question, run_contest
from actionlab.studies.results import Table
from actionlab.studies.spec import Study
from actionlab.studies.trial import run_trial
from helpers import EVOBOT


def metrics(value, survival=1.0, hz=50.0, stderr=0.1):
    means = {"return": value, "survival": survival, "control_hz": hz, "power": 10.0, "torque_change": 300.0}
    return {name: {"mean": mean, "stderr": stderr * (name == "return")} for name, mean in means.items()}


def outcome(*figures):
    return {"metrics": metrics(*figures), "untrained": {"mean": 1.0, "stderr": 0.1}, "curve": [[1, 0.0], [2, 1.0]]}


def table_of(low_rates=False, **points):
    results = {
        f"{name}{seed}": {"point": {"variant": name}, "seed": seed, "status": "done", **outcome(value, *rest)}
        for name, (values, *rest) in points.items()
        for seed, value in enumerate(values)
    }
    return Table(Study(EVOBOT, 1, variants=dict.fromkeys(points, []), prefers_low_rates=low_rates), results)


def test_a_study_of_students_concludes_on_them():
    table = table_of(a=([10, 12],))
    table.study.students = ["torque"]
    for trial, value in zip(table.results.values(), [8.0, 9.0], strict=True):
        trial["metrics"]["torque_student_return"] = {"mean": value, "stderr": 0.1}
    assert advise(table).sentences == [
        "The study's only point, a, returns 11 ± 1.",
        "Students that imitate a return 8.5 ± 0.5 with torque.",
    ]


def test_the_interval_is_welchs():
    first, second = table_of(a=([10, 11, 12],), b=([5, 6, 7],)).ranked()
    assert gap_between(first, second, "return") == pytest.approx((5.0, 2.776 * (2 / 3) ** 0.5), abs=1e-3)


@pytest.mark.parametrize(
    ("points", "choice", "words"),
    [
        ({"a": ([10, 11, 12],), "b": ([5, 6, 7],)}, "a", "Use a. Its return is better than that of b by 5 (95%"),
        ({"a": ([10, 11, 12],), "b": ([9, 10, 12],)}, None, "No winner: the gap between a and b is within the noise"),
        ({"a": ([10],), "b": ([5],)}, None, "one seed cannot tell"),
        ({"a": ([20, 21, 22], 0.56), "b": ([10, 11, 12],)}, "b", "a scores higher, but falls in 44% of its episodes"),
        ({"a": ([1.1, 1.2, 1.1],), "b": ([0.1, 0.2, 0.1],)}, None, "Nothing has learnt yet"),
        ({"a": ([10, 11, 12], 0.3), "b": ([5, 6, 7], 0.2)}, None, "Nothing has learnt yet: even a falls in 70%"),
        ({"a": ([21, 21.1],), "b": ([20.8, 20.7], 1, 10), "c": ([15, 15], 1, 5), "low_rates": True}, "b", "10 Hz is"),
        ({"a": ([21, 25],), "b": ([20, 25], 1, 10), "low_rates": True}, None, "the seeds differ too much"),
    ],
)
def test_a_winner_is_named_only_where_the_seeds_bear_it_out(points, choice, words):
    table = table_of(**points)
    advice = advise(table)
    assert (advice.choice and table.label(advice.choice)) == choice
    assert words in advice.text


@pytest.mark.parametrize(("values", "advised"), [([9, 10, 12], "b"), ([5, 6, 7], "a")])
def test_the_space_in_use_is_kept_unless_another_is_clearly_better(values, advised):
    table = table_of(a=([10, 11, 12],), b=(values,))
    table.study.baseline = "b"
    advice = advise(table)
    assert table.label(advice.front_runner) == advised
    assert ("So keep b" in advice.text) == (advised == "b")


@pytest.mark.parametrize(
    ("name", "args", "space"),
    [
        ("ActionLab-Cartpole", [], "torque"),
        (EVOBOT, ["agent.max_iterations=3"], "delta_velocity_os"),  # torque control with c3 = 30 is that law
        ("ActionLab-Go2-Walk", ["presets=deploy"], "position"),
        ("ActionLab-Isaac-Cartpole", [], "torque"),
    ],
)
def test_the_study_of_spaces_knows_the_tasks_own(name, args, space):
    assert plan_question("spaces", name, args, quick=True, seed=0).baseline == space


def test_further_seeds_go_to_the_contenders(tmp_path):
    study = plan_question("spaces", EVOBOT, [], quick=True, seed=10)
    folder = StudyFolder(tmp_path, study, {})

    def run(points=None, seeds=()):
        for point in points or study.points():
            for seed in seeds:
                folder.add(point, seed, "done", **outcome(len(point["variant"]) + seed / 100))

    run_contest(study, folder, run)
    counts = {trials[0]["point"]["variant"]: len(trials) for trials in Table(study, folder.results).cells.values()}
    assert sorted(counts.values()) == [1, 1, 1, 1, 3, 3, 3]
    assert counts["torque"] == 1

    study.baseline = "torque"
    run_contest(study, folder := StudyFolder(tmp_path / "other", study, {}), run)
    assert sum(result["point"]["variant"] == "torque" for result in folder.results.values()) == 3
    assert list(plan_question("rates", EVOBOT, [], True, 0).variants)[-2:] == ["a hold of 10 (5 Hz)", "adaptive"]
    with pytest.raises(actionlab.UserError, match="leave out the preset 'torque'"):
        plan_question("spaces", EVOBOT, ["presets=torque"], True, 0)


@pytest.mark.integration
def test_a_question_about_a_users_task_needs_no_file(cwd, capsys, monkeypatch):
    """Its trials run in this process. The other tests of studies start Ray."""
    import my_robot  # noqa: F401

    def in_this_process(study, folder, jobs, *_):
        for point, seed in jobs:
            folder.add(point, seed, "done", **run_trial(study, point, seed, lambda *_: None, {}))

    monkeypatch.setattr("actionlab.studies.run._tune", in_this_process)
    monkeypatch.setattr("actionlab.studies.cluster.connect", contextlib.nullcontext)
    monkeypatch.setattr("actionlab.studies.questions._HOLDS_S", ())
    monkeypatch.setattr("actionlab.studies.questions.CONTENDERS", 1)
    small = ["env.scene.num_envs=16", "agent.max_iterations=1", "env.episode_length_s=0.4"]
    assert main(["study", "rates", "--task", "MyRobot-Lift", "--quick", *small]) == 0
    output = capsys.readouterr().out
    assert re.search(r"This will take about \d+ minutes", output)
    assert "Nothing has learnt yet" in output
    assert "isaaclab train" not in output
    monkeypatch.setattr("actionlab.studies.advice.gain_of", lambda trials: 1.0)
    assert main(["study", "rates", "--task", "MyRobot-Lift", "--quick", *small]) == 0  # it trains nothing more
    assert main(["study", str(*cwd.glob("logs/studies/*"))]) == 0  # nor from its folder alone
    assert "isaaclab train --task MyRobot-Lift env.scene.num_envs=16" in capsys.readouterr().out
    (table,) = cwd.glob("logs/studies/*/results.csv")
    assert table.read_text().count(",done,") == 3 + 2


@pytest.mark.parametrize(
    ("figures", "words"),
    [
        ([(10.0,), (9.9,)], "the gap in return between a and b, 0.1 ± 0.14, is within the noise"),
        ([(9.0,), (10.0, 1.0, 12.0)], "b leads a by a return of 1 ± 0.14. They decide at 12 and 50 Hz"),
        ([(20.0, 0.6), (10.0,)], "b leads: it survives 100%, and a 60%"),
        ([(20.0, 0.6)], "a falls in 40.0% of the episodes of push"),
    ],
)
def test_an_evaluation_says_who_leads(figures, words):
    results = [Result(name, "push", metrics(*own), {}, 0, 0.02, ()) for name, own in zip("ab", figures, strict=False)]
    assert words in conclusion_of(results)


@pytest.mark.integration
def test_compared_policies_meet_the_same_commands():
    first, second = (
        r.traces["command"] for r in actionlab.evaluate(["evobot", "evobot-tarc"], "full_stick", episodes=4)
    )
    assert len(first.unique(dim=0)) > 1
    assert first[10::25].equal(second[43::100])
