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


ROW, BOX = "0 .5 .5 .2 .6", [80, 20, 120, 80]
TURNED = {"image_id": 7, "category_id": 3, "bbox": [70, 30, 60, 40], "attributes": {"rotation": 90}}
ONE_COCO = COCO | {"images": COCO["images"][:1], "annotations": [TURNED]}
ROTATION = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
CVAT = '<annotations><image name="a.png" width="200" height="100">{}</image></annotations>'
EXPORTS = {  # each has one cat at BOX, in its first file
    "keypoints": {
        "train/images/a.png": "",
        "train/labels/a.txt": ROW + " .45 .3 .55 .7",
        "data.yaml": "kpt_shape: [2, 2]\nnames:\n  0: cat\n",
    },
    "keypoints with flags": {"a.png": "", "a.txt": ROW + " .4 .3 2 0 0 0", "classes.txt": "cat"},
    "twice": {"a.png": "", "a.txt": f"{ROW}\n{ROW}", "classes.txt": "cat"},
    "confidence": {"a.png": "", "a.txt": ROW + " 0.93", "_darknet.labels": "cat"},
    "roboflow": {
        "train/images/a.png": "",
        "train/labels/a.txt": ROW,
        "data.yaml": "train: ../train/images\nnc: 1\nnames: ['cat']",
        "README.roboflow.txt": "Cats - v1 2024-01-01",
    },
    "roboflow coco": {"train/a.png": "", "train/_annotations.coco.json": json.dumps(ONE_COCO)},
    "darknet": {
        "obj_train_data/a.png": "",
        "obj_train_data/a.txt": ROW,
        "obj.names": "cat\n",
        "obj.data": "classes = 1",
        "train.txt": "data/obj_train_data/a.png",
    },
    "cvat": {
        "images/a.png": "",
        "annotations.xml": CVAT.format(
            '<box label="cat" xtl="70" ytl="30" xbr="130" ybr="70" rotation="270"/>'
        ),
    },
    "cvat polygon": {
        "images/a.png": "",
        "annotations.xml": CVAT.format('<polygon label="cat" points="80,50;99,20;120,80"/>'),
    },
    "voc": {
        "JPEGImages/a.png": "",
        "SegmentationClass/a.png": "",
        "Annotations/a.xml": VOC.format(
            OBJECT.format(71, 31, 130, 70).replace("<bndbox>", ROTATION + "<bndbox>")
        ),
        "ImageSets/Main/default.txt": "a",
        "labelmap.txt": "cat:0,0,0::",
    },
    "dlib": {
        "a.png": "",
        "training.xml": "<dataset><images><image file='a.png'><box top='20' left='80' width='40' "
        "height='60'><label>cat</label></box></image></images></dataset>",
    },
}


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".png"):
            Image.new("L", (200, 100)).save(root / name)
        else:
            (root / name).write_text(text)
    return root


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_is_read_as_it_lies(export, tmp_path):
    (photo,) = read_labelled(lay_out(tmp_path, EXPORTS[export]), category="cat")
    assert_allclose(photo.boxes, [BOX])


def test_names_are_found_above_the_labels_and_a_number_still_serves(tmp_path):
    train = lay_out(tmp_path, EXPORTS["keypoints"]) / "train"
    for category in ("cat", "0"):
        assert_allclose(read_labelled(train / "images", train / "labels", category)[0].boxes, [BOX])


def test_classes_in_another_encoding_are_refused_not_merged(folder):
    lay_out(folder, {"a.txt": f"{ROW}\n1 .1 .1 .1 .1"})
    (folder / "classes.txt").write_text("кот\nпес", "cp1251")  # noqa: RUF001
    with pytest.raises(InputError, match=r"classes\.txt: not UTF-8"):
        read_labelled(folder)


def test_fractions_are_refused_and_dropped_boxes_are_counted(folder, caplog):
    def read(*boxes):
        annotations = [TURNED | {"bbox": box} for box in boxes]
        lay_out(folder, {"all.json": json.dumps(COCO | {"annotations": annotations})})
        return read_labelled(folder)

    with pytest.raises(InputError, match="fractions of the image"):
        read([0.4, 0.2, 0.2, 0.6])
    assert len(read([9, 9, 20, 20], [300, 0, 9, 9], [5, 5, 0.2, 0.6])[0].boxes) == 1
    assert "2 boxes have under a pixel" in caplog.text


def test_equal_names_are_told_apart_by_their_folders(tmp_path):
    files = {f"clip{k}/img/frame0.png": "" for k in range(9)}
    files |= {f"clip{k}/gt/frame0.txt": f"0 .5 .5 {k + 1}e-2 .6" for k in range(9)}
    widths = [p.boxes[0, 2] - p.boxes[0, 0] for p in read_labelled(lay_out(tmp_path, files))]
    assert_allclose(widths, range(2, 20, 2))


@pytest.mark.parametrize("listed", [False, True])
def test_training_leaves_out_an_exports_test_photos(listed, tmp_path):
    other = "b" if listed else "valid/b"
    files = {"a.png": "", "a.txt": ROW, f"{other}.png": "", f"{other}.txt": ROW}
    lay_out(tmp_path, files | {"test.txt": "data/b.png" * listed})
    assert [photo.path.name for photo in read_labelled(tmp_path, training=True)] == ["a.png"]
    assert len(read_labelled(tmp_path)) == 2


def test_both_spellings_of_an_accent_are_one_class(folder):
    spellings = ("caf\u00e9", "cafe\u0301")
    objects = (OBJECT.format(1, 1, 9 + k, 9).replace("cat", s) for k, s in enumerate(spellings))
    lay_out(folder, {"a.xml": VOC.format("".join(objects))})
    assert len(read_labelled(folder)[0].boxes) == 2
