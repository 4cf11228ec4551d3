"""Millrace's programs, in one process and on a private cluster."""

import contextlib
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import commands
from commands import Command, Run
from counts import WordCounter
from layout import program, temporary_directory
from options import PARALLELISM


def local_counter(topology: str, *flags: str) -> WordCounter:
    return lambda source, output: commands.run([program(topology), "--local", *count_flags(source, output), *flags])


class MillraceCluster:
    """A master and one slave per task on this machine. Make one with `running_millrace`."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._submissions = itertools.count(1)

    def command(self, *arguments: str, **variables: str) -> Run:
        return self._run([program("millrace"), *arguments], **variables)

    def submit(self, topology: str, *arguments: str | Path) -> Run:
        """Runs a topology to its end. The peak memory is the submitter's, not the workers'."""
        return self._run([program(topology), "--remote", "--name", self._new_name(topology), *arguments])

    def detach(self, topology: str, *arguments: str | Path) -> str:
        """Starts a topology, and returns its name."""
        name = self._new_name(topology)
        self._run([program(topology), "--detach", "--name", name, *arguments])
        return name

    def counter(self, topology: str, *flags: str) -> WordCounter:
        return lambda source, output: self.submit(topology, *count_flags(source, output), *flags)

    def slaves(self) -> dict[str, int]:
        """Their pids, by id."""
        return {slave["id"]: int(slave["pid"]) for slave in json.loads(self.command("slaves", "--json").stdout)}

    def slave_pids(self) -> list[int]:
        return list(self.slaves().values())

    def checkpoint_bytes(self, run: str) -> int:
        """The size of the pieces that the master holds for a run."""
        total = 0
        for piece in (self._home / "master" / "objects" / "checkpoints" / run).iterdir():
            with contextlib.suppress(FileNotFoundError):  # The master removes old pieces meanwhile.
                total += piece.stat().st_size
        return total

    def package_files(self) -> set[tuple[str, int]]:
        """Those that the master holds, with their inodes, which an upload replaces."""
        return {(file.name, file.stat().st_ino) for file in (self._home / "master" / "objects" / "packages").iterdir()}

    def daemon_pids(self) -> list[int]:
        return [int((self._home / "master" / "lock").read_text()), *self.slave_pids()]

    def _new_name(self, topology: str) -> str:
        return f"{topology}-{next(self._submissions)}"

    def _run(self, command: Command, **variables: str) -> Run:
        return commands.run(command, {"MILLRACE_HOME": str(self._home), **variables})


@contextlib.contextmanager
def running_millrace() -> Iterator[MillraceCluster]:
    with temporary_directory() as home:
        cluster = MillraceCluster(home)
        try:
            cluster.command("up", "--slaves", str(PARALLELISM))
            commands.wait_until(lambda: len(cluster.slave_pids()) == PARALLELISM, "the slaves to register")
            yield cluster
        finally:
            cluster.command("down")


def count_flags(source: Path, output: Path) -> Command:
    return ["--input", source, "--output", output, "--parallelism", str(PARALLELISM)]
