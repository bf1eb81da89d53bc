"""Which photo a defect mask belongs to, in public and home-made layouts."""

import numpy as np
import pytest

from synth import DefectsmithError

from .helpers import photo, quick_generate, save
from .layouts import SPOT, find, lay_out, roles


def test_mvtec_ad_2(tmp_path, caplog):
    names = ["train/good", "validation/good", "test_public/good", "test_public/bad", "test_private"]
    masks = ["test_public/ground_truth/bad/0_mask.png"]
    part = lay_out(tmp_path / "can", *(f"{name}/0.png" for name in names), masks=masks)
    assert list(roles(part).values()) == ["train", "train", "test", ("bad", 144)]
    assert "test_private" in caplog.text


def test_mvtec_loco_joins_each_photos_masks(tmp_path):
    names = ["train/good/000.png", "test/logical/000.png", "test/logical/001.png"]
    masks = [f"ground_truth/logical/{n}/000.png" for n in ("000", "001")]
    part = lay_out(tmp_path / "box", *names, masks=masks)
    save(part / "ground_truth/logical/000/001.png", np.roll(SPOT, 16, 1))
    assert list(roles(part).values()) == ["train", ("logical", 288), ("logical", 144)]


@pytest.mark.parametrize(
    ("photos", "masks"),
    [
        (
            ["kos01/Part0.jpg", "kos02/Part0.jpg"],
            ["kos01/Part0_label.bmp", "kos02/Part0_label.bmp"],
        ),
        (["train/1.png", "train/2 (copy).png"], ["train/1_GT.png", "train/2_GT (copy).png"]),
        (["images/1.png", "images/2.png"], ["labels/1.png", "labels/2.png"]),
        (["1.png", "2.png"], ["mask_1.png", "mask_2.png"]),
        (["1.png", "2.png"], ["1-truth.png", "2_pit_mask.png"]),
        (["1.jpg", "2.jpg"], ["1.png", "2.png"]),
    ],
)
def test_masks_say_which_unsorted_photos_are_defective(photos, masks, tmp_path):
    part = lay_out(tmp_path / "nut", *photos, blanks=masks[:1], masks=masks[1:])
    assert roles(part) == {photos[0]: "train", photos[1]: ("defect", 144)}


def test_visa_without_its_split_file(tmp_path):
    names = ["candle/Data/Images/Normal/0.JPG", "candle/Data/Images/Anomaly/0.JPG"]
    source = lay_out(tmp_path / "visa", *names, masks=["candle/Data/Masks/Anomaly/0.png"])
    assert list(roles(source).values()) == ["train", ("Anomaly", 144)]


@pytest.mark.parametrize(
    "text",
    [
        "Export;;\n\nObject; Split ;LABEL;image;mask\n;;;;\nnut;Train;Normal ;nut\\Data\\0.png\n",
        'image\tmask\tobject\tsplit\tlabel\r"nut/Data/0.png"\t\tnut\ttrain\tnormal\r',
    ],
)
def test_visas_split_file_as_a_spreadsheet_saves_it(text, tmp_path):
    source = lay_out(tmp_path / "visa", "nut/Data/0.png")
    (source / "split_csv").mkdir()
    (source / "split_csv/1cls.csv").write_text(text)
    assert roles(source) == {"Data/0.png": "train"}
    (source / "split_csv/1cls.csv").write_text(text.replace("0.png", "../../../0.png"))
    with pytest.raises(DefectsmithError, match=r"line \d.*outside"):
        find(source)


def test_masks_that_match_no_photo(tmp_path, caplog):
    part = lay_out(tmp_path / "nut", "good/a.png", "bad/b.png", masks=["masks/task-1.png"])
    with pytest.raises(DefectsmithError, match=r"no photo matches masks/task-1\.png"):
        find(part)
    lay_out(part, masks=["bad/b_mask1.png"])
    assert roles(part)["bad/b.png"] == ("bad", 144)
    assert "task-1.png" in caplog.text


def test_masks_of_good_test_photos_and_outside_the_category(tmp_path):
    names = ["train/good/0.png", "test/good/0.png", "test/pit/0.png"]
    part = lay_out(tmp_path / "nut", *names, masks=["gt/pit/0.png"], blanks=["gt/good/0.png"])
    assert list(roles(part).values()) == ["train", "test", ("pit", 144)]
    (part / "gt").rename(tmp_path / "drawn")
    named = "folders: {good: train, test_good: test/good, defective: test/pit, masks: ../drawn}"
    assert list(roles(part, named).values()) == ["train", "test", ("pit", 144)]


def test_a_folder_of_masks_is_not_a_category(tmp_path):
    with pytest.raises(DefectsmithError, match="drawn"):
        find(lay_out(tmp_path / "in", "nut/0.png", masks=["drawn/0.png"]))


def test_object_masks_beside_their_photos(tmp_path):
    part = lay_out(tmp_path / "nut", "0.png", masks=["0_mask.png"])
    (category,) = find(part, "mask: {method: folder, folder: ../nut}")
    assert [(p.path.name, p.mask.source.name) for p in category.train] == [("0.png", "0_mask.png")]


def test_a_marked_defect_among_the_good_photos_is_refused(tmp_path):
    part = lay_out(tmp_path / "nut", "good/0.png", "good/1.png", masks=["good/1_mask.png"])
    with pytest.raises(DefectsmithError, match="filed as good"):
        find(part)
    lay_out(part, masks=["good/0_mask.png"])  # now they outline the part
    assert list(roles(part)) == ["good/0.png", "good/1.png"]


def test_empty_masks_of_defective_photos(tmp_path, caplog):
    part = lay_out(tmp_path / "nut", blanks=["masks/1.png"])
    for seed, name in enumerate(["good/0.png", "bad/1.png", "bad/2.png"]):
        save(part / name, photo(seed))
    with pytest.raises(DefectsmithError, match=r"all empty.*1\.png"):
        find(part)
    rows = quick_generate(lay_out(part, masks=["masks/2.png"]), tmp_path).select("nut", "test")
    assert [bool(row.mask_file_name) for row in rows] == [False, True]
    assert "empty mask for bad/1.png" in caplog.text
