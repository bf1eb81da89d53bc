import io
import shlex
import shutil
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
from click.testing import CliRunner

from synth import DefectsmithError, browse, open_dataset
from synth.cli import main
from synth.curation import browsing
from synth.dataset.reader import open_incomplete
from synth.dataset.schema import Window

from .helpers import REPOSITORY, quick_generate

CLASSES = ["<i>x", "</script><!--"]
FOLDER = "it's $HOME #1? 100%41"


@pytest.fixture(scope="module")
def odd(parts, tmp_path_factory):
    """70 samples, with names that would break a URL, a page or a shell."""
    home = tmp_path_factory.mktemp("browse")
    source = shutil.copytree(parts / "rendered_gear/train/good", home / "a #b %41")
    kinds = "".join(f'  "{name}": {{shape: blob, content: stain, weight: 9}}\n' for name in CLASSES)
    made = quick_generate(source, home, f"defects:\n{kinds}", count=70)
    return open_dataset(made.root.rename(home / FOLDER))


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
    yield page
    page.close()
    assert faults == []


def samples(dataset):
    return [row for row in dataset.rows if row.split == "synthetic"]


def pixels(locator):
    return np.array(PIL.Image.open(io.BytesIO(locator.screenshot())).convert("RGB")).astype(int)


def test_the_page_harms_no_dataset_and_no_file(odd, tmp_path):
    assert CliRunner().invoke(main, ["browse", str(odd.root)]).exit_code == 0
    assert browse(odd.root) == odd.root.with_name(f"{FOLDER}.html")
    with pytest.raises(DefectsmithError, match="extra file in a dataset"):
        browse(odd.root, odd.root / "synthetic/page.html")
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(DefectsmithError, match="did not write it"):
        browse(odd.root, tmp_path / "mine.html")
    assert open_dataset(odd.root).fingerprint == odd.fingerprint


def test_names_stay_text_wide_and_narrow(odd, page, tmp_path):
    page.goto(browse(odd.root, tmp_path / "elsewhere/page.html").as_uri())
    assert page.evaluate("[...grid.querySelectorAll('img')].every(image => image.naturalWidth)")
    assert all(name in page.inner_text("#grid") for name in CLASSES)
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 600})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.click("#grid button")
        assert page.evaluate("large.scrollWidth <= large.clientWidth")
        assert page.inner_text("#source-name") == samples(odd)[0].source
        page.keyboard.press("Escape")
    assert page.locator("i").count() == 0


def test_marks_become_a_command_that_prunes_them(odd, page, tmp_path, monkeypatch):
    rows = samples(odd)
    marked = {row.file_name for row in rows if CLASSES[0] in {d.defect_class for d in row.defects}}
    page.goto(browse(odd.root).as_uri())
    page.select_option("#class", CLASSES[0])
    for button in ("#mark-all", "#unmark-all", "#undo"):
        page.click(button)
    page.reload()
    page.select_option("#class", "")
    page.focus("#unmark-all")
    for key in ("Tab", "ArrowRight", "x", "Enter", "ArrowRight", "x", "Escape"):
        page.keyboard.press(key)
    page.click("#next-page")
    page.click("#grid input")
    marked ^= {rows[place].file_name for place in (1, 2, 60)}

    page.click("#finish")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    download.value.save_as(tmp_path / download.value.suggested_filename)
    monkeypatch.chdir(tmp_path)
    program, *arguments = shlex.split(page.input_value("#command"))
    assert program == "synth" and CliRunner().invoke(main, arguments).exit_code == 0
    new = open_dataset(odd.root.with_name(f"{FOLDER}-pruned"))
    assert samples(new) == [row for row in rows if row.file_name not in marked]


def test_the_outline_surrounds_the_mask_in_format_1_with_a_sample_deleted(page, tmp_path):
    root = shutil.copytree(REPOSITORY / "tests/fixtures/format_1/dataset", tmp_path / "old")
    dataset = open_dataset(root)
    deleted, first, _ = samples(dataset)
    (root / deleted.file_name).unlink()
    page.goto(browse(root).as_uri())
    assert "1 sample " in page.inner_text("#deleted") and page.locator("#grid figure").count() == 2
    shot = pixels(page.locator("#grid button").first)
    ring = np.argwhere(np.abs(shot - (255, 43, 214)).sum(axis=2) < 30) / len(shot)
    mask = dataset.mask(first.mask_file_name)
    marked = np.argwhere(mask) / len(mask)
    for end in (np.min, np.max):
        assert end(ring, axis=0) == pytest.approx(end(marked, axis=0), abs=0.05)


def test_a_window_of_the_source_and_a_sample_with_none(odd, page, tmp_path, monkeypatch):
    window = Window(x=30, y=4, width=24, height=24)
    first, second = samples(odd)[:2]
    rows = [
        first.model_copy(update={"window": window}),
        second.model_copy(update={"source": None, "defects": [], "defect_type": "theirs"}),
    ]
    opened = replace(odd, rows=rows), open_incomplete(odd.root)[1]
    monkeypatch.setattr(browsing, "open_incomplete", lambda _: opened)
    page.goto(browse(odd.root, tmp_path / "page.html").as_uri())
    page.click("#grid button")
    page.evaluate("document.querySelector('#source image').decode()")
    shot = PIL.Image.fromarray(pixels(page.locator("#source-window")).astype("u1"))
    seen = np.array(shot.resize(window.shape, PIL.Image.Resampling.BOX)).astype(int)
    assert np.abs(seen - odd.image(first.source)[window.slices]).mean() < 8
    page.keyboard.press("ArrowRight")
    assert page.is_hidden("#source") and "theirs" in page.inner_text("#large-labels")
