"""Which defect each pixel belongs to, and which rows are held out."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth import DefectsmithError, export, generate, open_dataset
from synth.dataset.exports.holdout import held_out
from synth.dataset.labels import CRUMB, read_labels
from synth.dataset.schema import Row
from synth.defects.owners import Claim, settle

from .helpers import quick_generate, rewrite, save

BOX = st.tuples(st.integers(0, 12), st.integers(0, 12), st.integers(1, 12), st.integers(1, 12))


def settled(*boxes, shows=True):
    """The boxes that are seen, and a picture of their numbers from 1."""
    claims, mask = [], np.zeros((24, 24), bool)
    for y, x, height, width in boxes:
        window, own = np.s_[y : y + height, x : x + width], np.ones((height, width), bool)
        claims.append(Claim(window, own, own & shows))
        mask[window] = True
    seen, owners = settle(claims, mask)
    picture = np.zeros(mask.shape, int)
    picture[mask] = np.array(seen)[owners] + 1
    return seen, picture


def test_an_overlap_goes_to_the_defect_that_shows():
    assert settled((0, 0, 8, 8), (4, 4, 8, 8))[1][5, 5] == 2
    assert settled((0, 0, 8, 8), (4, 4, 8, 8), shows=False)[1][5, 5] == 1


def test_a_hidden_defects_rim_goes_to_the_one_that_hides_it():
    seen, picture = settled((0, 0, 4, 4), (1, 0, 9, 9), (20, 20, 1, 2))
    assert seen == [1, 2] and picture[0, 0] == 2 and picture[20, 20] == 3


@given(st.lists(BOX, min_size=2, max_size=6), st.booleans())
def test_every_marked_pixel_has_an_owner_and_overlaps_leave_no_crumbs(boxes, shows):
    seen, picture = settled(*boxes, shows=shows)
    assert set(np.unique(picture)) == {0, *(number + 1 for number in seen)}
    for number in seen:
        *_, height, width = boxes[number]
        assert np.count_nonzero(picture == number + 1) >= min(height * width, CRUMB + 1)


def test_each_class_lies_on_the_pixels_that_it_changed(tmp_path):
    save(tmp_path / "grey/0.png", np.full((64, 64), 128, np.uint8))
    tone = "shape: ellipse, size: 0.2, aspect: 1, content: tone"
    (tmp_path / "r.yaml").write_text(
        "size: 64\ncount: 30\nmask: {method: full}\ndefects_per_image: 3\ndefects:\n"
        f"  soot: {{{tone}, dark_share: 1, defect_class: dark}}\n"
        f"  oil: {{{tone}, dark_share: 1, defect_class: dark}}\n"
        f"  dust: {{{tone}, dark_share: 0}}\n"
    )
    made = generate(tmp_path / "r.yaml", tmp_path / "grey", tmp_path / "out", workers=1)
    dataset, signs = open_dataset(made.root), set()
    for row in dataset.select("grey", "synthetic"):
        ids, classes = read_labels(dataset, row)
        for number, name in enumerate(classes, 1):
            signs.add((name, np.median(dataset.image(row.file_name)[ids == number]) < 128))
    assert signs == {("dark", True), ("dust", False)}


@pytest.mark.parametrize("start", ["z1", "a0", "-", "a99999999999", "\\u0061\\n"])
def test_malformed_owners_are_refused_by_verify(start, dataset_copy):
    rewrite(dataset_copy, "metadata.jsonl", '"owners":"', f'"owners":"{start}')
    with pytest.raises(DefectsmithError, match="owners"):
        open_dataset(dataset_copy)


def test_owners_that_outrun_the_mask_are_refused(dataset_copy, tmp_path):
    rewrite(dataset_copy, "metadata.jsonl", '"owners":"', '"owners":"a99999999')
    with pytest.raises(DefectsmithError, match="do not fit its mask"):
        export(dataset_copy, "coco", tmp_path / "coco")
    assert not list((tmp_path / "coco").iterdir())


@pytest.mark.parametrize("name", [None, "rust"])
def test_a_mask_with_no_record_is_split_into_regions_without_crumbs(name, dataset, tmp_path):
    mask = np.zeros((64, 64), np.uint8)
    mask[2:9, 2:9] = mask[12, 5] = mask[30:40, 2:9] = mask[60, 60:62] = 255
    save(tmp_path / "m.png", mask)
    files = {"file_name": "m.png", "mask_file_name": "m.png"}
    row = Row(**files, category="c", split="synthetic", label=1, defect_type=name)
    ids, classes = read_labels(replace(dataset, root=tmp_path), row)
    assert np.bincount(ids.ravel())[1:].tolist() == [50, 70, 2]
    assert classes == [name or "defect"] * 3


def rows_of(scenes, samples):
    """Each photo's scene, and each sample's photo and class."""
    good = {"category": "c", "split": "train", "label": 0}
    made = {"category": "c", "split": "synthetic", "label": 1}
    return [Row(file_name=f"g{n}", scene=f"s{s}", **good) for n, s in enumerate(scenes)] + [
        Row(file_name=f"d{n}", source=f"g{photo % len(scenes)}", defect_type=name, **made)
        for n, (photo, name) in enumerate(samples)
    ]


@given(
    st.lists(st.integers(0, 6), min_size=1, max_size=12),
    st.lists(st.tuples(st.integers(0, 11), st.sampled_from("aab")), min_size=1, max_size=30),
)
def test_val_is_never_empty_and_never_shares_a_scene(scenes, samples):
    rows = rows_of(scenes, samples)
    val, scene_of = held_out(rows), {row.file_name: row.scene for row in rows}
    sides = [[row for row in rows if (row.file_name in val) == side] for side in (False, True)]
    assert sides[1] and any(row.label for row in sides[0])
    if len(set(scenes)) > 1:
        trained, scored = ({scene_of[r.source or r.file_name] for r in side} for side in sides)
        assert trained.isdisjoint(scored)
    if len({scene_of[row.source] for row in rows if row.source}) > 1:
        assert any(row.label for row in sides[1])


@pytest.mark.parametrize("rare", range(0, 18, 3))
def test_a_class_on_two_photos_is_on_both_sides_and_on_one_is_trained(rare):
    extra = [(rare, "two"), (rare + 1, "two"), (rare + 2, "one")]
    val = held_out(rows_of(range(20), [*extra, *((n, "common") for n in range(100))]))
    assert len(val & {"d0", "d1"}) == 1 and "d2" not in val
    assert 0.1 < len(val) / 123 < 0.3


def test_repeated_shots_stay_together(parts, tmp_path):
    for number, path in enumerate(sorted(parts.glob("rendered_gear/train/good/*"))[:5]):
        for shot in "ab":
            (tmp_path / "gear").mkdir(exist_ok=True)
            (tmp_path / f"gear/{shot}{number}.png").write_bytes(path.read_bytes())
    dataset = quick_generate(tmp_path / "gear", tmp_path, count=10)
    val = held_out(dataset.rows)
    first, second = ({n[-5] for n in val if f"/good/{shot}" in n} for shot in "ab")
    assert first and first == second
