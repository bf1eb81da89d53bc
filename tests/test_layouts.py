"""Which photos count as good, whatever the folders and files are called."""

import logging
import shutil
import tarfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synth import DefectsmithError, export, load_recipe
from synth.source.discovery import discover
from synth.source.listing import find_images
from synth.source.vocabulary import BAD, GOOD, file_verdict, meaning

from .helpers import quick_generate, save
from .layouts import PHOTO, SPOT, find, lay_out, roles


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("ok_front", "def_front"),
        ("OK_images", "not_ok"),
        ("OK1", "NG_1"),
        ("passed_inspection", "failed_inspection"),
        ("no defect", "with defect"),
        ("NODefect_images", "Defect_images"),
        ("non-defective", "NotGood"),
        ("defect_free", "scratches"),
        ("undamaged", "rejects"),
        ("i.O.", "n.i.O."),
        ("iO", "nOK"),
        ("goodparts", "badparts"),
        ("良品", "不良品"),
    ],
)
def test_label_folders_are_not_categories(good, bad, tmp_path):
    part = lay_out(tmp_path / "nut", f"{good}/0.png", f"{bad}/0.png")
    assert roles(part) == {f"{good}/0.png": "train", f"{bad}/0.png": (bad, None)}


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.sampled_from(sorted(word for word in GOOD | BAD if word.isascii())),
    st.sampled_from(["", "not", "no", "non"]),
    st.sampled_from(["", "2", "images", "front"]),
    st.sampled_from("_- ."),
    st.sampled_from([str.lower, str.upper, str.title]),
)
def test_spelling_does_not_change_a_verdict(word, negation, rest, separator, case):
    name = case(separator.join(filter(None, [negation, word, rest])))
    assert meaning(name).verdict == ("good" if (word in GOOD) != bool(negation) else "bad")


@pytest.mark.parametrize(
    "stem",
    [
        "ring_1",
        "pos_3",
        "badge",
        "a_jpg.rf.9bad3def04c1a7e2",
        "0a1b2c3d-bad3-4def-8000-0123456789ab",
    ],
)
def test_chance_letters_say_nothing(stem):
    assert file_verdict(stem) is None


@pytest.mark.parametrize(
    ("names", "message", "way_out"),
    [
        (["good/0.png", "good/bad/0.png"], "good/bad", "{good: good, defective: good/bad}"),
        (["good/0.png", "maybe_ok/0.png"], "maybe_ok", "{good: good, ignore: maybe_ok}"),
        (["Negative/0.png", "Positive/0.png"], "Positive", "{good: Negative, defective: Positive}"),
        (["0/0.png", "1/0.png"], "0, 1", "{good: 0, defective: 1}"),
        (["0.png", "spare/0.png"], "spare", "{good: ., ignore: spare}"),
        (["train/ok/0.png", "train/odd/0.png"], "odd", "{good: train/ok, defective: train/odd}"),
        (["bad/ok/0.png", "bad/0.png"], "bad/ok", "{good: bad/ok, defective: bad}"),
    ],
)
def test_unclear_folders_are_refused_and_the_way_out_works(names, message, way_out, tmp_path):
    part = lay_out(tmp_path / "nut", *names)
    with pytest.raises(DefectsmithError, match=f"{message}.*folders"):
        find(part)
    trained = [name for name, role in roles(part, f"folders: {way_out}").items() if role == "train"]
    assert trained == names[:1]


def test_loose_photos_beside_sorted_ones(tmp_path, caplog):
    part = lay_out(tmp_path / "nut", "overview.png", "good/0.png")
    assert roles(part) == {"good/0.png": "train"}
    assert "overview.png" in caplog.text
    lay_out(part, "1.png", "2.png")
    with pytest.raises(DefectsmithError, match=r"loose images.*good"):
        find(part)


def test_parts_whose_names_sound_like_labels(tmp_path):
    lay_out(tmp_path / "a", "defect_study/good/0.png", "face_mask/train/good/0.png", "nut/0.png")
    assert [c.name for c in find(tmp_path / "a")] == ["defect_study", "face_mask", "nut"]
    plain = lay_out(tmp_path / "b", "pass_filter/0.png", "nut/0.png")
    with pytest.raises(DefectsmithError, match="categories"):
        find(plain)
    assert len(find(plain, "categories: [pass_filter, nut]")) == 2


@pytest.mark.parametrize(
    "name",
    [
        "high_pass_filter",
        "fail_safe_valve",
        "crack_sensor",
        "face_mask",
        "test_tube",
        "train_wheel",
    ],
)
def test_plain_categories_with_a_telling_word(name, tmp_path):
    parts = lay_out(tmp_path / "parts", f"{name}/0.png", "nut/0.png")
    assert {c.name: len(c.train) for c in find(parts)} == {name: 1, "nut": 1}


@pytest.mark.parametrize("name", ["mask", "label", "pass", "rust"])
def test_a_whole_layout_is_a_category_under_any_name(name, tmp_path):
    names = [f"{name}/{folder}/0.png" for folder in ("train/good", "test/good", "test/cut")]
    assert roles(lay_out(tmp_path / "parts", *names)) == {
        "train/good/0.png": "train",
        "test/good/0.png": "test",
        "test/cut/0.png": ("cut", None),
    }


