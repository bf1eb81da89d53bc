import re
import shutil
from collections import Counter

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from synth import DefectsmithError, export, open_dataset, prune
from synth.cli import main
from synth.curation import pruning

from .helpers import REPOSITORY, contents, quick_generate

GEAR = "rendered_gear"
IMAGE, MASK = (f"synthetic/{GEAR}/{folder}/000003.png" for folder in ("images", "masks"))


@pytest.fixture(scope="module")
def small(parts, tmp_path_factory):
    return quick_generate(parts / GEAR, tmp_path_factory.mktemp("small"), "examples: 2", count=40)


@pytest.fixture
def copy(small, tmp_path):
    return shutil.copytree(small.root, tmp_path / "copy")


def synthetic(dataset):
    return [row for row in dataset.rows if row.split == "synthetic"]


def assert_card_counts(dataset):
    card = (dataset.root / "README.md").read_text().replace("\\", "")
    counts = Counter((row.split, row.label) for row in dataset.rows)
    groups = [("train", 0), ("synthetic", 1), ("test", 0), ("test", 1)]
    assert f"| {GEAR} | {' | '.join(str(counts[group]) for group in groups)} |" in card
    stated = re.findall(r"(\w+) \((\d+)\)", re.search("Kinds of defect: .*", card)[0])
    kinds = Counter(defect.kind for row in dataset.rows for defect in row.defects)
    assert {kind: int(count) for kind, count in stated} == kinds
    examples = re.findall(r"`example`: (\d+) of", card)
    assert examples == [str(count) for count in [counts["example", 1]] if count]
    assert card.startswith("---\n") and "**Pruned**" in card


@settings(max_examples=6)
@given(data=st.data())
def test_any_choice_gives_a_verified_dataset_of_the_rest(data, small, tmp_path_factory):
    names = data.draw(st.sets(st.sampled_from([r.file_name for r in small.rows]), max_size=5))
    kind = data.draw(st.sampled_from(sorted({d.kind for r in small.rows for d in r.defects})))
    made = prune(small.root, tmp_path_factory.mktemp("new"), drop=sorted(names), kinds=kind)
    new = open_dataset(made.root)
    assert [row.file_name for row in new.rows] == [
        row.file_name
        for row in small.rows
        if names.isdisjoint([row.file_name, row.source, *(d.example for d in row.defects)])
        and all(defect.kind != kind for defect in row.defects)
    ]
    images = {name: digest for name, digest in new.checksums.items() if name.endswith(".png")}
    assert images == {path: small.checksums[path] for row in new.rows for path in row.paths}
    assert_card_counts(new)
    assert open_dataset(small.root).fingerprint == small.fingerprint


def test_a_class_takes_no_real_photo(small, tmp_path):
    name = small.select(GEAR, "example")[0].defect_type
    new = open_dataset(prune(small.root, tmp_path / "new", classes=[name]).root)
    assert name not in {defect.defect_class for row in new.rows for defect in row.defects}
    assert len(small.rows) - len(new.rows) == len(synthetic(small)) - len(synthetic(new)) > 0


def test_examples_take_their_transplants_along(small, tmp_path):
    new = open_dataset(prune(small.root, tmp_path / "new", drop="examples").root)
    assert "transplant" not in {defect.kind for row in new.rows for defect in row.defects}
    assert_card_counts(new)


def test_a_scene_that_loses_its_first_shot_is_named_after_the_next(parts, tmp_path):
    source = shutil.copytree(parts / GEAR / "train/good", tmp_path / "photos")
    for name in ("000a.png", "000b.png"):
        shutil.copy(source / "000.png", source / name)
    whole = quick_generate(source, tmp_path)
    first, *others = (row.file_name for row in whole.rows if row.scene == whole.rows[0].scene)
    new = open_dataset(prune(whole.root, tmp_path / "new", drop=first).root)
    assert [row.scene for row in new.rows if row.file_name in others] == [others[0]] * 2


def test_every_way_to_name_a_sample_gives_the_same_dataset(small, tmp_path):
    (tmp_path / "notepad.txt").write_text(f"\r\n {IMAGE} \r\n".replace("/", "\\"), "utf-16")
    (tmp_path / "found.txt").write_text(f"{small.root / IMAGE}\n", "utf-8-sig")
    ways = [IMAGE, MASK, "000003", "000003.png", small.root / IMAGE, *tmp_path.glob("*.txt")]
    for way in ways:  # into one folder, which would refuse a different dataset
        assert prune(small.root, tmp_path / "new", drop=way).removed == [IMAGE]


def test_the_record_repeats_two_prunings(small, tmp_path):
    once = prune(small.root, tmp_path / "once", drop=IMAGE).root
    twice = open_dataset(prune(once, tmp_path / "twice", drop=[IMAGE, "000005"]).root)
    again = open_dataset(prune(small.root, tmp_path / "again", drop=twice.root / "pruned.txt").root)
    assert twice.rows == again.rows and len(twice.rows) == len(small.rows) - 2
    assert twice.recipe() == small.recipe()
    assert (twice.root / "recipe.yaml").read_text().count("# Pruned") == 1
    assert small.fingerprint in (twice.root / "README.md").read_text()


