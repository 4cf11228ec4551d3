"""What a cluster costs while it has nothing to do."""

import time
from dataclasses import dataclass

import procfs
import report
from flink_cluster import running_flink
from millrace_cluster import running_millrace
from options import Options

SETTLE_SECONDS = 3  # The tail of start-up is not idleness.
WINDOW_SECONDS = 10


@dataclass(frozen=True)
class Cost:
    megabytes: float
    cpu_percent: float


def run(options: Options) -> None:
    report.heading("idle", f"three daemons together, over one window of {WINDOW_SECONDS} s")
    with running_millrace() as millrace:
        ours = _watch(millrace.daemon_pids())
    costs = {"Millrace, master and two slaves": ours}
    with running_flink(options.flink) as flink:
        if flink:
            costs["Flink, JobManager and two TaskManagers"] = _watch(flink.daemon_pids())

    report.table(["", "resident MB", "% of one core"],
                 [[name, f"{cost.megabytes:.1f}", f"{cost.cpu_percent:.1f}"] for name, cost in costs.items()])
    report.under("idle memory", ours.megabytes, 50, "MB")
    report.under("idle CPU", ours.cpu_percent, 1, "%")


def _watch(pids: list[int]) -> Cost:
    time.sleep(SETTLE_SECONDS)
    start, cpu_before = time.monotonic(), sum(map(procfs.cpu_seconds, pids))
    time.sleep(WINDOW_SECONDS)
    cpu_share = (sum(map(procfs.cpu_seconds, pids)) - cpu_before) / (time.monotonic() - start)
    return Cost(sum(map(procfs.resident_bytes, pids)) / report.MEGABYTE, 100 * cpu_share)
