"""Timing calls and commands, and the table's rows."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from synth import DefectsmithError

SYNTH, EVALUATE = (Path(sys.executable).with_name(name) for name in ("synth", "evaluate"))
HEADER = "| What | Seconds | Baseline | Its seconds | Speed-up | Note |\n|---|---|---|---|---|---|"
LAST_LINES = 20  # of a failed command's output


@dataclass(frozen=True)
class Row:
    what: str
    seconds: float
    baseline: str
    baseline_seconds: float
    note: str = ""

    def __str__(self) -> str:
        speed_up = self.baseline_seconds / self.seconds
        return (
            f"| {self.what} | {self.seconds:.4g} | {self.baseline} "
            f"| {self.baseline_seconds:.4g} | {speed_up:.2f} | {self.note} |"
        )


@dataclass
class Cost:
    seconds: float = 0
    megabytes: float = 0  # the peak of all its processes' resident memory together
    largest_megabytes: float = 0  # the peak of any one
    output: str = ""


def timed(work: Callable[..., object], *arguments: object, **options: object) -> float:
    os.sync()  # or this pays for earlier writes
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def command(
    *words: object, cwd: Path | None = None, cap_megabytes: float = 1e9, status: int = 0
) -> Cost:
    """Run a command to its end, or kill it when its processes together pass the cap."""
    os.sync()
    cost, ended, started = Cost(), threading.Event(), time.perf_counter()
    process = psutil.Popen(
        list(map(str, words)), cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )

    def watch() -> None:
        while not ended.wait(0.05):
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                sizes = [member.memory_info().rss / 1e6 for member in family]
                cost.megabytes = max(cost.megabytes, sum(sizes))
                cost.largest_megabytes = max(cost.largest_megabytes, *sizes)
                if cost.megabytes > cap_megabytes:
                    process.kill()

    threading.Thread(target=watch, daemon=True).start()
    cost.output = process.communicate()[0]
    cost.seconds = time.perf_counter() - started
    ended.set()
    if cost.megabytes > cap_megabytes:
        raise DefectsmithError(f"{process.args} passed its cap of {cap_megabytes:g} MB.")
    if process.returncode != status:
        raise DefectsmithError(
            f"{process.args} ended with status {int(process.returncode)} after "
            f"{cost.seconds:.0f} s, having reached {cost.megabytes:.0f} MB:\n"
            + "\n".join(cost.output.splitlines()[-LAST_LINES:])
        )
    return cost
