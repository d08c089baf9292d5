"""The manual's examples run as written."""

import re
import shlex
from pathlib import Path

import mlflow
import pytest
from PIL import Image
from support import rcov

from rcov.runner.recipe_files import load_recipe
from rcov.runner.study import run_study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture
def photos(project, street):
    for name in ("street.jpg", "photos/a.jpg", "more/b.jpg"):
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(street).save(name)
    yield
    mlflow.set_tracking_uri(None)  # an example sets it for the whole process


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, photos):
    if page.name == "tracking.md":
        run_study(load_recipe("tiny.toml", ["name=demo", "methods=[mean-tangent]"]))
    exec("\n".join(blocks(page, "python")), names := {})
    assert {"model", "vectors"} & set(names)


def test_detection_commands_run(photos):
    for line in blocks(ROOT / "docs" / "detecting.md", "sh")[0].splitlines():
        assert "score" in rcov(*shlex.split(line.partition(">")[0])[1:]).stdout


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
