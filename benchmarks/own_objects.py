"""python -m benchmarks.own_objects FOLDER DLIB_PYTHON compares `rcov.train` with dlib.

FOLDER holds clones of davisking/dlib, Shenggan/BCCD_Dataset, datitran/raccoon_dataset and
Lakemonsters2635/Cones-and-Cells. DLIB_PYTHON is a Python with dlib. Both sides run in turn on the
same cores, and pycocotools scores them. It writes results/own-objects/.

With `--validation`, training photos that neither side trains on stand in for the test photos.
"""

import contextlib
import csv
import io
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from benchmarks.timing import AVX2, IS_WIDE, machine
from rcov.datasets.labels import Photo, read_labelled
from rcov.detect.grouping import Detections
from rcov.detect.scoring import Truth, curve, figures
from rcov.files import write_bytes, write_text
from rcov.reports.text import csv_file, markdown_table

HERE, OUT = Path(__file__).parent, Path("results/own-objects")
Split = tuple[str, list[Photo], list[Photo]]  # a name, the training photos and the test photos


def splits(root: Path) -> Iterator[Split]:
    """Each set's own split."""

    def among(photos: list[Photo], names: Any) -> list[Photo]:
        return [photo for photo in photos if {photo.path.stem, photo.path.name} & set(names)]

    faces = root / "dlib/examples/faces"
    yield "faces", *(read_labelled(faces, faces / f"{n}.xml") for n in ("training", "testing"))
    blood = root / "BCCD_Dataset/BCCD"
    lists = [(blood / f"ImageSets/Main/{n}.txt").read_text().split() for n in ("train", "test")]
    for name, label in (("white cells", "WBC"), ("red cells", "RBC"), ("platelets", "Platelets")):
        photos = read_labelled(blood / "JPEGImages", blood / "Annotations", label)
        yield name, *(among(photos, each) for each in lists)
    photos = read_labelled(root / "raccoon_dataset/images", root / "raccoon_dataset/annotations")
    tables = (root / f"raccoon_dataset/data/{n}_labels.csv" for n in ("train", "test"))
    rows = (csv.DictReader(table.read_text().splitlines()) for table in tables)
    yield "raccoons", *(among(photos, [row["filename"] for row in each]) for each in rows)
    # Its training folder has several copies of each photo, and of the test photos too.
    test = read_labelled(root / "Cones-and-Cells/test", None, "trafficcone")
    copies = read_labelled(root / "Cones-and-Cells/obj", None, "Traffic_Cone")
    sources = {photo.path.name.split(".rf.")[0]: photo for photo in copies}
    seen = {photo.path.name.split(".rf.")[0] for photo in test}
    yield "cones", [photo for name, photo in sources.items() if name not in seen], test


