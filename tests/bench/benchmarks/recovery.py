"""The time from the loss of a slave until tuples flow again."""

import signal
import time
from dataclasses import dataclass
from pathlib import Path

import data
import report
from counts import Expected, expected_of
from detached import CLOSELY_SECONDS, Detached, signalled
from layout import temporary_directory
from measure import Spread
from millrace_cluster import count_flags, running_millrace
from options import Options

# The input is paced to last this long, so that much of it is left when the slave is lost.
INPUT_SECONDS = 8
CHECKPOINTS_BEFORE = 2


@dataclass(frozen=True)
class Loss:
    name: str
    number: signal.Signals
    with_worker: bool
    target_seconds: float


@dataclass(frozen=True)
class Delay:
    until_running: float
    until_flowing: float


LOSSES = [Loss("SIGKILL of a slave", signal.SIGKILL, with_worker=False, target_seconds=1),
          Loss("SIGSTOP of a slave and its worker", signal.SIGSTOP, with_worker=True, target_seconds=6)]


def run(options: Options) -> None:
    report.heading("recovery", "the word count loses one of its two slaves")
    text = data.text()
    with text.open("rb") as lines:
        rate = sum(1 for _ in lines) / INPUT_SECONDS
    delays: dict[Loss, list[Delay]] = {loss: [] for loss in LOSSES}
    with expected_of(text) as expected:
        for loss in LOSSES * options.runs:
            delays[loss].append(_recover(loss, text, rate, expected))

    print("every result equals the plain loop's; counters reach the master with a delay")
    flowing = {loss: Spread.of(delay.until_flowing for delay in delays[loss]) for loss in LOSSES}
    report.table(["", "seconds until running", "seconds until the counters move"],
                 [[loss.name, report.seconds(Spread.of(delay.until_running for delay in delays[loss])),
                   report.seconds(flowing[loss])] for loss in LOSSES])
    for loss in LOSSES:
        report.under(f"{loss.name}, until the counters move", flowing[loss].median, loss.target_seconds, "s")


def _recover(loss: Loss, text: Path, rate: float, expected: Expected) -> Delay:
    with running_millrace() as millrace, temporary_directory() as directory:
        job = Detached(millrace, "wordcount", *count_flags(text, directory / "counts"), "--rate", f"{rate:.0f}")
        before = job.until(lambda status: status.checkpoint.id >= CHECKPOINTS_BEFORE, "the first checkpoints")
        worker = before.worker_of("count-0")
        victims = [millrace.slaves()[worker.slave], *([worker.pid] if loss.with_worker else [])]

        start = time.perf_counter()
        with signalled(victims, loss.number):
            restarted = job.running_again(before)
            until_running = time.perf_counter() - start
            job.until(lambda status: status.executed["count"] > restarted.executed["count"], "tuples to flow",
                      CLOSELY_SECONDS)
            until_flowing = time.perf_counter() - start
        job.command("wait")
        expected.check(directory / "counts")
    return Delay(until_running, until_flowing)
