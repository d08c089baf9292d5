import pytest
from support import TINY

from rcov.errors import InputError
from rcov.runner.recipe_files import SHIPPED, load_recipe


@pytest.mark.parametrize("name", sorted(path.stem for path in SHIPPED.glob("*.toml")))
def test_built_in_recipes_load(name):
    assert load_recipe(name).name == {"tuned": "custom"}.get(name, name)


def test_the_full_recipe_has_the_papers_settings():
    recipe = load_recipe("inria")
    assert list(recipe.levels.model_dump().values()) == [30, 0.998, 0.35, 0.2, 1000]
    assert (recipe.boosting.subwindows, recipe.mining.negatives) == (200, 10_000)


def test_a_recipe_saved_on_windows_extends_another_and_takes_assignments(tmp_path):
    (tmp_path / "base.toml").write_text(TINY, "utf-8-sig", newline="\r\n")
    (tmp_path / "mine.toml").write_text('extends = "base.toml"\nlevels.count = 2')
    recipe = load_recipe(str(tmp_path / "mine.toml"), ["boosting.ridge = 1", "methods=[hog, mkl]"])
    assert (recipe.name, recipe.levels.count, recipe.levels.max_learners) == ("mine", 2, 6)
    assert (recipe.boosting.ridge, recipe.methods) == (1, ("hog", "mkl"))


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("levels.cuont=3", "unknown key levels.cuont"),
        ("levels.count=0", "levels.count"),
        ("levels.count=true", "levels.count"),
        ("boosting.ridge=nan", "boosting.ridge"),
        ("methods=[sift]", "unknown method 'sift'"),
        ("name=../up", "name"),
        ("levels", "key=value"),
    ],
)
def test_a_bad_setting_is_named(assignment, message):
    with pytest.raises(InputError, match=message):
        load_recipe("demo", [assignment])


def test_a_variant_changes_one_method_unless_the_key_is_set():
    def ridges(*assignments):
        recipe = load_recipe("inria-quick", assignments)
        return [recipe.for_method(method).boosting.ridge for method in ("hog", "flattened")]

    assert ridges() == [0.1, 0.01]
    assert ridges("boosting.ridge=2") == [2, 2]
