"""Where the harness finds programs and keeps files."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from errors import BenchError

HARNESS = Path(__file__).resolve().parent
BUILD = HARNESS.parents[1] / "build"
DATA = BUILD / "bench-data"


def program(name: str) -> Path:
    path = BUILD / "bin" / name
    if not path.exists():
        raise BenchError(f"{path} is missing: scripts/bench builds it")
    return path


@contextlib.contextmanager
def temporary_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="millrace-bench-") as directory:
        yield Path(directory)
