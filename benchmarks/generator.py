"""Start-up, and every `synth` command."""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import cv2

import synth
from synth.dataset.exports import FORMATS
from synth.foreground.masks import GLANCE_IMAGES
from synth.plumbing.jobs import spread

from .inputs import Bench
from .measuring import EVALUATE, SYNTH, Row, command, timed

WRITE_ONLY = "OpenCV encoding, hashing and writing the same PNGs"
EXAMPLES = 5


def start_up(bench: Bench) -> Iterator[Row]:
    def usual(*words: object, status: int = 0) -> float:
        return median(command(*words, cwd=bench.scratch, status=status).seconds for _ in range(7))

    (bench.scratch / "typo.yaml").write_text("extends: general\ncuont: 3")
    bare = usual(sys.executable, "-c", "import click")
    for status, program, words in (
        (0, SYNTH, "--help"),
        (0, EVALUATE, "--help"),
        (1, SYNTH, "generate typo.yaml"),
        (1, EVALUATE, "run --synth-dir absent"),
    ):
        seconds = usual(program, *words.split(), status=status)
        yield Row(f"`{program.name} {words}`", seconds, "importing click", bare)


def tools(bench: Bench) -> Iterator[Row]:
    for (size, photos), count in zip(bench.sizes.items(), (200, 10_000), strict=True):
        with bench.workspace() as here:
            yield from _looking(size, photos, here)
            root = synth.generate(synth.load_recipe("paper", count=count), photos, here / "d").root
            yield from _sharing(f"{count:,} samples", root, here)


def synthesis(bench: Bench) -> Iterator[Row]:
    (bench.scratch / "paper-1024.yaml").write_text("extends: paper\nsize: 1024")
    for recipe, photos, counts in (
        ("paper", bench.large, (2000, 20_000)),
        ("general", bench.large, (2500, 10_000)),
        (bench.scratch / "paper-1024.yaml", bench.megapixel, (2000,)),
    ):
        for count in counts:
            yield from _generating(bench, recipe, photos, count)
    if sum(bool(photo.mask) for photo in bench.category.test) >= EXAMPLES:
        yield from _generating(bench, "general", bench.large, 2500, EXAMPLES)
    with bench.workspace() as here:
        words = [SYNTH, "generate", "paper", "--source", bench.large, "--count", 20_000, "--out"]
        one, every = command(*words, here / "a", "--workers", 1), command(*words, here / "b")
        yield Row(f"generate on {os.cpu_count()} cores", every.seconds, "one core", one.seconds)


def _looking(size: str, photos: Path, here: Path) -> Iterator[Row]:
    seen = spread(sorted(photos.glob("train/good/*")), GLANCE_IMAGES)
    plain = "decoding the photos it reads", timed(lambda: list(map(cv2.imread, seen)))
    yield Row(f"init, {size}, command", command(SYNTH, "init", photos, cwd=here).seconds, *plain)
    yield Row(f"init, {size}, Python", timed(synth.init, photos, here / "b.yaml"), *plain)
    seconds = command(SYNTH, "preview", "recipe.yaml", cwd=here).seconds
    yield Row(f"preview, {size}, command", seconds, *plain)
    yield Row(f"preview, {size}, Python", timed(synth.preview, "general", photos, here), *plain)


def _sharing(size: str, root: Path, here: Path) -> Iterator[Row]:
    plain = "`sha256sum -c`", command("sha256sum", "-c", "--quiet", "SHA256SUMS", cwd=root).seconds
    yield Row(f"verify, {size}, command", command(SYNTH, "verify", root).seconds, *plain)
    yield Row(f"verify, {size}, Python", timed(synth.open_dataset, root), *plain)
    plain = "that, then `cp -r`", plain[1] + command("cp", "-r", root, here / "copy").seconds
    for name in FORMATS:
        cost = command(SYNTH, "export", root, "--format", name, "--out", here / f"{name}-a")
        yield Row(f"export {name}, {size}, command", cost.seconds, *plain)
        seconds = timed(synth.export, root, name, here / f"{name}-b")
        yield Row(f"export {name}, {size}, Python", seconds, *plain)


def _generating(
    bench: Bench, recipe: str | Path, photos: Path, count: int, examples: int = 0
) -> Iterator[Row]:
    with bench.workspace() as here:
        words = ["generate", recipe, "--source", photos, "--count", count, "--examples", examples]
        times = {"command": command(SYNTH, *words, cwd=here).seconds}
        loaded = synth.load_recipe(recipe, count=count, examples=examples)
        times["Python"] = timed(synth.generate, loaded, photos, here / "again")
        baselines = {WRITE_ONLY: _write_only(here / "out", here / "plain")}
        if bench.anomalib and recipe == "paper":
            _, figures = bench.peer(here, "synthesis", here / "out/part/train/good")
            baselines["anomalib's `make_synthetic_dataset`"] = count / figures["per_second"]
    name = Path(recipe).stem + (f" with {examples} examples" if examples else "")
    for baseline in baselines.items():
        for interface, seconds in times.items():
            what = f"generate {name}, {count:,} samples, {interface}"
            yield Row(what, seconds, *baseline, f"{count / seconds:.0f} samples/s")


def _write_only(dataset: Path, out: Path) -> float:
    """On every core. A spread of the files stands for the rest, which would not fit in memory."""
    paths = sorted(dataset.rglob("*.png"))
    images = [cv2.imread(path, cv2.IMREAD_UNCHANGED) for path in spread(paths, 400)]

    def write(number: int) -> None:
        content = cv2.imencode(".png", images[number % len(images)])[1].tobytes()
        hashlib.sha256(content).hexdigest()
        (out / f"{number}.png").write_bytes(content)

    out.mkdir()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        seconds = timed(lambda: list(pool.map(write, range(len(paths)))))
    shutil.rmtree(out)
    return seconds
