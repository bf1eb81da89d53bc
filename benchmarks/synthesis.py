"""Synthesis against only encoding, hashing and writing the same PNGs; masks, preview and verify.

Usage: python benchmarks/synthesis.py [CATEGORY_FOLDER]
"""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
from common import category_and_scratch, command, seconds
from threadpoolctl import threadpool_limits

import synth
from synth.dataset.writer import Receipt
from synth.foreground.automatic import Segmenter
from synth.plumbing.jobs import spread

COUNT = 10_000


def quietly(*words: object, cwd: Path | None = None) -> None:
    subprocess.run(list(map(str, words)), check=True, capture_output=True, cwd=cwd)


def write_only_rate(dataset: synth.Dataset, folder: Path) -> float:
    rows = spread([row for row in dataset.rows if row.split == "synthetic"], 200)
    pairs = [(dataset.image(row.file_name), dataset.mask(str(row.mask_file_name))) for row in rows]
    folder.mkdir()

    def write(index: int) -> None:
        for part, content in enumerate(pairs[index % len(pairs)]):
            Receipt().write(folder, f"{index}-{part}.png", content)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 3000 / seconds(lambda: list(pool.map(write, range(3000))))


def main() -> None:
    with category_and_scratch() as (source, scratch):
        for recipe in ("paper", "general"):
            out = scratch / recipe
            words = ["generate", recipe, "--source", source, "--out", out, "--count", COUNT]
            rate = COUNT / seconds(quietly, command("synth"), *words)
            dataset = synth.open_dataset(out)
            limit = write_only_rate(dataset, scratch / f"{recipe}-plain")
            print(f"{recipe}: {rate:.0f} samples/s, {rate / limit:.0%} of write-only ({limit:.0f})")

        ours = seconds(quietly, command("synth"), "verify", out)
        plain = seconds(quietly, "sha256sum", "-c", "--quiet", "SHA256SUMS", cwd=out)
        print(f"verify: {ours:.1f} s, {ours / plain:.2f} of sha256sum's time")
        words = ["preview", "general", "--source", source, "--out", scratch / "preview"]
        print(f"preview: {seconds(quietly, command('synth'), *words):.1f} s")

        images = [dataset.image(row.file_name) for row in dataset.rows if row.split == "train"]
        cv2.setNumThreads(1)

        def mask_all() -> None:
            if segmenter := Segmenter.learn(spread(images, 16)):
                list(map(segmenter, images))

        with threadpool_limits(1):
            print(f"masks: {1000 * seconds(mask_all) / len(images):.1f} ms an image on one core")


if __name__ == "__main__":
    main()
