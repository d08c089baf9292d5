import errno
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import psutil
import pytest
from filelock import FileLock
from PIL import Image
from support import COMMAND, free_port, rcov

from rcov import Detector
from rcov.errors import InputError
from rcov.outputs import Outputs
from rcov.reports.folders import rebuild_report
from rcov.runner import provenance, window_training, windows
from rcov.runner.recipe_files import SHIPPED, load_recipe
from rcov.runner.study import plan, run_study
from rcov.runner.tracking.importing import import_results
from rcov.runner.tracking.store import tracking_uri
from rcov.runner.tracking.trials import download_study
from rcov.runner.trials import Phase
from rcov.runner.windows import WindowExperiment
from rcov.runner.work import workplace

LONGER = ["levels.count=12", "methods=[mean-tangent]"]


def run(*assignments, **options):
    return run_study(load_recipe("tiny.toml", assignments), **options)


def runs(experiment="tiny"):
    client = mlflow.MlflowClient(tracking_uri())
    found = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    return client, sorted(found, key=lambda each: each.info.run_name)


def model_bytes(out):
    return (Path(out) / "models" / "mean-tangent.npz").read_bytes()


def test_a_run_writes_its_report_and_logs_everything(project, street, monkeypatch):
    out = run("methods=[mean-tangent, mkl, opencv-hog]")
    summary = pd.read_csv(out / "summary.csv")
    assert summary["method"].tolist() == ["mean-tangent", "mkl", "opencv-hog"]
    assert (summary["miss_rate_1e-1"] <= summary["miss_rate_1e-1_high"]).all()
    assert summary["miss_rate_1e-6"].isna().all()
    assert "Synthetic" in (out / "report.md").read_text()
    assert Detector.load(out / "models" / "mkl.npz").score_map(street).std() > 0

    client, (child, mkl, peer, parent) = runs()
    assert {child.info.status, parent.info.status} == {"FINISHED"}
    assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert {"seed", "data_fingerprint", "levels.count"} <= set(child.data.params)
    assert not {"chart", "levels.count"} & {*mkl.data.params, *peer.data.params}
    assert not any(key.startswith(("search", "mining", "seed")) for key in peer.data.params)
    assert "| mean-tangent |" in parent.data.tags["mlflow.note.content"]
    curve = {m.step: m.value for m in client.get_metric_history(child.info.run_id, "det/miss_rate")}
    assert curve[40] == pytest.approx(summary["miss_rate_1e-2"][0], abs=1e-6)
    assert {m.step for m in client.get_metric_history(child.info.run_id, "det/fppw")} == set(curve)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    logged = mlflow.pyfunc.load_model(f"runs:/{child.info.run_id}/model")
    for params in ({}, {"min_height": 150, "stride": 8, "threshold": 0.2, "grouping": "none"}):
        expected = Detector.load(out / "models/mean-tangent.npz").detect(street, **params).scores
        np.testing.assert_array_equal(logged.predict(street, params)["score"], expected)
    models = client.search_logged_models([child.info.experiment_id])
    assert sorted(each.tags["method"] for each in models) == ["mean-tangent", "mkl"]
    assert "rcov @ " in next(project.rglob("requirements.txt")).read_text()

    for _ in range(2):
        download_study(child.info.run_id, again := project / "again")
    (again / "summary.csv").unlink()
    rebuild_report(again)
    assert (again / "summary.csv").read_bytes() == (out / "summary.csv").read_bytes()


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGKILL, "RUNNING"), (signal.SIGINT, "KILLED")]
)
def test_a_stopped_run_resumes_in_the_same_mlflow_run_with_the_same_model(
    project, stop, status, capsys
):
    words = [*COMMAND, "run", "tiny.toml", *(f"--set={each}" for each in LONGER)]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731  (a background shell ignores it)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, preexec_fn=restore) as process:
        next(line for line in process.stderr if "level 2/" in line)
        process.send_signal(stop)
        process.communicate()
    assert [each.info.status for each in runs()[1]] == [status] * 2
    resumed = run(*LONGER)
    assert "resuming after level" in capsys.readouterr().err
    client, (child, _) = runs()
    steps = [m.step for m in client.get_metric_history(child.info.run_id, "level/learners")]
    assert (child.info.status, sorted(steps)) == ("FINISHED", list(range(1, 13)))
    assert model_bytes(resumed) == model_bytes(run(*LONGER, out=Path("unbroken")))