def coco_ap(found: list[Any], photos: list[Photo]) -> dict[str, float]:
    def entry(image: int, box: Any, **more: Any) -> dict[str, Any]:
        x, y, width, height = box[0], box[1], box[2] - box[0], box[3] - box[1]
        shape = {"bbox": [x, y, width, height], "area": width * height}
        return {"image_id": image, "category_id": 1} | shape | more

    labels = [
        entry(k, box, iscrowd=crowd)
        for k, photo in enumerate(photos)
        for crowd, boxes in enumerate((photo.boxes, photo.ignored))
        for box in boxes
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {
            "images": [{"id": k} for k in range(len(photos))],
            "categories": [{"id": 1}],
            "annotations": [each | {"id": k} for k, each in enumerate(labels, 1)],
        }
        truth.createIndex()
        results = [entry(k, row, score=row[4]) for k, rows in enumerate(found) for row in rows]
        scorer = COCOeval(truth, truth.loadRes(results), "bbox")
        scorer.evaluate(), scorer.accumulate(), scorer.summarize()
    return {"ap50": scorer.stats[1], "ap75": scorer.stats[2]}


def contest(
    python: str, side: str, train: list[Photo], test: list[Photo], C: float
) -> dict[str, Any]:
    job = {
        "paths": [str(photo.path.resolve()) for photo in train],
        "boxes": [photo.boxes.tolist() for photo in train],
        "test": [str(photo.path) for photo in test],
        "C": C,
    }
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(job, file), file.flush()
        command = [python, HERE / "own_worker.py", side.removesuffix("-avx2"), file.name]
        settings = os.environ | (AVX2 if side.endswith("-avx2") else {})
        row = json.loads(subprocess.check_output(command, env=settings).splitlines()[-1])
    rows, threshold = row.pop("found"), row.pop("threshold")
    found = [Detections(a[:, :4], a[:, 4]) for a in (np.reshape(each, (-1, 5)) for each in rows)]
    truths = [Truth(photo.boxes, photo.ignored) for photo in test]
    whole, at = curve(found, truths), figures(found, truths, threshold)
    f1 = 2 * at["precision"] * at["recall"] / max(at["precision"] + at["recall"], 1e-9)
    return coco_ap(rows, test) | {"f1": f1, "best_f1": whole.f1.max()} | row


def report(table: pd.DataFrame, C: float) -> str:
    sides = {side: rows.reset_index() for side, rows in table.groupby("side")}
    ours, theirs = sides["rcov"], sides.pop("dlib")
    columns = {"ap50": ("AP50", ".2f"), "ap75": ("AP75", ".2f"), "train_s": ("Training, s", ".1f")}
    columns |= {"detect_ms": ("Detection, ms", ".0f"), "peak_mb": ("Peak MB", ".0f")}
    lines = [
        {"Set": a["set"], "Photos": a["photos"]}
        | {title: f"{a[name]:{form}} / {b[name]:{form}}" for name, (title, form) in columns.items()}
        | {"rcov's F1; its best": f"{a['f1']:.2f}; {a['best_f1']:.2f}"}
        for a, b in zip(ours.to_dict("records"), theirs.to_dict("records"))
    ]
    shares = [
        {"Path": side}
        | {
            columns[n][0].split(",")[0]: f"{np.exp(np.log(own[n] / theirs[n]).mean()):.2f}"
            for n in ("train_s", "detect_ms")
        }
        for side, own in sides.items()
    ]
    parts = [
        "# Own objects: rcov / dlib",
        markdown_table(lines),
        f"dlib has C = {C:g}. F1 is at the stored threshold. As geometric means, rcov takes these "
        "shares of dlib's time. Its training includes its validation.",
        markdown_table(shares),
        machine(),
    ]
    return "\n\n".join(parts) + "\n"


def main(
    folder: Path,
    dlib_python: str,
    validation: bool = False,
    most: Annotated[int, typer.Option(help="Training photos.")] = 100,
    cost: Annotated[float, typer.Option(help="dlib's C.")] = 5.0,
    out: Path = OUT,
) -> None:
    rows, ours = [], ("rcov", "rcov-avx2")[: 1 + IS_WIDE]
    for name, train, test in splits(folder):
        train = [photo for photo in train if len(photo.boxes)]
        train = [train[k] for k in np.random.default_rng(0).permutation(len(train))]
        if not (test := train[100:150] if validation else test):
            continue
        for side in () if rows else ours:
            contest(sys.executable, side, train[:6], test[:1], cost)  # compiles
        for count in sorted({min(n, most, len(train)) for n in (10, 100)}):
            for side in (*ours, "dlib"):
                python = sys.executable if side in ours else dlib_python
                scored = contest(python, side, train[:count], test, cost)
                rows.append({"set": name, "photos": count, "side": side} | scored)
                print(
                    *(f"{v:.3g}" if isinstance(v, float) else v for v in rows[-1].values()),
                    flush=True,
                )
            write_bytes(out / "summary.csv", csv_file(table := pd.DataFrame(rows)))
            write_text(out / "report.md", report(table, cost))


if __name__ == "__main__":
    typer.run(main)
