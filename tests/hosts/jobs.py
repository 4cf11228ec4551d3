"""Samples that run slowly on a cluster for as long as a test needs, and are then checked."""

import itertools
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import inputs
import packets
from cluster import Cluster
from host import BIN
from proving import wait_for

_NUMBERS = itertools.count(1)


class Job:
    def __init__(self, cluster: Cluster, sample: inputs.Sample, tasks: int) -> None:
        self.name = f"{sample.program}-{next(_NUMBERS)}"
        self._cluster, self._expected = cluster, sample.result
        source, self._output = (cluster.network.shared / f"{self.name}.{end}" for end in ("in", "out"))
        source.mkdir()
        for task in range(tasks):
            (source / str(task)).write_text(sample.header + "\n".join(sample.lines[task::tasks]) + "\n")
        self._program: list[str | Path] = [BIN / sample.program, *sample.flags, "--input", source,
                                           "--output", self._output]
        self.submit(tasks)

    def submit(self, tasks: int, *flags: str | Path) -> None:
        self._command = [*self._program, "--parallelism", str(tasks)]
        self._cluster.client.run(*self._command, *flags, "--rate", str(inputs.RATE), "--name", self.name, "--detach")

    def until(self, what: str, condition: Callable[[Any], object]) -> Any:
        """The first status in which it runs and meets the condition."""
        def look() -> Any:
            status = self._cluster.view("status", self.name)
            assert not status or status["state"] not in ("finished", "failed", "killed"), status
            return status if status and status["state"] == "running" and condition(status) else None

        return wait_for(f"{what} of {self.name}", look)

    def status(self) -> Any:
        return self.until("a status", bool)

    def checkpoint(self) -> int:
        return _checkpoint_in(self.status())

    def await_checkpoint(self, number: int) -> None:
        self.until(f"checkpoint {number}", lambda status: _checkpoint_in(status) >= number)

    def hosts(self) -> set[str | None]:
        return set(map(self._cluster.joined().get, (worker["slave"] for worker in self.status()["workers"])))

    def kill_a_worker(self) -> None:
        """Returns once it runs again, from a checkpoint no older than it had."""
        before = self.status()
        worker = before["workers"][0]
        name = self._cluster.joined()[worker["slave"]]
        (host,) = (host for host in self._cluster.slaves if host.name == name)
        host.run("sh", "-c", f"kill -KILL {worker['pid']}")
        after = self.until("a restart", lambda status: status["restarts"] == before["restarts"] + 1)
        assert _checkpoint_in(after) >= _checkpoint_in(before), after

    def finish(self) -> None:
        """Lifts the rate, which also restores it from storage, and compares the result."""
        self._cluster.millrace("upgrade", self.name, *self._command)
        self._cluster.millrace("wait", self.name)
        assert (self._output / "_SUCCESS").exists()
        found = Counter(line for part in self._output.glob("part-*") for line in part.read_text().splitlines()
                        if not line.startswith("window_start,"))
        missing, extra = self._expected - found, found - self._expected
        assert not missing and not extra, (f"{self.name} lacks {missing.total()} rows, such as {_some(missing)}, and "
                                           f"has {extra.total()} others, such as {_some(extra)}")


class Jobs:
    """A word count and a windowed job at once, each on every slave."""

    def __init__(self, cluster: Cluster) -> None:
        self._slaves = cluster.slaves
        self.each = [Job(cluster, sample, len(cluster.slaves)) for sample in (inputs.words(), inputs.readings())]
        self.await_checkpoints(1)
        for job in self.each:
            assert job.hosts() == {host.name for host in cluster.slaves}, job.status()

    def await_checkpoints(self, count: int) -> None:
        for job, last in [(job, job.checkpoint()) for job in self.each]:
            job.await_checkpoint(last + count)

    def restarts(self) -> list[int]:
        return [job.status()["restarts"] for job in self.each]

    def await_restart(self, before: list[int]) -> None:
        for job, count in zip(self.each, before):
            job.until("a restart", lambda status: status["restarts"] > count)

    def assert_undisturbed(self) -> None:
        assert not any(self.restarts()), [job.status()["notices"] for job in self.each]

    def await_flow(self, seconds: int) -> None:
        """Sees tuples pass between slaves again and again, for at least that long. It takes no master."""
        rule = f"{packets.sent_by(self._slaves)} meta length > {inputs.LONG_WORD_BYTES} counter name met"
        with packets.rules(dict.fromkeys(self._slaves, rule)) as count:
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                before = count()
                wait_for("tuples to flow", lambda: count() >= before + 5)

    def finish(self) -> None:
        with ThreadPoolExecutor() as threads:
            list(threads.map(Job.finish, self.each))


def _checkpoint_in(status: Any) -> int:
    return int(status["checkpoint"]["id"]) if status["checkpoint"] else 0


def _some(rows: Counter[str]) -> list[str]:
    return [row[-80:] for row in itertools.islice(rows, 3)]
