import logging
import re
from itertools import count

import cv2
import numpy as np
import pytest

from synth import DefectsmithError, generate, load_recipe

from .helpers import contents, photo, quick_generate, save


def stripe(column):
    mask = np.zeros((64, 64), np.uint8)
    mask[:, column : column + 4] = 255
    return mask


def lay_out(folder, *names):
    """Distinct photos under these names."""
    for seed, name in zip(count(), names):
        save(folder / name, photo(seed))
    return folder


def census(dataset, category):
    rows = [row for row in dataset.rows if row.category == category and row.split != "synthetic"]
    return [(row.split, row.defect_type, bool(row.mask_file_name)) for row in rows]


USUAL = [("train", None, False), ("train", None, False), ("test", None, False)]


def test_mvtec_layout(tmp_path):
    part = tmp_path / "in/nut"
    lay_out(part, "train/good/0.png", "train/good/1.png", "test/good/0.png", "test/dent/0.png")
    save(part / "ground_truth/dent/0_mask.png", stripe(0))
    for source in (part, part.parent):
        dataset = quick_generate(source, tmp_path)
        assert census(dataset, "nut") == [*USUAL, ("test", "dent", True)]


def test_btad_layout_and_recipe(tmp_path, caplog):
    for name in ("01", "02"):
        part = tmp_path / "btad" / name
        lay_out(part, "train/ok/0.bmp", "train/ok/1.png", "test/ok/0.bmp", "test/ko/0.bmp")
        save(part / "ground_truth/ko/0.png", stripe(0))
    generate(load_recipe("btad", count=2), tmp_path / "btad", tmp_path / "shipped", workers=1)
    assert "left out: 03" in caplog.text
    assert census(quick_generate(tmp_path / "btad", tmp_path), "01") == [
        *USUAL,
        ("test", "ko", True),
    ]


def test_mvtec_textures_recipe(tmp_path):
    lay_out(tmp_path / "in/wood", "train/good/0.png")
    made = generate(
        load_recipe("mvtec_textures", count=2), tmp_path / "in", tmp_path / "o", workers=1
    )
    assert made.samples == {"wood": 2}


@pytest.mark.parametrize("source", ["visa", "visa/candle"])
def test_visa_layout(source, tmp_path):
    images = [
        f"candle/Data/Images/{name}.JPG"
        for name in ("Normal/0", "Normal/1", "Normal/2", "Anomaly/0")
    ]
    lay_out(tmp_path / "visa", *images)
    save(tmp_path / "visa/candle/Data/Masks/Anomaly/0.png", stripe(0) // 255)
    (tmp_path / "visa/split_csv").mkdir()
    (tmp_path / "visa/split_csv/1cls.csv").write_text(
        "\ufeffobject,split,label,image,mask\r\n"
        f"candle,train,normal,{images[0]},\r\ncandle,test,normal,{images[1]},\r\n"
        f"candle,train,normal,{images[2]},\r\n"
        f"candle,test,anomaly,{images[3]},candle/Data/Masks/Anomaly/0.png\r\n"
    )
    dataset = quick_generate(tmp_path / source, tmp_path)
    assert census(dataset, "candle") == [*USUAL, ("test", "anomaly", True)]
    assert dataset.select("candle", "test")[0].original == "Data/Images/Normal/1.JPG"


def test_plain_folders(tmp_path):
    lay_out(tmp_path / "in", "nut/a.png", "nut/b.png", "bolt/a.png")
    assert list(quick_generate(tmp_path / "in", tmp_path).manifest.categories) == ["bolt", "nut"]
    assert census(quick_generate(tmp_path / "in/nut", tmp_path / "one"), "nut") == USUAL[:2]


def test_good_and_bad_get_a_seeded_split(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    part = lay_out(tmp_path / "nut", *(f"Good/{n}.png" for n in range(20)), "BAD/0.png")

    def tested(folder, seed):
        rows = quick_generate(part, tmp_path / folder, seed=seed).select("nut", "test")
        return [row.original for row in rows]

    assert len(tested("a", 0)) == 5
    assert tested("a", 0) == tested("b", 0) != tested("c", 1)
    assert "no test split" in caplog.text


def test_folders_named_in_the_recipe(tmp_path):
    part = lay_out(tmp_path / "nut", "mon/0.png", "tue/am/0.png", "check/0.png", "scrap/0.png")
    save(part / "drawn/0.png", stripe(0))
    recipe = r"folders: {good: [mon, tue\am], test_good: check, defective: scrap, masks: drawn}"
    assert census(quick_generate(part, tmp_path, recipe), "nut") == [
        *USUAL,
        ("test", "scrap", True),
    ]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["good/0.png", "maybe/0.png"], "images in maybe"),
        (["0.png", "rejects/0.png"], "loose images.*rejects"),
        (["train/0.png", "test/0.png"], "no label"),
    ],
)
def test_ambiguous_layouts_are_refused(names, message, tmp_path):
    with pytest.raises(DefectsmithError, match=message):
        quick_generate(lay_out(tmp_path / "nut", *names), tmp_path)


