import json
import os
import shlex
import subprocess
import sys

import cv2
import huggingface_hub  # noqa: F401 (`synth` would hide it from this process)
import pytest
import torch  # noqa: F401 (likewise)
from click.testing import CliRunner

from synth import init, load_recipe
from synth.cli import main as synth
from synth_eval.cli import main as evaluate

from .helpers import SYNTH, photo, save, write_recipe


@pytest.fixture
def call(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(command, *arguments, status=0):
        result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        assert "\x1b" not in result.output
        return result.output

    return call


def test_from_photos_to_verdicts(call, parts, weights, tmp_path):
    found = call(synth, "init", parts, "--out", "recipes/mine.yaml")
    assert "object" in found and "texture" in found and "96×96" in found
    (tmp_path / "small.yaml").write_text("extends: recipes/mine.yaml\nsize: 64")
    call(synth, "preview", "small.yaml", "--category", "rendered_gear")
    assert cv2.imread("preview/rendered_gear.preview.png").std() > 20
    assert "40 synthetic" in call(synth, "generate", "small.yaml", "--count", 20, "--workers", 1)
    assert "intact" in call(synth, "verify", "out")
    call(synth, "export", "out", "--format", "coco", "--out", "coco")

    run = ["run", "--synth-dir", "out", "--backbone", "resnet18", "--weights", weights]
    run += ["--category", "rendered_gear", "--method", "pretrained", "--method", "patch"]
    printed = call(evaluate, *run, "--steps", 2)
    assert "Device:" in printed and "over 1 category" in printed
    assert printed.index("patch: the synthetic defects add") < printed.index("pretrained: mean")
    assert "runs/out-2/report.html" in call(evaluate, *run, "--steps", 0)
    compared = call(evaluate, "compare", "runs/out", "runs/out-2")
    assert compared.index("that synthesis adds") < compared.index("steps")
    model = "runs/out/models/rendered_gear/patch-seed0.safetensors"
    call(evaluate, "predict", model, parts / "rendered_gear/test", "--out", "verdicts")
    assert len((tmp_path / "verdicts/predictions.csv").read_text().splitlines()) == 17

    good = sorted(parts.glob("rendered_gear/test/good/*"))[:2]
    teach = ["teach", model, "--out", "taught.safetensors"]
    assert "at most 10%" in call(evaluate, *teach, "--good", *good, "--false-reject", 0.1)
    again = ["predict", "taught.safetensors", *good, "--out", "verdicts", "--threshold", -99]
    assert "--overwrite" in call(evaluate, *again, status=1)
    assert "0 good, 2 defective" in call(evaluate, *again, "--overwrite")


def test_a_run_on_a_few_good_photos_says_what_it_can_and_what_to_do_next(
    call, parts, weights, tmp_path
):
    for path in sorted(parts.glob("rendered_gear/train/good/*"))[:4]:
        save(tmp_path / "my gears" / path.name, cv2.imread(path))
    call(synth, "generate", write_recipe(tmp_path), "--source", "my gears", "--workers", 1)
    run = ["run", "--synth-dir", "out", "--backbone", "resnet18", "--weights", weights]
    printed = call(evaluate, *run, "--steps", 2)
    assert "from 4 good photos" in printed and "expect up to 20%" in printed and "–" not in printed
    advice = shlex.split(printed.partition("Try one: evaluate ")[2].replace("PHOTOS", "'my gears'"))
    assert "Wrote verdicts/predictions.csv" in call(evaluate, *advice)


def test_a_recipe_finds_its_photos_after_it_is_moved_with_them_or_away_from_them(parts, tmp_path):
    save(tmp_path / "a/nut/0.png", photo())
    init(tmp_path / "a/nut", tmp_path / "a/near.yaml")
    init(parts / "rendered_gear", tmp_path / "a/far.yaml")
    (tmp_path / "b").mkdir()
    moved = (tmp_path / "a").rename(tmp_path / "b/deeper")
    assert load_recipe(moved / "near.yaml").source == moved / "nut"
    assert load_recipe(moved / "far.yaml").source == parts / "rendered_gear"


def test_mistakes_give_one_clear_message(call, tmp_path):
    (tmp_path / "typo.yaml").write_text("extends: general\ncuont: 3")
    save(tmp_path / "nut/0.png", photo())
    (tmp_path / "nut/1.png").write_text("junk")
    for command, arguments, words in (
        (synth, ["generate", "typo.yaml"], ["typo.yaml", "cuont", "'count'"]),
        (synth, ["generate", "genral"], ["genral", "'general'"]),
        (synth, ["generate", "general", "--source", "absent"], ["absent", "--source"]),
        (synth, ["generate", "general", "--source", "nut"], ["1.png", "Replace or remove"]),
        (synth, ["generate", "general", "--source", "nut", "--out", "typo.yaml/a"], ["typo.yaml"]),
        (synth, ["init", "nut", "--out", "typo.yaml"], ["already exists"]),
        (synth, ["verify", "nut"], ["not a dataset"]),
        (evaluate, ["run", "--synth-dir", "absent"], ["absent", "synth generate"]),
        (evaluate, ["run", "--synth-dir", "nut", "--false-reject", "5"], ["write 0.05"]),
        (evaluate, ["compare", "nut", "nut"], ["results.json"]),
    ):
        output = call(command, *arguments, status=1)
        assert output.count("Error:") == 1
        assert all(word in output for word in words), output


def test_every_command_has_an_example(call):
    for group in (synth, evaluate):
        for command in ([], *([name] for name in group.commands)):
            assert "Example" in call(group, *command, "--help")


def test_the_schema_is_json(call):
    assert "defects" in json.loads(call(synth, "schema"))["properties"]


def test_help_imports_nothing_heavy():
    code = "import sys, synth.cli, synth_eval.cli; print({'numpy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("words", ["run --synth-dir absent", "predict absent . --out x"])
def test_a_wrong_path_is_refused_before_torch_loads(words, tmp_path):
    code = "import sys; sys.modules['torch'] = None; from synth_eval.cli import main; main()"
    command = [sys.executable, "-c", code, *words.split()]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.stderr.startswith("Error: absent is not a")


def test_a_console_that_cannot_show_a_name_does_not_crash(tmp_path):
    save(tmp_path / "ねじ/0.png", photo())
    command = [*SYNTH, "init", tmp_path / "ねじ", "--out", tmp_path / "recipe.yaml"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb"\u306d" in printed


def test_an_error_in_a_worker_shows_no_traceback(tmp_path):
    save(tmp_path / "flat/0.png", photo() * 0)
    (tmp_path / "recipe.yaml").write_text("defects: {unseen: {}}\nsize: 64\ncount: 3000")
    command = [*SYNTH, "generate", "recipe.yaml", "--source", "flat", "--workers", "2"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "visible" in result.stderr and "Traceback" not in result.stderr
