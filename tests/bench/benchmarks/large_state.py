"""Checkpoints and restores of large keyed state of which little changes. One long run, whatever --runs says."""

import signal
import time
from dataclasses import dataclass

import report
from detached import Checkpoint, Detached, signalled
from errors import BenchError
from measure import Spread
from millrace_cluster import MillraceCluster, running_millrace
from options import PARALLELISM, Options

KEYS = 10_000_000
STEADY_CHECKPOINTS = 100

# The stored series grows and shrinks like a saw's tooth. The late kill comes at this share of the largest size seen.
NEAR_PEAK = 0.95


@dataclass(frozen=True)
class Restore:
    stored_bytes: int
    seconds: float


def run(options: Options) -> None:
    report.heading("large-state", f"{KEYS:,} keys in {PARALLELISM} tasks on two slaves, 1% changing each second")
    with running_millrace() as millrace:
        job = Detached(millrace, "bench_large_state", "--keys", str(KEYS), "--parallelism", str(PARALLELISM))
        loading = _watch_load(job)
        restores = {"soon after the load": _restore(millrace, job)}
        steady, peak_bytes = _watch_steady(millrace, job)
        _await_stored_bytes(millrace, job, NEAR_PEAK * peak_bytes)
        restores["late, near the longest series"] = _restore(millrace, job)
        if (restarts := job.status().restarts) != len(restores):
            raise BenchError(f"{len(restores)} kills led to {restarts} restarts")
        job.command("kill")
        check_sums(job.command("logs"), KEYS)

    print(f"the restored sums equal what was sent; the stored series peaked at {peak_bytes / report.MEGABYTE:.0f} MB")
    report.table(["checkpoints", "seen", "longest task pause, ms", "MB written", "ms until published"],
                 [_row("during the load", loading), _row("steady", steady)])
    report.table(["SIGKILL of a worker", "stored MB", "seconds until running"],
                 [[name, f"{restore.stored_bytes / report.MEGABYTE:.0f}", f"{restore.seconds:.3f}"]
                  for name, restore in restores.items()])
    report.under("worst steady pause", max(checkpoint.pause_micros for checkpoint in steady) / 1000, 20, "ms")
    for name, restore in restores.items():
        report.under(f"restore {name}", restore.seconds, 3, "s")


def _watch_load(job: Detached) -> list[Checkpoint]:
    """Returns once a checkpoint holds every key."""
    seen = [job.until(lambda status: status.checkpoint.id > 0, "the first checkpoint")]
    while seen[-1].executed["sums"] < KEYS:
        seen.append(job.next_checkpoint(seen[-1]))
    seen.append(job.next_checkpoint(seen[-1]))
    return [status.checkpoint for status in seen]


def _watch_steady(millrace: MillraceCluster, job: Detached) -> tuple[list[Checkpoint], int]:
    """The checkpoints, and the most bytes that were stored at once."""
    status, checkpoints, peak_bytes = job.status(), [], 0
    for _ in range(STEADY_CHECKPOINTS):
        status = job.next_checkpoint(status)
        checkpoints.append(status.checkpoint)
        peak_bytes = max(peak_bytes, millrace.checkpoint_bytes(status.run))
    if missed := checkpoints[-1].id - checkpoints[0].id + 1 - len(checkpoints):
        print(f"{missed} checkpoints passed unseen")
    return checkpoints, peak_bytes


def _await_stored_bytes(millrace: MillraceCluster, job: Detached, wanted: float) -> None:
    """Gives up after another steady phase; the report shows the size that it came to."""
    status = job.status()
    for _ in range(STEADY_CHECKPOINTS):
        if millrace.checkpoint_bytes(status.run) >= wanted:
            return
        status = job.next_checkpoint(status)


def _restore(millrace: MillraceCluster, job: Detached) -> Restore:
    before = job.status()
    stored_bytes = millrace.checkpoint_bytes(before.run)
    start = time.perf_counter()
    with signalled([before.worker_of("sums-0").pid], signal.SIGKILL):
        job.running_again(before)
    return Restore(stored_bytes, time.perf_counter() - start)


def check_sums(printed: str, keys: int) -> None:
    def total(what: str) -> list[int]:
        rows = [line.split()[1:] for line in printed.splitlines() if line.startswith(f"{what} ")]
        return [sum(map(int, column)) % 2**64 for column in zip(*rows)]

    if total("sent")[:1] != [keys] or total("held") != total("sent"):
        raise BenchError(f"the restored state differs from what was sent (keys, total, digest):\n{printed}")


def _row(name: str, checkpoints: list[Checkpoint]) -> list[str]:
    spreads = [Spread.of(checkpoint.pause_micros / 1000 for checkpoint in checkpoints),
               Spread.of(checkpoint.bytes / report.MEGABYTE for checkpoint in checkpoints),
               Spread.of(checkpoint.millis for checkpoint in checkpoints)]
    return [name, str(len(checkpoints)), *(f"{each.median:.1f} ({each.low:.1f}-{each.high:.1f})" for each in spreads)]