def test_missing_data_says_where_to_get_it(tmp_path):
    for source in (tmp_path / "absent", lay_out(tmp_path / "other", "nut/0.png")):
        with pytest.raises(DefectsmithError, match=r"Download the data from https://www\.mvtec"):
            generate("mvtec_objects", source, tmp_path / "out")


def test_odd_names_are_all_used(tmp_path):
    names = ["A.JPG", "a.png", "a.jpg", "with space.png", "ねじ.png", "new\nline.png", "b\\c.png"]
    dataset = quick_generate(lay_out(tmp_path / "nut", *names), tmp_path)
    rows = dataset.select("nut", "train")
    assert sorted(row.original for row in rows) == sorted(names)
    assert len({row.file_name.casefold() for row in rows}) == len(names)


def test_litter_and_links_change_nothing(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    clean = lay_out(tmp_path / "a/nut", "good/0.png", "good/1.png")
    messy = lay_out(tmp_path / "b/nut", "good/0.png", "good/.ipynb_checkpoints/0-checkpoint.png")
    (messy / "good/1.png").symlink_to(clean / "good/1.png")
    (messy / "good/loop").symlink_to(messy / "good")
    for name in ("Thumbs.db", "._0.png", "notes.txt"):
        (messy / "good" / name).write_text("x")
    made = [contents(quick_generate(part, part.parent).root) for part in (clean, messy)]
    assert made[0] == made[1]
    assert "2 good and 0 test images, 4 other files skipped" in caplog.text


def test_mixed_sizes_and_long_parts_keep_their_proportions(tmp_path):
    save(tmp_path / "rod/long.png", cv2.resize(photo(), (1600, 100)))
    save(tmp_path / "rod/square.png", photo(size=200))
    dataset = quick_generate(tmp_path / "rod", tmp_path)
    shapes = [dataset.image(row.file_name).shape[:2] for row in dataset.select("rod", "synthetic")]
    assert shapes == [(16, 256), (64, 64)] * 2


def test_one_range_serves_a_12_bit_category(tmp_path):
    for name, gain in (("bright", 16), ("dark", 2)):
        save(tmp_path / f"nut/{name}.png", photo()[..., 0].astype(np.uint16) * gain)
    dataset = quick_generate(tmp_path / "nut", tmp_path)
    bright, dark = (dataset.image(row.file_name).mean() for row in dataset.select("nut", "train"))
    assert dataset.manifest.categories["nut"].white_level == 4095
    assert bright / dark == pytest.approx(8, rel=0.02)


def test_masks_pair_by_name(tmp_path, caplog):
    tests = ["dent/1", "dent/10", "dent/2", "rust/1", "rust/2", "worn/1"]
    part = lay_out(
        tmp_path / "nut", "train/good/0.png", "test/good/0.png", *(f"test/{t}.png" for t in tests)
    )
    masks = {"dent/1_mask.png": 0, "dent/10.bmp": 10, "rust/1_MASK.PNG": 20, "rust/2.png.png": 30}
    for name, column in masks.items():
        save(part / "ground_truth" / name, stripe(column))
    dataset = quick_generate(part, tmp_path)
    names = [row.mask_file_name for row in dataset.select("nut", "test")[1:]]
    assert [name and dataset.mask(name)[0].argmax() for name in names] == [
        0,
        10,
        None,
        20,
        30,
        None,
    ]
    assert "no mask for test/dent/2.png" in caplog.text


def test_a_defect_that_shrinks_away_is_named_with_a_size_that_keeps_it(tmp_path, caplog):
    part = tmp_path / "nut"
    for seed, folder in enumerate(("train/good", "test/good", "test/pit")):
        save(part / folder / "0.png", photo(seed, 640))
    speck = np.zeros((640, 640), np.uint8)
    speck[300:304, 300:304] = 255
    save(part / "ground_truth/pit/0.png", speck)
    quick_generate(part, tmp_path)
    size = re.search(r"test/pit/0.png shrink to nothing.*`(smallest_defect: \d+)`", caplog.text)[1]
    assert quick_generate(part, tmp_path / "larger", size).mask("nut/ground_truth/pit/0.png").any()


def test_every_bad_file_is_listed_before_anything_is_written(tmp_path):
    lay_out(tmp_path / "in", "a/0.png", "a/cut.jpg", "b/0.png")
    (tmp_path / "in/a/cut.jpg").write_bytes((tmp_path / "in/a/cut.jpg").read_bytes()[:900])
    (tmp_path / "in/b/empty.png").touch()
    (tmp_path / "in/b/link.png").symlink_to("nowhere")
    with pytest.raises(
        DefectsmithError, match=r"(?s)Replace or remove.*cut.jpg.*empty.png.*link.png"
    ):
        quick_generate(tmp_path / "in", tmp_path)
    assert not (tmp_path / "out").exists()


def test_an_image_in_both_train_and_test_is_caught(tmp_path, caplog):
    part = lay_out(tmp_path / "nut", "train/good/0.png", "test/good/0.png")
    save(part / "test/good/copy.bmp", photo(0))
    assert len(quick_generate(part, tmp_path).select("nut", "test")) == 1
    assert "copy.bmp repeats the training photo" in caplog.text
    save(part / "test/dent/copy.png", photo(0))
    with pytest.raises(DefectsmithError, match="are the same image"):
        quick_generate(part, tmp_path / "again")
