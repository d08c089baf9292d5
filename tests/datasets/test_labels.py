import json

import pytest
from numpy.testing import assert_allclose
from PIL import Image

from rcov.datasets.labels import read_labelled
from rcov.errors import InputError

BOXES = [[10, 20, 50.5, 80], [150, 0, 200, 40]]  # the second is written as reaching over the edge
OBJECT = """<object><name>cat</name>
<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>
"""
VOC = "<annotation>\n{}</annotation>"
SIZE = "<size><width>100</width><height>200</height></size>"
LINE = 'Bounding box for object 1 "PAScat" (Xmin, Ymin) - (Xmax, Ymax) : ({}, {}) - ({}, {})\n'
COCO = {
    "images": [
        {"id": 7, "file_name": "old\\a.png", "width": 200, "height": 100},
        {"id": 8, "file_name": "b.png"},
    ],
    "categories": [{"id": 3, "name": "cat"}],
    "annotations": [
        {"image_id": 7, "category_id": 3, "bbox": [10, 20, 40.5, 60]},
        {"image_id": 7, "category_id": 3, "bbox": [150, -10, 60, 50]},
    ],
}
FILES = {
    "coco": ("a.json", json.dumps(COCO, indent=1)),
    "voc": (
        "a.xml",
        VOC.format(OBJECT.format(11, 21, 50.5, 80) + OBJECT.format(151, -9, 210, 40)),
    ),
    "yolo": ("a.txt", "0 0.15125 0.5 0.2025 0.6\n\n0\t0.9 0.15 0.3 0.5 \n"),
    "yolo polygon": ("a.txt", "0 0.05 0.2 0.2525 0.5 0.1 0.8\n0 0.9 0.15 0.3 0.5"),
    "pascal from 0": (
        "a.txt",
        "# PASCAL Annotation Version 1.00\n# Top left pixel co-ordinates : (0, 0)\n"
        + LINE.format(10, 20, 49.5, 79)
        + LINE.format(150, -10, 209, 39),
    ),
    "pascal from 1": ("a.txt", LINE.format(11, 21, 50.5, 80) + LINE.format(151, -9, 210, 40)),
}


@pytest.fixture
def folder(tmp_path):
    for name in ("a.png", "b.png"):
        Image.new("L", (200, 100)).save(tmp_path / name)
    return tmp_path


@pytest.mark.parametrize("form", FILES)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_every_format_gives_the_same_boxes(folder, form, encoding, newline):
    name, text = FILES[form]
    (folder / name).write_text(text, encoding, newline=newline)
    if form != "coco":
        (folder / name.replace("a", "b", 1)).touch()
    first, second = read_labelled(folder, folder / name if form == "coco" else None)
    assert_allclose(first.boxes, BOXES)
    assert second.boxes.shape == (0, 4)


def test_crowds_are_ignored_and_a_class_must_be_chosen_among_several(folder):
    crowd = {"image_id": 8, "category_id": 3, "bbox": [0, 0, 9, 9], "iscrowd": 1}
    dog = {"image_id": 8, "category_id": 4, "bbox": [0, 0, 5, 5]}
    content = COCO | {
        "categories": [*COCO["categories"], {"id": 4, "name": "dog"}],
        "annotations": [crowd, dog],
    }
    (labels := folder / "all.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="cat, dog"):
        read_labelled(folder, labels)
    photo = read_labelled(folder, labels, "cat")[1]
    assert (len(photo.boxes), photo.ignored.tolist()) == (0, [[0, 0, 9, 9]])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "0 30 50 40 60", "line 1: coordinates must be shares"),
        ("a.txt", "\n0 0.5 nan 0.1 0.1", "line 2"),
        ("c.txt", "0 0.5 0.5 0.1 0.1", "0 images .* called c"),
        ("a.xml", "<annotation><object>", "not XML"),
        (
            "a.xml",
            VOC.format(SIZE + OBJECT.format(1, 1, 9, 9)),
            "turned",
        ),
    ],
)
def test_bad_labels_are_named(folder, name, text, message):
    (folder / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_labelled(folder)


def test_inrias_own_annotations(data):
    samples = data / "samples" / "inria-annotated"
    if not samples.exists():
        pytest.skip("no annotated samples")
    assert read_labelled(samples)[0].boxes[0].tolist() == [261, 109, 512, 706]