def test_methods_run_alone_join_up_and_no_row_is_lost(project, monkeypatch):
    def methods(folder):
        return pd.read_csv(folder / "summary.csv")["method"].tolist()

    run(only=["hog"])
    out = run("methods=[mean-tangent]")
    assert methods(out) == ["mean-tangent", "hog"]
    with monkeypatch.context() as patch:
        patch.delattr(window_training, "Trainer")
        before = model_bytes(run())
    for change in ("boosting.ridge=0.5", "synthetic_people=50"):
        with pytest.raises(InputError, match=r"rows for hog .* would be lost"):
            run(change, only=["mean-tangent"])
    assert not (out / "earlier").exists()
    assert model_bytes(run("boosting.ridge=0.5", "methods=[mean-tangent]")) != before
    assert methods(out) == [path.name for path in (out / "trials").iterdir()] == ["mean-tangent"]
    assert model_bytes(out / "earlier/1") == before
    rebuild_report(out / "earlier/1")
    assert methods(out / "earlier/1") == ["mean-tangent", "hog"]


@pytest.mark.parametrize(
    "name", ["report.md", "det.png", "models/hog.npz", "work/id", "study.json"]
)
def test_a_users_own_file_is_never_overwritten(project, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("mine")
    with pytest.raises(InputError, match=r"not rcov's"):
        run(out=Path())
    assert Path(name).read_text() == "mine"
    assert not any(project.rglob("checkpoint.npz"))


def test_an_edited_report_and_another_recipes_folder_are_refused(project):
    out = run("methods=[hog]")
    with pytest.raises(InputError, match="another job"):
        run("name=other", out=out)
    (out / "report.md").write_text("my notes")
    for again in (run, lambda: rebuild_report(out)):
        with pytest.raises(InputError, match=r"report\.md has changed"):
            again()


def test_what_only_reports_or_tests_never_retrains(project, monkeypatch):
    out = run("methods=[mean-tangent, mkl]")
    monkeypatch.delattr(window_training, "Trainer")
    tested = pd.read_csv(run("methods=[mean-tangent, mkl]", "evaluation.stride=16") / "summary.csv")
    assert tested["test_windows"][0] < pd.read_csv(out / "earlier/1/summary.csv")["test_windows"][0]
    monkeypatch.delattr(windows, "_test")
    unused = ["search.threshold=0.7", "evaluation.fppw=[0.2]", "augmentation.shift=9"]
    run("methods=[mean-tangent, mkl]", *unused)
    assert Detector.load(out / "models/mkl.npz").search.threshold == 0.7
    assert "miss_rate_2e-1" in pd.read_csv(out / "summary.csv")


def test_changed_training_code_retrains_but_a_comment_or_a_new_key_does_not(project):
    package = shutil.copytree(provenance.PACKAGE, project / "rcov")
    shutil.copytree(SHIPPED, project / "experiments")

    def after(file, old, new):
        text = (package / file).read_text()
        assert old in text
        (package / file).write_text(text.replace(old, new))
        result = rcov("run", "tiny.toml", "--method", "mean-tangent")
        assert result.returncode == 0, result.stderr
        return "already trained" in result.stderr, model_bytes("results/tiny")

    first = model_bytes(run(only=["mean-tangent"]))
    (package / "learn/weak.py").write_text((package / "learn/weak.py").read_text() + "# a note\n")
    assert after("training/settings.py", "    balanced:", "    new: int = 3\n    balanced:") == (
        True,
        first,
    )
    trained, second = after("learn/boosting.py", "(self.shrinkage)", "(self.shrinkage / 2)")
    assert (trained, second == first, model_bytes("results/tiny/earlier/2")) == (
        False,
        False,
        first,
    )
    assert len(list(project.glob("results/tiny/work/*/checkpoint.npz"))) == 2


def test_a_soft_cascade_with_default_settings_is_not_taken_for_levels(project):
    Path("plain.toml").write_text('dataset = "synthetic"\nsynthetic_people = 20\nmethods = ["hog"]')
    levels, soft = (
        plan(WindowExperiment(None), load_recipe("plain.toml", more), 1, [])[0]
        for more in ([], ["soft={}"])
    )
    assert levels.training.key != soft.training.key
    assert not levels.training.agrees_with(soft.params)
    assert not soft.training.agrees_with(levels.params)


def test_drawings_in_an_output_folder_outlast_its_runs(project):
    with Outputs(run("methods=[hog]")) as outputs:
        outputs.write("a.png", b"drawn", "drawing:1")
    assert (run("methods=[hog]") / "a.png").exists()


def test_work_is_not_reused_once_a_default_has_changed(tmp_path):
    def folder(value, default):
        with workplace(tmp_path, Phase("code", {"ridge": value}, {"ridge": default})) as found:
            return found

    assert folder(1, default=1) == folder(1, default=1) != folder(2, default=2)


@pytest.mark.parametrize("name", ["renamed", "100%20 a?b#c"])
def test_a_renamed_project_keeps_its_artifacts(project, name, monkeypatch):
    shutil.copytree(project, first := project / "first%41")
    monkeypatch.chdir(first)
    run("methods=[hog]")
    monkeypatch.chdir(first.rename(project / name))
    run()
    client, (hog, _, _, *parents) = runs()
    assert all(client.list_artifacts(each.info.run_id) for each in parents)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    assert mlflow.pyfunc.load_model(f"runs:/{hog.info.run_id}/model").predict(np.eye(9)).empty
    assert [path.name for path in project.iterdir() if path.is_dir()] == [name]


def test_a_huge_sweep_and_a_job_over_the_memory_limit_are_refused_at_once(project, monkeypatch):
    with pytest.raises(InputError, match="this one has 2,000,000,000,000"):
        run(sweeps=[f"seed={','.join(map(str, range(1000)))}"] * 4)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    with pytest.raises(InputError, match=r"the limit here is 0\.1"):
        run()


@pytest.mark.parametrize(
    "name", ["study.json", "trials/hog/evidence.npz", "trials/hog/record.json"]
)
def test_a_damaged_file_gets_one_line_and_hides_no_other_folder(project, name, capsys):
    good = run("methods=[hog]")
    bad = shutil.copytree(good, "results/bad", ignore=shutil.ignore_patterns("work"))
    shutil.copytree(bad, "results/sound")
    for content in (b"{}", (good / name).read_bytes()[:99]):
        Path(bad, name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name}: damaged"):
            rebuild_report(Path(bad))
    import_results(good.parent, tracking_uri())
    assert "bad is not imported" in capsys.readouterr().err
    assert len(runs("sound")[1]) == 2


def test_seeds_and_sweeps_give_means_and_paired_differences(project):
    out = run("methods=[hog]", seeds=2, sweeps=["boosting.ridge=0.1,1"])
    summary, gaps = pd.read_csv(out / "summary.csv"), pd.read_csv(out / "differences.csv")
    assert summary[["sweep", "trials"]].values.tolist() == [
        ["boosting.ridge=0.1", 2],
        ["boosting.ridge=1", 2],
    ]
    assert gaps["difference"][0] == pytest.approx(summary["miss_rate_1e-1"].diff()[1], abs=1e-5)


def test_a_full_disk_loses_no_level_and_is_not_shown_as_finished(project, monkeypatch, capsys):
    def fail_after_one_checkpoint(descriptor):
        if any(project.rglob("checkpoint.npz")):
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail_after_one_checkpoint)
        with pytest.raises(OSError, match=r"No space left.*checkpoint"):
            run()
    assert {each.info.status for each in runs()[1]} == {"FAILED"}
    assert not any(project.rglob("*.part"))
    run()
    assert "resuming after level 1" in capsys.readouterr().err


