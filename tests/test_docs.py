"""The manual's examples run as written."""

import re
import shlex
from dataclasses import fields
from pathlib import Path

import cv2
import mlflow
import pytest
from PIL import Image
from support import rcov

from rcov.detect.settings import Search
from rcov.runner.recipe_files import load_recipe
from rcov.runner.recipes import MatrixRecipe, SetRecipe, WindowRecipe, defaults_of
from rcov.runner.study import run_study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture
def photos(project, street):
    for name in ("street.jpg", "photos/a.jpg", "more/b.jpg"):
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(street).save(name, quality=98)
    yield
    mlflow.set_tracking_uri(None)  # an example sets it for the whole process


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, photos):
    if page.name in ("tracking.md", "reproducing.md"):
        run_study(load_recipe("tiny.toml", ["name=demo", "methods=[mean-tangent]"]))
    names = {}
    if page.name == "training.md":
        truth = [[68, 65, 113, 175], [205, 45, 275, 215]]
        names = {"paths": ["street.jpg", "photos/a.jpg", "more/b.jpg"], "boxes": [truth] * 3}
        video = cv2.VideoWriter("clip.avi", cv2.VideoWriter_fourcc(*"MJPG"), 5, (330, 250))
        video.write(cv2.imread("street.jpg"))
        video.release()
    exec("\n".join(blocks(page, "python")), names)
    assert page.name != "training.md" or len(names["scores"]) == 2
    assert {"model", "vectors", "rates"} & set(names)


def test_detection_commands_run(photos):
    for line in blocks(ROOT / "docs" / "detecting.md", "sh")[0].splitlines():
        result = rcov(*shlex.split(line.partition(">")[0])[1:])
        assert (result.returncode, result.stderr) == (0, "")
        assert ".jpg" in result.stdout.splitlines()[1]  # a box, after the header
    assert Path("out/street.jpg").exists()


def test_the_manual_lists_each_search_option_as_declared_and_each_recipe_key():
    detecting, recipes = ((ROOT / "docs" / f"{n}.md").read_text() for n in ("detecting", "recipes"))
    for option in fields(Search):
        assert f"| `{option.name}` | {option.metadata['meaning']}" in detecting
    for key in defaults_of(WindowRecipe) | defaults_of(SetRecipe) | defaults_of(MatrixRecipe):
        table, _, name = key.rpartition(".")
        assert re.search(rf"`{table}\.\*`|[`.\[]{name}[`.]", recipes), key


def test_the_example_recipe_loads(project):
    Path("mine.toml").write_text(blocks(ROOT / "docs" / "recipes.md", "toml")[0])
    assert load_recipe("mine.toml").for_method("textured").descriptor.features == (
        "paper",
        "texture",
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
