"""Ten times the usual size, under memory caps. Linear growth is a speed-up of 1."""

from collections.abc import Iterator

from .inputs import Bench, write_many
from .measuring import EVALUATE, SYNTH, Cost, Row, command

GENERATION_CAP, EVALUATION_CAP = 1500, 4000  # megabytes


def scale(bench: Bench) -> Iterator[Row]:
    usual, tenfold = _costs(bench, 300, 2500, 3), _costs(bench, 3000, 25_000, 30)
    for name, cost in tenfold.items():
        note = f"{cost.megabytes:.0f} MB, from {usual[name].megabytes:.0f}"
        what = f"{name}, 3,000 photos, 25,000 samples and 30 examples"
        yield Row(what, cost.seconds, "ten times a tenth of it", 10 * usual[name].seconds, note)


def _costs(bench: Bench, photos: int, samples: int, examples: int) -> dict[str, Cost]:
    with bench.workspace() as here:
        write_many(sorted(bench.large.glob("train/good/*")), photos, bench.large, here / "part")
        generate = [SYNTH, "generate", "general", "--source", "part", "--count", samples]
        generate += ["--examples", examples]
        evaluate = [EVALUATE, "run", "--synth-dir", "out", "--method", "patch"]
        return {
            "generate": command(*generate, cwd=here, cap_megabytes=GENERATION_CAP),
            "verify": command(SYNTH, "verify", "out", cwd=here, cap_megabytes=GENERATION_CAP),
            "patch": command(*evaluate, cwd=here, cap_megabytes=EVALUATION_CAP),
        }
