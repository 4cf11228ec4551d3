"""Watching a topology that runs on a cluster, and harming its processes."""

import contextlib
import json
import os
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import commands
from errors import BenchError
from millrace_cluster import MillraceCluster

# Each look starts a process, which takes CPU from the topology: look often only while a delay is being timed.
CLOSELY_SECONDS = 0.01
LOOSELY_SECONDS = 0.2


@dataclass(frozen=True)
class Checkpoint:
    id: int = 0
    bytes: int = 0
    millis: int = 0
    pause_micros: int = 0


@dataclass(frozen=True)
class Worker:
    pid: int
    slave: str
    tasks: Sequence[str]


@dataclass(frozen=True)
class Status:
    run: str
    state: str
    restarts: int
    checkpoint: Checkpoint
    executed: Mapping[str, int]
    workers: Sequence[Worker]

    def worker_of(self, task: str) -> Worker:
        for worker in self.workers:
            if task in worker.tasks:
                return worker
        raise BenchError(f"no worker runs task {task}")


class Detached:
    """A topology that is submitted without waiting for its end."""

    def __init__(self, cluster: MillraceCluster, topology: str, *arguments: str | Path) -> None:
        self._cluster = cluster
        self._name = cluster.detach(topology, *arguments)

    def command(self, command: str, *arguments: str) -> str:
        return self._cluster.command(command, self._name, *arguments).stdout

    def status(self) -> Status:
        """Fails if the topology has ended."""
        view = json.loads(self._cluster.command("status", self._name, "--json").stdout)
        if view["state"] in ("finished", "failed", "killed"):
            raise BenchError(f"{self._name} is {view['state']} before it could be measured: {view['error']}")
        checkpoint = view["checkpoint"]
        return Status(view["run"], view["state"], view["restarts"],
                      Checkpoint(checkpoint["id"], checkpoint["bytes"], checkpoint["millis"],
                                 checkpoint["pause_micros"]) if checkpoint else Checkpoint(),
                      {unit["name"]: unit["executed"] for unit in view["units"]},
                      [Worker(worker["pid"], worker["slave"], worker["tasks"]) for worker in view["workers"]])

    def until(self, condition: Callable[[Status], bool], what: str, every_seconds: float = LOOSELY_SECONDS) -> Status:
        """The first status that meets `condition`."""
        seen: list[Status] = []

        def look() -> bool:
            seen[:] = [self.status()]
            return condition(seen[0])

        commands.wait_until(look, what, every_seconds=every_seconds)
        return seen[0]

    def next_checkpoint(self, after: Status) -> Status:
        return self.until(lambda status: status.checkpoint.id > after.checkpoint.id, "a checkpoint")

    def running_again(self, before: Status) -> Status:
        return self.until(lambda status: status.state == "running" and status.restarts > before.restarts,
                          "a restart", CLOSELY_SECONDS)


@contextlib.contextmanager
def signalled(pids: Sequence[int], number: signal.Signals) -> Iterator[None]:
    """Sends a signal, and on leaving wakes whatever it stopped. Unlike a pid, a pidfd cannot name a later process."""
    with contextlib.ExitStack() as cleanup:
        for pid in pids:
            process = os.pidfd_open(pid)
            cleanup.callback(os.close, process)
            cleanup.callback(_wake, process)
            signal.pidfd_send_signal(process, number)
        yield


def _wake(process: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(process, signal.SIGCONT)
