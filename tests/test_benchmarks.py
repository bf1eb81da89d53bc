import sys

import pytest
from click.testing import CliRunner

from benchmarks.__main__ import SECTIONS, main
from benchmarks.measuring import LAST_LINES, Row, command
from synth import DefectsmithError


def test_a_failed_command_gives_its_status_and_only_its_last_lines():
    with pytest.raises(DefectsmithError, match="status 3") as failure:
        command(sys.executable, "-c", "print(*range(1000), sep='\\n'); exit(3)")
    assert str(failure.value).splitlines()[1:] == [str(n) for n in range(1000 - LAST_LINES, 1000)]


def test_a_command_is_killed_at_its_memory_cap():
    hog = "import time; held = b'x' * 200_000_000; time.sleep(60)"
    with pytest.raises(DefectsmithError, match="cap of 100 MB"):
        command(sys.executable, "-c", hog, cap_megabytes=100)


def test_later_sections_run_after_one_fails(monkeypatch):
    monkeypatch.setitem(SECTIONS, "patchcore", lambda _: [command(sys.executable, "-c", "exit(3)")])
    monkeypatch.setitem(SECTIONS, "scale", lambda _: [Row("ours", 1, "theirs", 2)])
    result = CliRunner().invoke(main, ["patchcore", "scale"])
    assert result.exit_code == 1
    assert "| ours | 1 | theirs | 2 | 2.00 |" in result.output
    assert "did not finish: patchcore." in result.output
