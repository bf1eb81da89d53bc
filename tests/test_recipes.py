import json
import re
from typing import get_args

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from synth import DefectsmithError, load_recipe
from synth.defects.sampler import check_effects
from synth.generation.card import resolved_recipe
from synth.recipe import kinds, schema
from synth.recipe.loading import SHIPPED, shipped_names

from .helpers import REPOSITORY

CLEAN = "extends: paper\ncount: 7\nsource: photos/line 1\ndefects:\n  cutpaste: {weight: 0.001}\n"


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "recipe.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_recipe(path)

    return load


@pytest.mark.parametrize("name", shipped_names())
def test_shipped_recipes_load_and_survive_being_resolved(name, load):
    recipe = load_recipe(name)
    again = load(resolved_recipe(recipe, list(recipe.categories)))
    assert again == recipe


def test_the_papers_sizes_apply_per_category():
    recipe = load_recipe("mvtec_objects")
    assert len(recipe.categories) == 10
    assert recipe.settings_for("screw").defects["cutpaste"].width == (2, 16)
    assert recipe.settings_for("bottle").defects["cutpaste"].width == (2, 50)
    assert len(recipe.settings_for("screw").defects["cutpaste"].effects) == 4


def test_a_count_from_the_command_wins_over_every_override(tmp_path):
    (tmp_path / "r.yaml").write_text("extends: paper\ncategories: {a: {count: 9}}")
    assert load_recipe(tmp_path / "r.yaml", count=3).settings_for("a").count == 3


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("photos/", "photos\\"),
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("7", "'7'"),
        CLEAN.replace("7", "007"),
        CLEAN + "mask:\ncredit:\n  # text: none yet",
        "---\n" + CLEAN + "\n\n",
    ],
)
def test_ways_of_saving_give_the_same_recipe(saved, load):
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize(
    "form", ["[01, 010, no, null_1, 1.50]", "{01: , 010: , no: , null_1: , 1.50: }"]
)
def test_category_names_stay_text(form, load):
    recipe = load(f"extends: paper\ninclude_test: no\ncategories: {form}")
    assert list(recipe.categories) == ["01", "010", "no", "null_1", "1.50"]
    assert recipe.include_test is False


def test_an_override_can_change_the_mask_method(load):
    recipe = load(
        "extends: paper\nmask: {method: threshold, threshold: 9}\n"
        "categories: {a: {mask: {method: full}}}"
    )
    assert recipe.settings_for("a").mask.method == "full"


def effect(text):
    return f"defects: {{a: {{effects: [{text}]}}}}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cuont: 3", "cuont: unknown key. Did you mean 'count'?"),
        ("mask: {treshold: 3}", "mask.treshold: unknown key. Did you mean 'threshold'?"),
        ("categories: {a: {sise: 3}}", "categories.a.sise: unknown key. Did you mean 'size'?"),
        (effect("{type: hue, amont: 1}"), "effects.0.amont: unknown key. Did you mean 'amount'?"),
        ("defects: {a: {shape: blbo}}", "Did you mean 'blob'?"),
        ("defects: {a: {size: [0.3, 0.1]}}", "a.size: the range is reversed; write [0.1, 0.3]"),
        (effect("{type: hue, amount: [0.2, 0.1]}"), "reversed"),
        ("count: 3\ncount: 4", "line 3: the key 'count' is given twice"),
        ("count: 1000001", "count: Input should be less than or equal to 1000000"),
        ("size: 99999", "size:"),
        ("defects: {a: {weight: nan}}", "defects.a.weight"),
        ("mask: {threshold: 100}", "`method: threshold` and the key `threshold` go together"),
        ('source: "C:\\photos"', "single quotes"),
        ("mask:\n\tmethod: full", "Indent with spaces"),
        ("format: 3", "newer format"),
        ("a: " + "[" * 5000, "nests deeper"),
        ("a: &a [*a]", "expands past"),
        ("#" * 300_000, "over 256 KiB"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes_name_the_file_the_key_and_the_fix(text, message, load):
    with pytest.raises(DefectsmithError, match=re.escape(message)) as error:
        load("extends: paper\n" + text)
    assert "recipe.yaml" in str(error.value)


def test_an_alias_bomb_is_refused(load):
    levels = [f"l{n}: &l{n} [{f'*l{n - 1},' * 9}]" for n in range(1, 12)]
    with pytest.raises(DefectsmithError, match="expands past"):
        load("\n".join(["l0: &l0 [x]", *levels]))


def test_a_recipe_that_extends_itself_is_refused(load):
    with pytest.raises(DefectsmithError, match="loops"):
        load("extends: recipe.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: Clahe", "Did you mean 'CLAHE'"),
        ("name: Rotate", "not a pixel-level transform"),
        ("name: CLAHE, args: {clip: 2}", "Did you mean 'clip_limit'"),
        ("name: CLAHE, args: {clip_limit: -2}", "args"),
    ],
)
def test_albumentations_mistakes_show_before_work(text, message, load):
    with pytest.raises(DefectsmithError, match=message):
        check_effects([load(effect(f"{{type: albumentations, {text}}}"))])


SECTIONS = [schema.Recipe, kinds.Defect, kinds.Effect, schema.MaskSettings, schema.FolderNames]
KEYS = sorted({key for section in SECTIONS for key in section.model_fields})


@given(
    st.dictionaries(
        st.sampled_from(KEYS),
        st.recursive(
            st.none() | st.integers() | st.text(max_size=5),
            lambda inner: (
                st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner)
            ),
            max_leaves=6,
        ),
        max_size=3,
    )
)
def test_any_document_loads_or_gets_a_clear_error(tmp_path_factory, document):
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_text(yaml.safe_dump({"extends": "paper"} | document))
    try:
        assert load_recipe(path).defects
    except DefectsmithError as error:
        assert str(error).endswith((".", "?"))


def test_the_published_schema_is_current():
    assert json.loads((SHIPPED / "recipe.schema.json").read_text()) == schema.json_schema()


def test_the_reference_names_every_key_and_choice():
    reference = (REPOSITORY / "docs/recipes.md").read_text()
    choices = (kinds.Shape, kinds.Content, kinds.Blend, kinds.Place, kinds.EffectType)
    words = KEYS + [word for choice in choices for word in get_args(choice)]
    assert [word for word in words if f"`{word}`" not in reference] == []
