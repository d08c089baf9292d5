"""python -m benchmarks.against COMMIT [METHOD] times this checkout beside an earlier commit.

Both run the same probes, in turn, on the same cores. With a METHOD and RCOV_DATA, each also trains
it with its own `inria` recipe. The earlier one is stopped once it has had PATIENCE times as long.
It writes results/bench/against.md.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.detection import frames
from rcov.files import write_text
from rcov.reports.text import markdown_table

HERE, PATIENCE = Path(__file__).parents[1], 2.5
ROUND = """import json, benchmarks.training as b
b.numpy_round = lambda *_: __import__("time").sleep(1)
print(json.dumps(next(b.run()).seconds))"""
MODELS = """import json, sys, numpy as np, rcov
from benchmarks.timing import best_time
frames, found = np.load(sys.argv[1]), []
for path in sys.argv[2:]:
    model = rcov.Detector.load(path)
    scores = model.score_map(frames[0], 4).ravel().tolist()
    model.detect(frames[0])  # compiles
    found.append([np.mean([best_time(lambda: model.detect(each), 0.5) for each in frames]), scores])
print(json.dumps(found))"""


def _python(tree: Path) -> dict:
    return {"cwd": tree, "env": os.environ | {"PYTHONPATH": str(tree)}, "text": True}


def _probe(tree: Path, code: str, *words: Path) -> list:
    return json.loads(
        subprocess.check_output([sys.executable, "-c", code, *words], **_python(tree))
    )


def _training(tree: Path, method: str, out: Path, limit: float) -> tuple[float, int, float]:
    """The seconds from the first level's start to the last one's end; the levels; the peak GB."""
    command = [sys.executable, "-m", "rcov", "run", "inria", "--method", method, "--out", out]
    options = _python(tree)
    options["env"]["MLFLOW_TRACKING_URI"] = f"sqlite:///{out}.db"
    began, seconds, levels, peak = time.perf_counter(), 0.0, 0, 0.0
    with subprocess.Popen(command, stderr=subprocess.PIPE, **options) as process:
        for line in process.stderr or ():
            began = time.perf_counter() if "positives and" in line else began
            if found := re.search(r"level (\d+)/30", line):
                seconds, levels = time.perf_counter() - began, int(found[1])
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9
                if levels == 30 or seconds > limit:
                    process.kill()
                    break
    return seconds, levels, peak


def _rows(old: Path, method: str | None) -> Iterator[tuple[str, float, float, str]]:
    yield "boosting round", _probe(HERE, ROUND), _probe(old, ROUND), ""
    np.save(images := old / "frames.npy", frames(480, 640, 4)[0])
    models = sorted((old / "rcov/detect/models").glob("*.npz"))
    turns = [_probe(tree, MODELS, images, *models) for tree in (HERE, old, old, HERE)]
    for path, first, second, third, fourth in zip(models, *turns):
        (ours, scores), (theirs, expected) = min(first, fourth), min(second, third)
        gap = abs(np.subtract(scores, expected)).max()
        yield f"its {path.stem} model, 640x480", ours, theirs, f"scores differ by {gap:.1g} at most"
    if method:
        ours, _, peak = _training(HERE, method, old / "now", np.inf)
        theirs, levels, _ = _training(old, method, old / "then", PATIENCE * ours)
        note = f"now in {peak:.1f} GB; the earlier one had then done {levels} of 30 levels"
        yield f"training {method}", ours, theirs, note


def main(commit: str, method: str | None = None) -> None:
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=HERE)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for job, ours, theirs, note in _rows(Path(folder), method):
            times = {"Now, s": f"{ours:.4g}", f"{commit}, s": f"{theirs:.4g}"}
            lines.append(
                {"Job": job, **times, "Times faster": f"{theirs / ours:.2f}", "Note": note}
            )
            print(*lines[-1].values(), flush=True)
    command = " ".join(["python -m benchmarks.against", *sys.argv[1:]])
    text = f"# Beside commit {commit}\n\n`{command}`\n\n{markdown_table(lines)}\n"
    write_text(HERE / "results/bench/against.md", text)


main(*sys.argv[1:])
