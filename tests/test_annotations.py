import base64
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

from synth import DefectsmithError
from synth.plumbing.images import encode_png
from synth.source.annotations.regions import draw
from synth.source.annotations.yolo import read_yolo

from .helpers import photo, quick_generate, save
from .layouts import SPOT, find, lay_out, roles

CORNERS = [20, 20, 32, 20, 32, 32, 20, 32]
YOLO_BOX = f"0 {26 / 64} {26 / 64} {12 / 64} {12 / 64}\n"
PACKED = coco_mask.encode(np.asfortranarray(SPOT // 255))["counts"].decode()
RUNS = [20 * 64 + 20, *[12, 52] * 11, 12, 32 + 32 * 64]
BITMAP = base64.b64encode(encode_png(np.ones((12, 12), np.uint8))).decode()


def labelme(kind="rectangle", points=((31, 31), (20, 20)), label="pit", **more):
    return json.dumps({"shapes": [{"label": label, "shape_type": kind, "points": points} | more]})


def coco(prefix="", **region):
    images = [
        {"id": n, "file_name": f"{prefix}{name}.png", "height": 64, "width": 64}
        for n, name in enumerate("ab")
    ]
    annotations = [{"image_id": 1, "category_id": 7} | region]
    categories = [{"id": 7, "name": "pit"}]
    return json.dumps({"images": images, "annotations": annotations, "categories": categories})


def voc(name="pit"):
    box = "<bndbox><xmin>20</xmin><ymin>20</ymin><xmax>31</xmax><ymax>31</ymax></bndbox>"
    return f"<annotation><object><name>{name}</name>{box}</object></annotation>"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    ("home", "files"),
    [
        ("", {"b.json": labelme()}),
        ("", {"b.json": labelme("polygon", [(20, 20), (31, 20), (31, 31), (20, 31)])}),
        ("", {"b.json": labelme("mask", [(20, 20), (31, 31)], mask=BITMAP)}),
        ("", {"a.json": labelme(label="OK"), "b.json": labelme()}),
        ("train/", {"train/_annotations.coco.json": coco(segmentation=[CORNERS])}),
        ("", {"result.json": coco("C:\\shots\\", segmentation=[], bbox=[20, 20, 12, 12])}),
        ("batch/", {"all.json": coco("batch/", segmentation={"size": [64, 64], "counts": PACKED})}),
        (
            "train2017/",
            {
                "annotations/instances_train2017.json": coco(
                    segmentation={"size": [64, 64], "counts": RUNS}
                )
            },
        ),
        ("", {"b.txt": YOLO_BOX, "classes.txt": "pit\n"}),
        ("train/images/", {"train/labels/b.txt": YOLO_BOX, "data.yaml": "names: ['pit']"}),
        (
            "images/train/",
            {
                "labels/train/a.txt": "",
                "labels/train/b.txt": "0 " + " ".join(str(value / 64) for value in CORNERS),
                "data.yaml": "names: {0: pit}",
            },
        ),
        ("shots/", {"json/b.json": labelme()}),
        ("JPEGImages/", {"Annotations/b.xml": voc()}),
    ],
)
def test_every_format_marks_the_same_pixels(home, files, tmp_path):
    part = write(lay_out(tmp_path / "nut", f"{home}a.png", f"{home}b.png"), files)
    (category,) = find(part)
    assert [p.path.name for p in category.train] == ["a.png"]
    defective = category.examples if "train" in home else category.test
    assert [(p.path.name, p.defect_type) for p in defective] == [("b.png", "pit")]
    assert np.array_equal(defective[0].mask.read((64, 64)), SPOT > 0)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.integers(0, 40), st.integers(0, 20), st.integers(1, 50), st.integers(1, 20))
def test_a_yolo_box_covers_its_pixels(tmp_path_factory, left, top, width, height):
    line = f"0 {(left + width / 2) / 90} {(top + height / 2) / 40} {width / 90} {height / 40}"
    (annotation,) = read_yolo(tmp_path_factory.getbasetemp() / "a.txt", line, {})
    mask = draw(annotation, (40, 90))
    assert mask.sum() == mask[top : top + height, left : left + width].sum() == width * height


