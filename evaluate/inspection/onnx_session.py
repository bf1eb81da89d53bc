"""Opening an .onnx file on other threads. Light to import, so that it can start before the rest."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import checksum


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


class Opening:
    """Any error waits in the two futures."""

    def __init__(self, path: Path) -> None:
        with suppress(ImportError):  # here, since it would wait for the caller's own imports
            import onnxruntime  # noqa: F401

        pool = ThreadPoolExecutor(2)
        self.path = path
        self.session = pool.submit(_session, path)
        self.is_intact = pool.submit(checksum.holds, path)
        pool.shutdown(wait=False)


def _session(path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Spinning threads would take the cores from reading the next photo.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # The export has folded the constants, and trying again takes a third of the load.
    return onnxruntime.InferenceSession(
        path, options, ["CPUExecutionProvider"], disabled_optimizers=["ConstantFolding"]
    )
