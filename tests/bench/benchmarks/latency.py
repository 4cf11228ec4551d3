"""The delay of a steady stream over one shuffle across two slaves, and the CPU that it takes."""

import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor

import commands
import procfs
import report
from errors import BenchError
from measure import Spread
from millrace_cluster import MillraceCluster, running_millrace
from options import Options

RATE, SECONDS = 100_000, 8
COLUMNS = ["p50 from emit, ms", "p99", "p50 from the intended time", "p99", "cores"]


def run(options: Options) -> None:
    report.heading("latency", f"{RATE:,} tuples a second over a shuffle, of which those that cross slaves count")
    with running_millrace() as cluster:
        figures = [Spread.of(column) for column in zip(*(_measure(cluster) for _ in range(options.runs)))]
    report.table(COLUMNS, [[report.seconds(figure) for figure in figures]])
    report.at_most("p50 from emit", figures[0].median, 0.2, "ms")
    report.at_most("p99 from emit", figures[1].median, 0.45, "ms")
    report.at_most("p50 from the intended time", figures[2].median, 0.2, "ms")
    report.at_most("p99 from the intended time", figures[3].median, 0.45, "ms")
    report.under("workers and daemons together", figures[-1].median, 0.5, "cores")


def _measure(cluster: MillraceCluster) -> list[float]:
    slaves, daemons = cluster.slave_pids(), cluster.daemon_pids()
    with ThreadPoolExecutor() as threads:
        running = threads.submit(cluster.submit, "bench_latency", f"--rate={RATE}", f"--seconds={SECONDS}")
        commands.wait_until(lambda: len(procfs.children_of(slaves)) == len(slaves), "the workers")
        pids = [*daemons, *procfs.children_of(slaves)]
        time.sleep(1)
        began, before = time.perf_counter(), sum(map(procfs.cpu_seconds, pids))
        time.sleep(SECONDS - 2)
        cores = (sum(map(procfs.cpu_seconds, pids)) - before) / (time.perf_counter() - began)
        rows = sorted([int(word) for word in line.split()] for line in running.result().stdout.splitlines())

    status = json.loads(cluster.command("list", "--json").stdout)[-1]
    crossed = sum(row[1] for row in rows)
    if status["restarts"] or abs(crossed / (RATE * SECONDS / 2) - 1) > 0.05:
        raise BenchError(f"{crossed} tuples crossed between the slaves, with {status['restarts']} restarts")

    def percentile(column: int, share: float) -> float:
        totals = list(itertools.accumulate(row[column] for row in rows))
        return next(row[0] for row, total in zip(rows, totals) if total >= share * totals[-1]) / 1000

    return [*(percentile(column, share) for column in (1, 2) for share in (0.5, 0.99)), cores]