@pytest.mark.parametrize("name", ["test_nuts", "test_shots", "rotten", "nuts/quarantine"])
def test_a_doubtful_folder_is_not_a_part(name, tmp_path):
    with pytest.raises(DefectsmithError, match=name.split("/")[-1]):
        find(lay_out(tmp_path / "parts", "nuts/0.png", f"{name}/0.png"))


@pytest.mark.parametrize("name", ["bent_clip", "defect_detection"])
def test_a_source_named_after_a_part_or_a_project(name, tmp_path):
    assert roles(lay_out(tmp_path / "home" / "photos" / name, "0.png")) == {"0.png": "train"}


def test_a_kind_of_defect_beside_good_parts_is_no_source(tmp_path):
    with pytest.raises(DefectsmithError, match="--source"):
        find(lay_out(tmp_path / "nut", "good/0.png", "bent_clip/0.png") / "bent_clip")


@pytest.mark.parametrize("kind", ["missing_mask", "first_pass"])
def test_defect_types_with_a_telling_word(kind, tmp_path):
    names, masks = ["train/good/0.png", f"test/{kind}/0.png"], [f"ground_truth/{kind}/0_mask.png"]
    assert roles(lay_out(tmp_path / "board", *names, masks=masks))[names[1]] == (kind, 144)


def test_silhouettes_that_are_named_like_masks(tmp_path):
    part = lay_out(tmp_path / "stencil", masks=["shadow_mask_0.png"])
    with pytest.raises(DefectsmithError, match=r"look like masks.*folders"):
        find(part)
    assert roles(part, "folders: {good: .}") == {"shadow_mask_0.png": "train"}


def test_raw_files_beside_their_photos_are_skipped(tmp_path):
    part = lay_out(tmp_path / "nut", "a.jpg", masks=["b.png"])
    for name in ("a.CR2", "b.HEIC", "c.CR2"):
        (part / name).write_bytes(b"II*\0")
    images, skipped = find_images(part)
    assert [path.name for path in images] == ["a.jpg", "b.HEIC", "c.CR2"]
    assert part / "a.CR2" in skipped


def test_file_names_that_say_defective(tmp_path):
    part = lay_out(tmp_path / "nut", "a.png", "b_OK.png", "NG017.png")
    assert roles(part) == {"a.png": "train", "b_OK.png": "train", "NG017.png": ("defect", None)}
    sorted_part = lay_out(tmp_path / "bolt", "good/a.png", "good/bad_1.png")
    with pytest.raises(DefectsmithError, match=r"good/bad_1\.png"):
        find(sorted_part)
    assert len(roles(sorted_part, "folders: {good: good}")) == 2


@pytest.mark.parametrize("source", ["def_front", "test/pit", "images"])
def test_a_source_inside_a_labelled_set_is_refused(source, tmp_path):
    names = ["def_front/0.png", "test/pit/0.png", "test/good/0.png", "images/0.png"]
    with pytest.raises(DefectsmithError, match="--source"):
        find(lay_out(tmp_path / "nut", *names, masks=["masks/0.png"]) / source)


def test_class_folders_in_every_split(tmp_path):
    names = [f"{split}/{label}/0.png" for split in ("train", "valid") for label in ("ok", "crack")]
    assert list(roles(lay_out(tmp_path / "nut", *names)).items()) == [
        ("train/ok/0.png", "train"),
        ("valid/ok/0.png", "test"),
        ("valid/crack/0.png", ("crack", None)),
        ("train/crack/0.png", ("crack", None)),  # an example
    ]


def test_a_folder_in_no_category_is_named(tmp_path, caplog):
    source = lay_out(tmp_path / "in", "nut/good/0.png", "archive/2024/may/0.png")
    assert [category.name for category in find(source)] == ["nut"]
    assert "archive" in caplog.text


def test_our_own_outputs_are_never_photos(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    part = lay_out(tmp_path / "nut", "good/0.png")
    dataset = quick_generate(part, part / "good/run").root
    for name in ("coco", "yolo", "masks", "webdataset"):
        export(dataset, name, part / "good" / name, classes=True)
    shutil.copytree(part / "good/yolo/images", part / "stopped/images")
    for shard in (part / "good/webdataset").glob("*.tar"):
        with tarfile.open(shard) as archive:
            archive.extractall(part / "good", filter="data")
    lay_out(part, "good/nut.preview.png", "good/heat_maps/0.png.heat.jpg")
    assert roles(part) == {"good/0.png": "train"}
    assert find_images(part)[0] == [part / "good/0.png"]
    for inside in (part / "good/yolo", part / "stopped/images/train", dataset / "synthetic/nut"):
        with pytest.raises(DefectsmithError, match="synthetic defects"):
            discover(load_recipe("general"), inside)


def test_prediction_lists_every_photo_and_no_mask(tmp_path):
    photos = ["a.jpg", "a_label.jpg", "b.jpg", "b.png", "face_mask.png", "masks/c.png"]
    masks = ["a.png", "b_GT.bmp", "ground_truth/dent/0.png", "lost_mask.jpg"]
    folder = lay_out(tmp_path / "new", *photos, masks=masks)
    save(folder / "silhouette.png", SPOT)
    save(folder / "cut_out_label.png", PHOTO * (np.roll(SPOT, 8, 0)[..., None] > 0))
    found, skipped = find_images(folder)
    assert set(found) == {folder / n for n in (*photos, "silhouette.png", "cut_out_label.png")}
    assert set(skipped) == {folder / name for name in masks}
