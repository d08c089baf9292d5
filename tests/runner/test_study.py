import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from PIL import Image
from support import COMMAND, rcov

from rcov import Detector
from rcov.errors import InputError
from rcov.runner import windows
from rcov.runner.recipes import load_recipe
from rcov.runner.report import download_study, write_report
from rcov.runner.study import run_study
from rcov.runner.tracking import tracking_uri
from rcov.runner.ui import import_results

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

    client, (child, _, _, parent) = runs()
    assert {child.info.status, parent.info.status} == {"FINISHED"}
    assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert {"seed", "data_fingerprint", "levels.count"} <= set(child.data.params)
    curve = {m.step: m.value for m in client.get_metric_history(child.info.run_id, "det/miss_rate")}
    assert curve[40] == pytest.approx(summary["miss_rate_1e-2"][0], abs=1e-6)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri())
    table = mlflow.pyfunc.load_model(f"runs:/{child.info.run_id}/model").predict(street)
    np.testing.assert_array_equal(
        table["score"], Detector.load(out / "models/mean-tangent.npz").detect(street).scores
    )

    download_study(child.info.run_id, again := project / "again")
    (again / "summary.csv").unlink()
    write_report(again)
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


def test_methods_run_alone_join_up_but_never_across_recipes(project, monkeypatch):
    run(only=["hog"])
    out = run("methods=[mean-tangent]")
    assert pd.read_csv(out / "summary.csv")["method"].tolist() == ["mean-tangent", "hog"]
    with monkeypatch.context() as patch:
        patch.delattr(windows, "execute")
        before = model_bytes(run())
    for change in ("boosting.ridge=0.5", "synthetic_people=50"):
        assert model_bytes(run(change, only=["mean-tangent"])) != before
        assert pd.read_csv(out / "summary.csv")["method"].tolist() == ["mean-tangent"]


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


def test_committed_results_are_imported_once_and_marked(project):
    out = run("name=stored", "methods=[hog]")
    import_results(out.parent, tracking_uri())
    assert len(runs("stored")[1]) == 2
    shutil.rmtree(out / "work")
    for _ in range(2):
        import_results(out.parent, tracking_uri())
    imported = [each for each in runs("stored")[1] if "rcov.imported" in each.data.tags]
    assert [each.info.run_name for each in imported] == ["hog (imported)", "stored (imported)"]
    assert "det/miss_rate" in imported[0].data.metrics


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
