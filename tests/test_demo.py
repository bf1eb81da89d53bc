import numpy as np
import pytest

from synth import DefectsmithError, load_recipe
from synth.demo import FLAWS, damaged, photograph, write_demo, write_walkthrough
from synth.source.discovery import discover

from .helpers import contents


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_is_small_and_shows_where_its_mask_says(flaw):
    rng = np.random.default_rng(0)
    good, part = photograph(rng)
    image, mask = damaged(good, part, flaw, rng)
    change = np.abs(image.astype(int) - good).max(2)
    assert 0 < mask.sum() < 0.03 * part.sum() and part[mask].all()
    assert change[mask].max() == change.max() > 8


def test_the_demo_has_a_recipe_that_finds_its_photos_and_is_not_written_over(tmp_path):
    write_demo(tmp_path, good=1, test=1)
    (gear,) = discover(load_recipe(tmp_path / "recipe.yaml"), None)
    assert (gear.name, len(gear.train)) == ("gear", 1)
    assert {photo.defect_type for photo in gear.test} == {None, *FLAWS}
    with pytest.raises(DefectsmithError, match="not empty"):
        write_demo(tmp_path)


def test_the_walkthrough_never_shows_a_photo_twice(tmp_path):
    write_walkthrough(tmp_path, good=1, test=1)
    files = contents(tmp_path)
    assert {name.split("/")[0] for name in files} == {"gear", "check", "scrap", "stamped", "line"}
    assert len(set(files.values())) == len(files)
