"""Starting, timing and stopping other programs."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from errors import BenchError

Command = Sequence[str | Path]
Environment = Mapping[str, str]

TIMEOUT_SECONDS = 1800


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int = 0
    stdout: str = ""


def run(command: Command, environment: Environment | None = None) -> Run:
    """Runs a command to its end, which must be a success.

    Linux starts a child's peak memory at its parent's, so the harness must stay small: it streams every large file.
    """
    # Files rather than pipes: nothing has to drain them, and a daemon that inherits one cannot block us.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        with started(command, stdout, stderr, environment) as process, _killed_after(TIMEOUT_SECONDS, process):
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise BenchError(f"`{shlex.join(map(str, command))}` ended with status {process.returncode} "
                             f"after {seconds:.1f} s\n{tail(_text_of(stdout))}{tail(_text_of(stderr))}")
        return Run(seconds, usage.ru_maxrss * 1024, _text_of(stdout))


@contextlib.contextmanager
def started(command: Command, stdout: IO[bytes], stderr: IO[bytes],
            environment: Environment | None = None) -> Iterator[subprocess.Popen[bytes]]:
    """Starts a command in a process group of its own, and kills that group if it still runs on leaving."""
    try:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr,
                                   env={**os.environ, **(environment or {})}, start_new_session=True)
    except OSError as error:
        raise BenchError(f"cannot start {command[0]}: {error.strerror}") from error
    try:
        yield process
    finally:
        _kill(process)
        process.wait()


def wait_until(condition: Callable[[], bool], what: str, timeout_seconds: float = 60,
               every_seconds: float = 0.05) -> None:
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(f"waited {timeout_seconds:g} s in vain for {what}")
        time.sleep(every_seconds)


def tail(text: str) -> str:
    return "".join(f"  {line}\n" for line in text.splitlines()[-40:])


@contextlib.contextmanager
def _killed_after(seconds: float, process: subprocess.Popen[bytes]) -> Iterator[None]:
    timer = threading.Timer(seconds, _kill, [process])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")
