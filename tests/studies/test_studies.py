"""Studies on a real Ray, and ``explore``."""

import csv
import json
import shutil
import subprocess
import sys

import pytest
import torch
from isaaclab.envs import mdp
from isaaclab.managers import RewardTermCfg
from my_robot.task import LiftEnvCfg

from actionlab.apps.cli import main
from actionlab.apps.pages.study import study_page
from actionlab.common.configs import set_path
from actionlab.common.errors import UserError
from actionlab.common.shipped import shipped
from actionlab.evaluation.evaluate import evaluate
from actionlab.policy.run import Run
from actionlab.studies.cluster import private_ray
from actionlab.studies.folder import StudyFolder
from actionlab.studies.results import Table
from actionlab.studies.run import _check_with_task, open_study, trial_runner
from actionlab.studies.score import TrainingScore
from actionlab.studies.spec import Study, read_study
from actionlab.studies.trial import run_trial
from helpers import DATA, EVOBOT

pytestmark = pytest.mark.smoke
SMALL = "args: [env.scene.num_envs=16, env.episode_length_s=0.4]\nsteps: 2e3\nepisodes: 4\n"


def rows(folder):
    with (folder / "results.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_grid_on_a_users_task_survives_a_failure_and_resumes(command, tmp_path, cwd, capsys):
    grid = (
        "grid:\n  presets: [position, 'velocity,tarc4']\n  env.actions.joints.c1: [-1e-3, -1e6]\n"  # -1e6 is unstable
    )
    (tmp_path / "study.yaml").write_text(f"task: MyRobot-Lift\n{grid}{SMALL}")
    output = command(tmp_path, "actionlab", "study", "study.yaml", "--out", "out")
    assert "No winner" in output or "Nothing has learnt" in output
    first = rows(tmp_path / "out")
    assert [(row["presets"], row["env.actions.joints.c1"], row["status"]) for row in first] == [
        (presets, c1, status)
        for presets in ("position", "velocity,tarc4")
        for c1, status in (("-0.001", "done"), ("-1000000.0", "failed"))
    ]
    assert "unstable" in first[1]["error"]
    assert Run.open(tmp_path / "out" / first[0]["trial"]).record.spec.settings["actions.joints.c1"] == -0.001
    assert (tmp_path / "out" / "report.html").read_text().count("data:image/png") == 2

    (tmp_path / "out" / first[2]["trial"] / "result.json").unlink()  # as if killed before it finished
    command(tmp_path, "actionlab", "study", "study.yaml", "--out", "out")
    second = rows(tmp_path / "out")
    assert second[0] == first[0]
    assert second[2]["seconds"] != first[2]["seconds"]

    (tmp_path / "study.yaml").write_text(f"task: MyRobot-Lift\n{grid}{SMALL}seeds: [5]\n")
    assert main(["study", "study.yaml", "--out", "out"]) == 1
    assert "holds another study" in capsys.readouterr().err
    assert rows(tmp_path / "out") == second


def test_a_resumed_study_keeps_the_robot_that_it_began_with(cwd, capsys):
    study = Study(
        EVOBOT, 1, {"presets": ["torque"]}, args=["env.robot_file=robot.yaml", "env.scene.num_envs=8"], episodes=1
    )
    for mass in (40, 20):
        (cwd / "robot.yaml").write_text(f"body: {{mass: {mass}}}")
        with open_study(study, cwd / "out") as folder:
            folder.prepare_for_trials()
            folder.add({}, 1, "stopped")
            kept = folder.kept
    shutil.rmtree(cwd / "out" / "trials")
    assert "keeps the robot that it began with" in capsys.readouterr().err
    (cwd / "robot.yaml").unlink()  # as on another node
    folder.add({}, 0, "done", run_trial(study, {"presets": "torque"}, 0, lambda *_: None, kept)["files"])
    assert Run.open(next(cwd.glob("out/trials/*"))).record.spec.settings["robot"]["body"]["mass"] == 40


@pytest.mark.parametrize(
    ("path", "value", "named"),
    [
        ("episode_length_s", 5.0, "env.episode_length_s was 3.0, and is now 5.0"),
        ("events.start.params.position_range", (0, 1), r"position_range was \[-1, 1\], and is now \[0, 1\]"),
        ("events.start.func", mdp.reset_joints_by_scale, "env.events.start.func was .*_by_offset, and is now"),
        ("rewards.alive", RewardTermCfg(func=mdp.is_alive, weight=1.0), r"env.rewards was .* is now .*alive\]"),
    ],
)
def test_no_trial_joins_those_of_a_task_that_has_since_been_edited(cwd, monkeypatch, path, value, named):
    study, point = Study("MyRobot-Lift", 1, {"presets": ["torque"]}, seeds=[0, 1]), {"presets": "torque"}
    for _ in range(2):  # it resumes while nothing has changed
        with open_study(study, cwd / "out") as folder:
            folder.prepare_for_trials()
            folder.add(point, 0, "done")
    finish = LiftEnvCfg.__post_init__
    monkeypatch.setattr(LiftEnvCfg, "__post_init__", lambda cfg: (finish(cfg), set_path(cfg, path, value)))
    with open_study(study, cwd / "out") as folder, trial_runner(study, folder, None) as run:
        run(seeds=[0])  # what is finished still opens
        with pytest.raises(UserError, match=named):
            run()
    with open_study(study, cwd / "out", force=True) as folder:
        folder.prepare_for_trials()


def test_variants_keep_the_names_that_were_typed(tmp_path):
    (tmp_path / "study.yaml").write_text(f"task: {EVOBOT}\nsteps: 1\nvariants: {{1.1: [], 1.10: [], on: [], 045: []}}")
    assert list(read_study(str(tmp_path / "study.yaml")).variants) == ["1.1", "1.10", "on", "045"]


def test_a_study_that_is_pinned_to_one_core_uses_only_that():
    script = """
import os
from actionlab.studies.cluster import connect

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
with connect(None):
    import ray

    print(ray.cluster_resources()["CPU"])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=200).split() == ["1.0"]


def test_a_search_on_a_cluster_of_two_nodes(tmp_path):
    search = "search:\n  env.actions.joints.c3: {low: 1.0, high: 30.0}\n  presets: [torque, velocity]\ntrials: 8\n"
    (tmp_path / "study.yaml").write_text(f"task: {EVOBOT}\n{search}{SMALL}")
    script = """
import shutil
import subprocess, sys
from actionlab.studies.cluster import LOCAL_NODE
from actionlab.studies.cluster import private_ray

with private_ray():
    from ray.cluster_utils import Cluster

    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, **LOCAL_NODE})
    try:
        cluster.add_node(num_cpus=1, resources=LOCAL_NODE["resources"])
        assert cluster.address.startswith("127.0.0.1:"), cluster.address
        words = ["study", "study.yaml", "--out", "out", "--address", cluster.address]
        subprocess.run([sys.executable.replace("bin/python", "bin/actionlab"), *words], check=True)
    finally:
        cluster.shutdown()
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, text=True, capture_output=True, timeout=400)
    assert done.returncode == 0, done.stderr[-3000:]
    results = rows(tmp_path / "out")
    assert sorted({row["status"] for row in results}) == ["done", "stopped"]
    assert len(results) == 8
    assert "No winner" in done.stdout or "Nothing has learnt" in done.stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grid: {presets: [torque]}\nseed: [1]", "'seed'. Choose from: task"),
        ("grid: {env.observations.policy.enable_corruption: [on, no]}", "takes true or false"),
        ("search: {env.actions.joints.c3: {low: 1, high: 2, log: no}}", "log must be true or false"),
        ("grid: {presets: [torque]}\ncontenders: 0", "`contenders` must be a whole number from 1"),
        ("variants: {a: []}\nbaseline: b", "`baseline` must name one of the `variants`"),
        ("grid: {}", "at least one key"),
        ("grid:", "`grid` is empty"),
        ("grid: {presets: []}", "one or more different values"),
        ("grid: {presets: [torque, velcity]}", "Unknown preset 'velcity'"),
        ("grid: {env.actions.joints.c5: [1]}", "'c5'. Choose from"),
        ("grid: {env.actions.joints.c3: [1, 0]}", "c3 = c4 = 0"),
        ("grid: {presets: [torque]}\nscenario: park", "Unknown scenario 'park'"),
        ("search: {env.actions.joints.c3: {low: 2, high: 1}}", "high must be above 2"),
        (f"grid: {json.dumps({key: list(range(30)) for key in 'abc'})}", "27000 trials; the limit is 10000"),
    ],
)
def test_mistakes_are_named_before_any_trial(tmp_path, capsys, text, message):
    (tmp_path / "study.yaml").write_text(f"task: {EVOBOT}\nsteps: 1e3\n{text}")
    assert main(["study", str(tmp_path / "study.yaml"), "--out", str(tmp_path / "out")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", shipped("study"))
def test_shipped_studies_fit_their_tasks(name):
    full, quick = read_study(name), read_study(name, quick=True)
    _check_with_task(full)
    _check_with_task(quick)
    assert quick.steps < full.steps


def test_an_unknown_study_lists_the_shipped_ones():
    with pytest.raises(UserError, match="evobot-spaces"):
        read_study("evobot-space")


def test_names_stay_text_in_the_csv_and_the_page():
    study = Study(EVOBOT, 1, variants={"=1+<b>": []})
    table = Table(study, {"a": {"point": {"variant": "=1+<b>"}, "seed": 0, "status": "failed", "error": "<i>"}})
    assert "\n'=1+<b>," in table.csv()
    assert "<b>" not in study_page(table)


def test_explore_compares_action_spaces_on_a_users_task(tmp_path):

    page = tmp_path / "explore.html"
    assert (
        main(["explore", "--task", "MyRobot-Lift", "--report", str(page), "--space", "position", "--space", "torque"])
        == 0
    )
    assert page.read_text().count("data:image/png") == 2
    assert "<td>position</td><td>-4</td><td>-0.4</td><td>12.8</td>" in page.read_text()


def test_a_stored_study_of_format_1_resumes_without_a_trial(tmp_path, capsys):
    folder = shutil.copytree(DATA / "study_format_1", tmp_path / "out")
    assert main(["study", str(folder / "study.yaml"), "--out", str(folder)]) == 0
    assert "even torque falls in 100%" in capsys.readouterr().out
    (row,) = rows(folder)
    assert (row["status"], row["seconds"]) == (
        "done",
        str(json.loads(next(folder.glob("trials/*/result.json")).read_bytes())["seconds"]),
    )
    assert evaluate(Run.open(folder / row["trial"]), "training", 2, seed=0).metrics["return"]["mean"] > 0
    assert main(["study", str(folder / "study.yaml"), "--out", str(folder)]) == 0  # and again, once it is migrated


def test_a_folder_resumes_by_itself_when_its_study_has_changed(cwd, capsys):
    folder = shutil.copytree(DATA / "study_format_1", cwd / "evobot-spaces")
    (folder / "study.yaml").unlink()
    assert main(["study", "evobot-spaces", "--quick", "--out", "evobot-spaces"]) == 1
    assert f"resume that one with: actionlab study {folder}" in capsys.readouterr().err
    assert main(["study", str(folder), "--quick"]) == 1
    assert "Leave out --quick" in capsys.readouterr().err
    assert main(["study", str(folder)]) == 0
    assert [row["status"] for row in rows(folder)] == ["done"]
    (folder / "study.json").write_text("{")
    assert main(["study", str(folder)]) == 1
    assert "is damaged" in capsys.readouterr().err


def test_a_trial_with_students_simulates_the_same_time_at_any_rate():
    study = Study("ActionLab-Cartpole", 16 * 16 * 2, step_dt=0.0166, students=["position"], student_steps=1, episodes=2)
    study.args = ["env.scene.num_envs=16", "env.episode_length_s=0.2"]
    slow, fast = (run_trial(study, {"env.decimation": d}, 0, lambda *_: None, {}) for d in (4, 1))
    assert (slow["iterations"], fast["iterations"]) == (1, 4)
    assert slow["metrics"]["position_student_return"]["mean"] > 0


def test_a_point_that_soon_falls_scores_below_a_slower_one_that_stays_up():
    scores = TrainingScore(step_dt=0.02, episode_steps=500)
    scores.add_step(torch.full((50,), 1.2 * 0.02), torch.arange(50) == 0)  # an episode lasts 1 s of its 10
    assert scores.take() == pytest.approx(0.12, rel=1e-3)
    scores.add_step(torch.full((50,), 0.5 * 0.02), torch.zeros(50, dtype=torch.bool))
    assert scores.take() == pytest.approx(0.5)


def test_falling_soon_saves_no_costs():
    scores = TrainingScore(step_dt=0.02, episode_steps=500)
    falls = torch.arange(50) == 0  # each costs 7, where staying up costs 13 over the episode
    scores.add_step(-7.0 * falls, falls)
    assert scores.take() == pytest.approx(-7.0)
    scores.add_step(torch.full((50,), -1.3 * 0.02), torch.zeros(50, dtype=torch.bool))
    assert scores.take() == pytest.approx(-1.3)


def test_a_trials_score_counts_its_falls():
    def first_score(*args):
        study = Study(EVOBOT, 1, args=["presets=paper,torque", "env.scene.num_envs=8", *args], episodes=1)
        study.args += ["env.decimation=8", "env.rewards.acceleration=None", "env.episode_length_s=4.0"]
        (_, score), *_ = run_trial(study, {}, 0, lambda *_: None, {})["curve"]
        return score

    assert 0 < first_score() < 0.5 * first_score("env.terminations.fell=None")


def test_a_search_draws_no_point_twice(tmp_path):
    study = Study(EVOBOT, 1, search={"a": [0, 1, 2], "b": [0, 1]})
    folder, drawn = StudyFolder(tmp_path, study, {}), []
    with private_ray():
        from actionlab.studies.search import search_settings

        searcher = search_settings(study, folder)["search_alg"]
        while (point := searcher.suggest(name := str(len(drawn)))) != searcher.FINISHED:
            drawn.append((point["a"], point["b"]))
            folder.add(point, 0, "done", score=sum(point.values()))
            searcher.on_trial_complete(name, {"score": sum(point.values())})
    assert len(drawn) == len(set(drawn)) >= 4
    assert (2, 1) in drawn
