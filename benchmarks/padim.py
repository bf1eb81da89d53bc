"""`padim` against anomalib's, from photos to ROC-AUC, both with ResNet18 at 256 px. Linux only.

Usage: python benchmarks/padim.py MVTEC_CATEGORY_FOLDER PYTHON_WITH_ANOMALIB
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

from common import category_and_scratch, command

from synth_eval.results.records import read_run

ANOMALIB = """
import sys
from pathlib import Path
from anomalib.data import MVTecAD
from anomalib.engine import Engine
from anomalib.models import Padim

folder = Path(sys.argv[1])
data = MVTecAD(folder.parent, folder.name, num_workers=2)
model = Padim(backbone="resnet18.tv_in1k", n_features=100, visualizer=False)
engine = Engine(accelerator="cpu", enable_progress_bar=False)
engine.fit(model, datamodule=data)
print("auroc", engine.test(model, datamodule=data)[0]["image_AUROC"])
"""


def measure(scratch: Path, *words: object) -> tuple[float, float]:
    """A command's seconds and peak megabytes. Its output goes to scratch/log."""
    started = time.perf_counter()
    with (scratch / "log").open("w") as log:
        process = subprocess.Popen(list(map(str, words)), cwd=scratch, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((scratch / "log").read_text())
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main() -> None:
    with category_and_scratch() as (source, scratch):
        source = source.resolve()
        # PaDiM uses neither synthetic images nor object masks.
        (scratch / "plain.yaml").write_text("extends: paper\ncount: 1\nmask: {method: full}")
        reading = measure(scratch, command("synth"), "generate", "plain.yaml", "--source", source)
        words = ["--synth-dir", "out", "--out", "run", "--method", "padim", "--device", "cpu"]
        fitting = measure(scratch, command("evaluate"), "run", *words, "--backbone", "resnet18")
        ours = reading[0] + fitting[0], max(reading[1], fitting[1])
        score = read_run(scratch / "run").results[0].image_auroc
        print(f"defectsmith: ROC-AUC {score:.3f}, {ours[0]:.1f} s, {ours[1]:.0f} MB")

        # anomalib's MVTec reader takes only PNG, so it is given the dataset's copies.
        theirs = measure(scratch, sys.argv[2], "-c", ANOMALIB, scratch / "out" / source.name)
        (score,) = re.findall(r"^auroc (.+)", (scratch / "log").read_text(), re.MULTILINE)
        print(f"anomalib: ROC-AUC {float(score):.3f}, {theirs[0]:.1f} s, {theirs[1]:.0f} MB")
        print(f"ratios: {ours[0] / theirs[0]:.2f} time, {ours[1] / theirs[1]:.2f} memory")


if __name__ == "__main__":
    main()