def test_a_kill_in_the_middle_of_a_checkpoint_leaves_the_one_before(project, capsys):
    dying = """import os, pathlib, rcov.cli
os.fsync = lambda _: any(pathlib.Path().rglob("checkpoint.npz")) and os.kill(os.getpid(), 9)
rcov.cli.main()"""
    assert subprocess.run([sys.executable, "-c", dying, "run", "tiny.toml"]).returncode == -9
    assert any(project.rglob("*.part"))
    run()
    assert "resuming after level 1" in capsys.readouterr().err
    assert not any(project.rglob("*.part"))


def test_a_folder_in_use_is_refused(project):
    (project / "results/tiny/work").mkdir(parents=True)
    with (
        FileLock(project / "results/tiny/work/lock"),
        pytest.raises(InputError, match="another run"),
    ):
        run()


def test_each_folder_is_an_experiment_and_no_run_is_imported_twice(project):
    def import_copy():
        shutil.copytree(out, "results/stored", dirs_exist_ok=True)
        for _ in range(2):
            import_results(out.parent, tracking_uri())

    out = run(only=["hog"])
    import_copy()
    run()
    import_copy()
    assert len(runs()[1]) == 3
    names = [each.info.run_name for each in runs("stored")[1]]
    assert names == ["hog (imported)", "mean-tangent (imported)", "stored (imported)"]
    assert "det/miss_rate" in runs("stored")[1][0].data.metrics


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["inria", "--data", "absent"], "absent"),
        (["demo", "--set", "colour=1"], "colour"),
        (["nope"], "nope"),
    ],
)
def test_mistakes_get_one_line_before_any_training(project, words, named):
    result = rcov("run", *words)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert named in result.stderr
    assert not (project / "results").exists()


