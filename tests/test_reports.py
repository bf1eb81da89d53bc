import shutil

import pytest

import synth_eval
from synth import DefectsmithError
from synth_eval.report.pages import write_comparison

from .helpers import light_patch, quick_generate

NAME = "<i>x"


@pytest.fixture(scope="module")
@light_patch()
def runs(parts, weights, tmp_path_factory):
    """Two recipes on one part, then the first on a smaller test set."""
    folder = tmp_path_factory.mktemp("reports")
    source = shutil.copytree(parts / "rendered_gear", folder / NAME)
    (source / "test/spot").rename(source / "test" / "<b>spot")

    def run(name, recipe):
        dataset = quick_generate(source, folder / name, recipe, count=40)
        options = synth_eval.Options("resnet18", weights, steps=2)
        return synth_eval.run(dataset.root, folder / name / "run", options=options).folder

    made = [run("a", ""), run("b", "size: 72\ndefects: {chip: {weight: 5}}")]
    (source / "test/good/000.png").unlink()
    return [*made, run("c", "")]


def test_compare_names_what_differs(runs):
    (comparison,) = synth_eval.compare(runs[:2])
    assert comparison.settings == [("size", "64", "72"), ("defects.chip.weight", "1.25", "5")]
    assert [item.method for item in comparison.differences] == ["pretrained", "classifier", "patch"]
    assert "--seeds 3" in comparison.caveat


def test_a_run_against_itself_is_noise(runs):
    (comparison,) = synth_eval.compare([runs[0], runs[0]])
    assert {(d.change.interval, d.change.verdict) for d in comparison.differences} == {
        ((0, 0), "noise")
    }


def test_different_test_sets_are_refused(runs):
    with pytest.raises(DefectsmithError, match="different images"):
        synth_eval.compare([runs[0], runs[2]])


def test_a_comparison_never_replaces_another_file(runs, tmp_path):
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(DefectsmithError, match="not a comparison"):
        write_comparison(synth_eval.compare(runs[:2]), tmp_path / "mine.html")


def test_the_report_is_small_and_answers_first(summary):
    page = (summary.folder / "report.html").read_text()
    assert len(page) < 2_000_000
    assert page.index("control") < page.index("<table") < page.index("FullGrad")
    assert summary.run.setup.dataset in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_pages_work_in_a_browser(runs, tmp_path):
    from playwright.sync_api import sync_playwright

    write_comparison(synth_eval.compare(runs[:2]), tmp_path / "comparison.html")
    errors, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        paths = [runs[0] / "report.html", tmp_path / "comparison.html"]
        for path in paths:
            page.goto(path.as_uri())
            assert NAME in page.inner_text("body")
            assert page.locator("i").count() == 0
            assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
            for width in (1280, 360):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert errors == []
    assert [url for url in requests if not url.startswith("data:")] == [p.as_uri() for p in paths]
