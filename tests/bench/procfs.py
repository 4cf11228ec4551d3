"""Memory and CPU use of processes that are not the harness's own children."""

import contextlib
import os
import threading
from collections.abc import Collection, Iterator
from pathlib import Path

SAMPLE_INTERVAL_SECONDS = 0.005

# Positions in /proc/PID/stat, counted from the field after the command's name.
_PARENT, _USER_TICKS, _SYSTEM_TICKS = 1, 11, 12


def field(path: Path, name: str) -> str | None:
    """The first value called `name` in a file of `name: value` lines."""
    for line in path.read_text(errors="replace").splitlines():
        key, _, value = line.partition(":")
        if key.strip() == name:
            return value.strip()
    return None


def size_field(path: Path, name: str) -> int:
    """A `name: N kB` value in bytes."""
    value = field(path, name)
    if value is None:
        raise ProcessLookupError(f"{path} has no {name}: the process has ended")
    return int(value.split()[0]) * 1024


def resident_bytes(pid: int) -> int:
    return size_field(Path(f"/proc/{pid}/status"), "VmRSS")


def cpu_seconds(pid: int) -> float:
    stat = _stat(pid)
    return (int(stat[_USER_TICKS]) + int(stat[_SYSTEM_TICKS])) / os.sysconf("SC_CLK_TCK")


def children_of(parents: Collection[int]) -> list[int]:
    children = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):  # Any process may end between two reads.
            if int(_stat(pid)[_PARENT]) in parents:
                children.append(pid)
    return children


@contextlib.contextmanager
def peaks_of_children(parents: Collection[int]) -> Iterator[dict[int, int]]:
    """Collects peak resident bytes by pid, to be read after leaving. It costs CPU, so time nothing meanwhile."""
    peaks: dict[int, int] = {}
    done = threading.Event()

    def sample() -> None:
        while not done.wait(SAMPLE_INTERVAL_SECONDS):
            for pid in children_of(parents):
                with contextlib.suppress(OSError):
                    peaks[pid] = size_field(Path(f"/proc/{pid}/status"), "VmHWM")

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peaks
    finally:
        done.set()
        sampler.join()


def _stat(pid: int) -> list[bytes]:
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