def test_both_daimler_configurations_on_the_official_layout(project, rng):
    for name in ("1", "2", "3", "T1", "T2"):
        for kind, shape in (
            ("ped_examples", (36, 18)),
            ("non-ped_examples", (36, 18)),
            ("add_non-ped_images", (60, 80)),
        ):
            (folder := project / "daimler" / name / kind).mkdir(parents=True)
            for k in range(24):
                pixels = rng.integers(0, 100, shape, np.uint8)
                pixels[4:32, 6:12] += 150 * (kind == "ped_examples")
                Image.fromarray(pixels).save(folder / f"img_{k:05}.pgm")
    small = [
        "levels.count=2",
        "boosting.subwindows=4",
        "mining.negatives=100",
        "evaluation.fppw=[0.1]",
    ]
    first, second = (
        pd.read_csv(run_study(load_recipe(name, small), project) / "summary.csv")
        for name in ("daimler", "daimler-backgrounds")
    )
    assert first[["trials", "train_positives", "test_windows"]].values.tolist() == [[6, 48, 24]]
    assert second[["method", "train_positives"]].values.tolist() == [
        ["mean-tangent", 72],
        ["hog", 72],
    ]
    assert first["miss_rate_1e-1"][0] < 0.1


def test_daimler_on_the_real_sample_crops(project, data):
    if not (samples := data / "samples" / "daimler").exists():
        pytest.skip("no Daimler samples")
    for kind in ("ped_examples", "non-ped_examples"):
        for name, paths in zip(
            ("1", "2", "3", "T1", "T2"), np.array_split(sorted((samples / kind).iterdir()), 5)
        ):
            (folder := project / name / kind).mkdir(parents=True)
            for path in paths:
                shutil.copy(path, folder)
    out = run_study(load_recipe("daimler", ["levels.count=4", "boosting.subwindows=10"]), project)
    assert pd.read_csv(out / "summary.csv")["miss_rate_1e-1"][0] < 0.6


def test_the_ui_prints_its_link_once_it_listens_and_stops_with_its_command(project):
    run()
    words = [*COMMAND, "ui", "--port", str(port := free_port())]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            link = next(line for line in process.stderr if "DET curves of tiny" in line)
            number = re.search(rf"127.0.0.1:{port}/#/experiments/(\d+)/runs.*ShareKey=det", link)[1]
            tags = mlflow.MlflowClient(f"http://127.0.0.1:{port}").get_experiment(number).tags
            servers = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.terminate()
    assert psutil.wait_procs(servers, 30)[1] == []
    view = json.loads(tags["mlflow.sharedViewState.det"])
    client, (hog, ours, _) = runs()
    shown = client.search_runs([number], view["searchFilter"])
    assert {each.info.run_id for each in shown} == {hog.info.run_id, ours.info.run_id}
    assert hog.data.tags["mlflow.runColor"] != ours.data.tags["mlflow.runColor"]
