import hashlib
import json
import sys
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import PIL.Image

from synth import generate, load_recipe, open_dataset
from synth.rendered import Staging, render

REPOSITORY = Path(__file__).parent.parent
SYNTH = [sys.executable, "-c", "from synth.cli import main; main()"]
ODD_NAMES = ["<i>x", "a \"b' c", "a: b #c", "../a/b", "a\nb", "=1+1", "é傷", "no", "1e3", "null"]


def photo(seed=0, size=64):
    return render(Staging(), size, np.random.default_rng(seed))[0]


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(pixels).save(path, **options)
    return path


def write_recipe(folder, extra=""):
    """A quick recipe, with `extra` laid over it."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "base.yaml").write_text("extends: general\nsize: 64\ncount: 4\nmask: {method: otsu}")
    (folder / "recipe.yaml").write_text(f"extends: base.yaml\n{extra}\n")
    return folder / "recipe.yaml"


def quick_generate(source, folder, extra="", count=None, seed=None, **options):
    recipe = load_recipe(write_recipe(folder, extra), count=count, seed=seed)
    return open_dataset(generate(recipe, source, folder / "out", **{"workers": 1} | options).root)


@contextmanager
def light_patch():
    """`patch` with small densities, which cost most of a short run."""
    from synth_eval import settings

    light = settings.PatchSettings(features=112, kinds=4, views=100)
    with mock.patch.dict(settings._DEFAULTS, patch=light):
        yield


def odd_classes():
    """Recipe lines that share out `ODD_NAMES` among the kinds."""
    kinds = zip(load_recipe("general").defects, cycle(ODD_NAMES))
    classes = {kind: {"defect_class": name, "stand_out": 0} for kind, name in kinds}
    return f"defects: {json.dumps(classes)}"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def rewrite(root, name, old, new):
    """Edit a file and its checksum, as the author of a hostile dataset would."""
    before = (root / name).read_bytes()
    after = before.replace(old.encode(), new.encode(), 1)
    assert after != before
    (root / name).write_bytes(after)
    digests = (hashlib.sha256(data).hexdigest() for data in (before, after))
    (root / "SHA256SUMS").write_text((root / "SHA256SUMS").read_text().replace(*digests))


def bar_photo(seed, degrees=1, centre=(160, 120)):
    """A small striped bar on a large plain backdrop. With no centre, the backdrop alone."""
    rng = np.random.default_rng(seed)
    image = np.full((240, 320, 3), (200, 205, 210), np.uint8)
    if centre:
        middle, angle = centre + rng.uniform(-4, 4, 2), rng.uniform(-degrees, degrees)
        for size, colour in (((110, 44), (50, 70, 120)), ((80, 10), (110, 90, 60))):
            corners = cv2.boxPoints((middle, size, angle)) * 16
            cv2.fillConvexPoly(image, corners.astype(np.int32), colour, cv2.LINE_AA, 4)
    grain = cv2.GaussianBlur(rng.normal(0, 14, (240, 320)), (0, 0), 1.5)
    return (image + grain[..., None]).clip(0, 255).astype(np.uint8)


def write_bars(home, count=8, degrees=1, folder=""):
    for seed in range(count):
        save(home / folder / f"{seed}.png", bar_photo(seed, degrees))
    return home