def test_generate_does_not_take_a_pruned_dataset_for_its_own(small, parts, tmp_path):
    prune(small.root, tmp_path / "out", drop=IMAGE)
    with pytest.raises(DefectsmithError, match="a different dataset"):
        quick_generate(parts / GEAR, tmp_path, "examples: 2", count=40)


def test_samples_deleted_by_hand_need_no_option(copy, tmp_path):
    (copy / IMAGE).rename(copy / "ugly.png")
    (copy / MASK.replace("3", "4")).unlink()
    before = contents(copy)
    assert "synth prune" in CliRunner().invoke(main, ["verify", str(copy)]).output
    result = CliRunner().invoke(main, ["prune", str(copy), "--out", str(tmp_path / "new")])
    assert "2 removed, 38 synthetic kept" in result.output and "ugly.png" in result.output
    assert "ugly.png" not in open_dataset(tmp_path / "new").checksums
    assert contents(copy) == before


@pytest.mark.parametrize("name", [IMAGE, MASK, "metadata.jsonl", "recipe.yaml", "README.md"])
def test_a_changed_file_is_never_vouched_for(name, copy, tmp_path):
    (copy / name).write_bytes((copy / name).read_bytes() + b"\n")
    with pytest.raises(DefectsmithError, match=name):
        prune(copy, tmp_path / "new", drop="000005")
    assert not (tmp_path / "new").exists()


def test_a_changed_or_deleted_image_goes_once_it_is_named(small, copy, tmp_path):
    photo = small.select(GEAR, "test")[0].file_name
    (copy / photo).unlink()
    (copy / IMAGE).write_bytes(b"x")
    with pytest.raises(DefectsmithError, match=f"not synthetic samples: {photo}"):
        prune(copy, tmp_path / "new", drop=IMAGE)
    assert prune(copy, tmp_path / "new", drop=[IMAGE, photo]).removed == [photo, IMAGE]


def test_a_file_that_changes_meanwhile_stops_a_run_that_then_resumes(copy, tmp_path, monkeypatch):
    content = (copy / IMAGE).read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(pruning, "_require_sound", lambda *_: (copy / IMAGE).write_bytes(b"x"))
        with pytest.raises(DefectsmithError, match="was changed"):
            prune(copy, tmp_path / "new", drop="000005")
    with pytest.raises(DefectsmithError, match="unfinished"):
        open_dataset(tmp_path / "new")
    (copy / IMAGE).write_bytes(content)
    assert len(synthetic(open_dataset(prune(copy, tmp_path / "new", drop="000005").root))) == 39


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--kind transplnt", "kind 'transplnt'. Did you mean 'transplant'"),
        ("--class qqq", "class 'qqq'. Choose from"),
        ("--drop 000003 999999", "'999999' is not an image"),
        ("--drop typo.txt", "typo.txt, line 2: '00003' is not an image"),
        ("--drop binary.dat", "not a list of names"),
        ("--kind transplant stain", "'stain' needs --drop"),
        ("", "nothing to remove"),
        ("--drop synthetic", "no synthetic sample"),
        ("--drop 000003 --out copy --overwrite", "holds the dataset to prune"),
        ("--drop 000003 --out . --overwrite", "holds the dataset to prune"),
        ("--drop 000003 --out copy/new", "inside a dataset"),
        ("--drop 000003 --out typo.txt --overwrite", "is not a dataset"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(words, cause, copy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "typo.txt").write_text("000002\n00003\n")
    (tmp_path / "binary.dat").write_bytes(b"\x89PNG\xff")
    before = contents(tmp_path)
    arguments = ["prune", "copy", "--out", "new", *words.split()]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code and cause in result.output
    assert contents(tmp_path) == before


def test_a_short_name_must_fit_one_category(dataset, tmp_path):
    with pytest.raises(DefectsmithError, match="could be any of"):
        prune(dataset.root, tmp_path / "new", drop="000003")


def test_format_1_stays_format_1(tmp_path):
    old = REPOSITORY / "tests/fixtures/format_1/dataset"
    new = open_dataset(prune(old, tmp_path / "new", drop="000002").root)
    assert new.manifest.format_version == 1
    before, after = (
        (root / "metadata.jsonl").read_bytes().splitlines() for root in (old, new.root)
    )
    assert after == before[:-1]
    assert_card_counts(new)


def test_the_result_is_exported_and_evaluated(small, run, tmp_path):
    new = open_dataset(prune(small.root, tmp_path / "new", drop=IMAGE).root)
    exported = export(new.root, "coco", tmp_path / "coco")
    images = set(contents(exported / "images").values())
    assert (small.root / IMAGE).read_bytes() not in images
    assert (new.root / synthetic(new)[0].file_name).read_bytes() in images
    assert run(new.root, method="classifier").run.setup.dataset == new.fingerprint