def test_splits_that_reuse_names_keep_their_own_labels(tmp_path):
    names = [f"{split}/images/{name}.png" for split in ("train", "valid") for name in "ab"]
    files = {"train/labels/b.txt": YOLO_BOX, "valid/labels/a.txt": YOLO_BOX}
    found = roles(write(lay_out(tmp_path / "nut", *names), files))
    assert [found[name] for name in names] == ["train", ("0", 144), ("0", 144), "test"]


def test_an_annotation_reaches_the_dataset(tmp_path):
    for seed, name in enumerate("ab"):
        save(tmp_path / f"nut/{name}.png", photo(seed))
    dataset = quick_generate(write(tmp_path / "nut", {"b.json": labelme()}), tmp_path)
    assert np.array_equal(dataset.mask("nut/ground_truth/pit/b.png"), SPOT > 0)


def test_a_class_that_is_the_part_itself(tmp_path):
    part = write(lay_out(tmp_path / "nut", "a.png", "b.png"), {"a.xml": voc("nut"), "b.xml": voc()})
    with pytest.raises(DefectsmithError, match="good_labels"):
        find(part)
    assert roles(part, "good_labels: nut") == {"a.png": "train", "b.png": ("pit", 144)}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("classes.csv", "filename,fine,pit\na.png,1,0\nb.png,0,1\n"),
        ("log.csv", "id;result\na;OK\nb;NG\n"),
        ("annotations.xml", '<annotations><image name="b.png"><box label="pit"/></image>'),
        ("via.json", '{"b": {"filename": "b.png", "regions": [{}]}}'),
        ("b.png.json", '{"objects": [{"classTitle": "pit"}]}'),
        ("b.json", labelme()[:-9]),
        ("b.json", labelme("cuboid")),
        ("b.txt", "20 20 32 32 1"),
        ("b.txt", "0,0.5,0.5,0.1,0.1"),
        ("labels.xlsx", "PK"),
        ("b.xml", voc()[:-9]),
        ("c.json", labelme()),
        ("coco.json", coco(bbox=[1, 2])),
    ],
)
def test_labels_that_cannot_be_read_are_refused_by_name(name, text, tmp_path):
    with pytest.raises(DefectsmithError, match=name):
        find(write(lay_out(tmp_path / "nut", "a.png", "b.png"), {name: text}))


def test_a_cameras_notes_are_not_labels(tmp_path):
    files = {
        "a.json": '{"exposure": 20}',
        "b.txt": "gain 3",
        "log.csv": "file,time\na.png,10:00\n",
        "verdicts/predictions.csv": "file,score,threshold,verdict\na.png,1,2,good\n",
        "notes.txt": "No defects here.",
    }
    assert len(roles(write(lay_out(tmp_path / "nut", "a.png", "b.png"), files))) == 2


@pytest.mark.parametrize("counts", [RUNS[:-1], [*RUNS, 99]])
def test_run_lengths_must_fill_the_photo(counts, tmp_path):
    files = {"coco.json": coco(segmentation={"size": [64, 64], "counts": counts})}
    with pytest.raises(DefectsmithError, match="do not add up"):
        roles(write(lay_out(tmp_path / "nut", "a.png", "b.png"), files))


def test_roboflow_class_table(tmp_path):
    part = lay_out(tmp_path / "nut", "train/a.png", "train/b.png", "train/c.png")
    table = "filename, Unlabeled, ok, pit\na.png, 0, 1, 0\nb.png, 0, 0, 1\nc.png, {}, 0, 0\n"
    write(part, {"train/_classes.csv": table.format(0)})
    assert roles(part) == {
        "train/a.png": "train",
        "train/c.png": "train",
        "train/b.png": ("pit", 0),
    }
    for tick, complaint in ((1, "Unlabeled"), ("x", "0 or 1")):
        with pytest.raises(DefectsmithError, match=complaint):
            find(write(part, {"train/_classes.csv": table.format(tick)}))
