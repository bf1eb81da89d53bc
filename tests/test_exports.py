"""COCO, YOLO and class masks, as their readers see them."""

import json
import shutil

import cv2
import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO

from synth import DefectsmithError, export
from synth.cli import main
from synth.dataset.exports.tiles import Tile
from synth.dataset.exports.yolo import label_file
from synth.dataset.schema import Window
from synth.defects import sampler
from synth.plumbing.images import read_image
from synth.plumbing.morphology import dilate, square

from .format_1 import FORMAT_1
from .helpers import ODD_NAMES, odd_classes, quick_generate, rewrite

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pycocotools' NumPy calls
SPLITS = ("train", "val", "test")


@pytest.fixture(scope="module")
def exported(dataset, tmp_path_factory):
    home = tmp_path_factory.mktemp("exports")
    for name in ("coco", "yolo", "masks"):
        export(dataset.root, name, home / name, classes=True)
    return home


def coco_images(folder):
    """Each image's split, name and annotations, which gain their masks and class names."""
    for split in SPLITS:
        coco = COCO(folder / f"{split}.json")
        for image in coco.imgs.values():
            found = coco.imgToAnns[image["id"]]
            for item in found:
                item.update(mask=coco.annToMask(item), name=coco.cats[item["category_id"]]["name"])
            yield split, image["file_name"], found


def filled(line, shape):
    points = np.array(line.split()[1:], float).reshape(-1, 2)
    assert len(points) >= 3 and points.min() >= 0 and points.max() <= 1
    corners = (points * shape[::-1]).round().astype(np.int32)
    return cv2.fillPoly(np.zeros(shape, np.uint8), [corners], 1) > 0


def test_coco_has_one_exact_annotation_for_each_defect(dataset, exported):
    images = list(coco_images(exported / "coco"))
    assert len(images) == len(dataset.rows)
    for split, name, found in images:
        row = dataset.rows[int(name[:7])]
        assert (exported / "coco/images" / split / name).exists()
        assert (row.split == "test") == (split == "test")
        mask = dataset.mask(row.mask_file_name) if row.label else 0
        assert np.array_equal(sum(item["mask"] for item in found), mask)
        if row.split == "synthetic":
            assert [item["name"] for item in found] == [d.defect_class for d in row.defects]
        for item in found:
            assert row.defect_type in (None, item["name"])
            assert item["bbox"] == list(cv2.boundingRect(item["mask"]))
            assert item["area"] == item["mask"].sum() > 0


def test_yolo_and_class_masks_agree_with_coco(exported):
    names = yaml.safe_load((exported / "yolo/data.yaml").read_text())["names"]
    classes = json.loads((exported / "masks/classes.json").read_text())
    for split, name, found in coco_images(exported / "coco"):
        lines = (exported / "yolo/labels" / split / name).with_suffix(".txt").read_text()
        numbers = read_image(exported / "masks/masks" / split / name)
        assert np.count_nonzero(numbers) == sum(item["area"] for item in found)
        for item, line in zip(found, lines.splitlines(), strict=True):
            own = item["mask"] > 0
            assert names[int(line.split()[0])] == item["name"]
            assert filled(line, own.shape)[own].mean() > 0.98
            assert set(numbers[own]) == {classes.index(item["name"])}


@given(st.integers(0, 999))
def test_one_polygon_follows_a_defects_pieces_and_holes(seed):
    rng, ids = np.random.default_rng(seed), np.zeros((80, 100), np.uint8)
    for x, y in rng.integers(0, 80, (3, 2)).tolist():
        cv2.circle(ids, (x, y), 12, 1, int(rng.integers(1, 6)))
    tile = Tile("a", Window(x=0, y=0, width=100, height=80), ids, np.arange(2), np.zeros(2))
    (line,) = label_file(tile)[1].splitlines()
    drawn = filled(line, ids.shape)
    assert drawn[ids > 0].all()
    assert np.count_nonzero(drawn & ~dilate(ids > 0, square(3))) < 140  # the seams


def test_good_photos_alone_give_a_val_with_every_class_as_text(parts, tmp_path):
    made = quick_generate(parts / "rendered_gear/train/good", tmp_path, odd_classes(), count=80)
    for name in ("coco", "yolo", "masks"):
        words = ["export", str(made.root), "--format", name, "--out", str(tmp_path / name)]
        assert CliRunner().invoke(main, [*words, "--classes"]).exit_code == 0
    names = sorted(ODD_NAMES)
    layout = {"train": "images/train", "val": "images/val", "names": dict(enumerate(names))}
    assert yaml.safe_load((tmp_path / "yolo/data.yaml").read_text()) == layout
    assert json.loads((tmp_path / "masks/classes.json").read_text())[1:] == names
    for split in ("train", "val"):
        coco = COCO(tmp_path / f"coco/{split}.json")
        assert sorted(coco.cats[number]["name"] for number in coco.catToImgs) == names
        assert len(coco.imgToAnns) < len(coco.imgs)  # good images are the backgrounds


def test_large_frames_become_tiles_of_the_windows_size(parts, tmp_path, monkeypatch):
    monkeypatch.setattr(sampler, "LARGEST_WHOLE", {True: 64})
    monkeypatch.setattr(sampler, "WINDOW", 64)
    made = quick_generate(parts / "rendered_gear", tmp_path, "size: 96", 10)
    masks = export(made.root, "masks", tmp_path / "masks")
    covered = {row.file_name: np.zeros(made.shape(row.file_name), bool) for row in made.rows}
    for split, name, found in coco_images(export(made.root, "coco", tmp_path / "coco")):
        row = made.rows[int(name[:7])]
        x, y = (0, 0) if row.window else (int(word[1:]) for word in name[:-4].split("_")[-2:])
        window = np.s_[y : y + 64, x : x + 64]
        image, mask = (read_image(masks / kind / split / name) for kind in ("images", "masks"))
        assert np.array_equal(image, made.image(row.file_name)[window])
        assert (mask == (made.mask(row.mask_file_name)[window] if row.label else 0)).all()
        assert 0 <= int(mask.sum()) - sum(item["area"] for item in found) <= 8
        covered[row.file_name][window] = True
    assert all(frame.all() for frame in covered.values())


def test_a_real_defect_with_no_mask_never_passes_as_good(tmp_path):
    root = shutil.copytree(FORMAT_1 / "dataset", tmp_path / "old")
    rewrite(root, "metadata.jsonl", '"rendered_gear/ground_truth/spot/000.png"', "null")
    assert len(list(export(root, "yolo", tmp_path / "yolo").glob("images/test/*"))) == 3


@pytest.mark.parametrize("name", ["coco", "yolo", "masks", "webdataset"])
def test_format_1_exports_and_what_it_lacks_for_classes_is_explained(name, tmp_path):
    root = shutil.copytree(FORMAT_1 / "dataset", tmp_path / "old")
    export(root, name, tmp_path / "one_kind", classes=True)
    defect = json.loads((root / "metadata.jsonl").read_text().splitlines()[-1])["defects"][0]
    second = json.dumps(defect | {"kind": "dent"})
    rewrite(root, "metadata.jsonl", '"defects":[{', f'"defects":[{second},{{')
    with pytest.raises(DefectsmithError, match=r"format 1.*which defect each pixel.*--classes"):
        export(root, name, tmp_path / "mixed", classes=True)
    assert not (tmp_path / "mixed").exists()
    assert list(export(root, name, tmp_path / "mixed").rglob("val*"))
