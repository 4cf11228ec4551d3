"""Many real slaves on this machine: with many topologies at once, and with one very wide one."""

import itertools
import json
import time
from collections.abc import Callable
from pathlib import Path

import commands
import data
import procfs
import report
from counts import expected_of
from errors import BenchError
from layout import temporary_directory
from measure import Spread
from millrace_cluster import MillraceCluster
from options import Options

SLAVES = 20
TOPOLOGIES, TASKS_EACH = 50, 4
WIDTH = 200

# The many topologies are paced, so that the first still runs when the last has started.
LINES, PACED_SECONDS = 3000, 30

MANY = f"{TOPOLOGIES} word counts of {TASKS_EACH} by {TASKS_EACH} tasks"
WIDE = f"one word count of {WIDTH} by {WIDTH} tasks"
TARGET_MEGABYTES = {MANY: 50, WIDE: 100}


def run(_: Options) -> None:
    report.heading("crowd", f"{SLAVES} slaves; one run of each load, slowed by watching its memory")
    loads: dict[str, Callable[[MillraceCluster, Path], float]] = {MANY: _run_many, WIDE: _run_wide}
    rows, largest = [], {}
    with temporary_directory() as home, temporary_directory() as directory:
        cluster = MillraceCluster(home)
        try:
            cluster.command("up", "--slaves", str(SLAVES))
            commands.wait_until(lambda: len(cluster.slave_pids()) == SLAVES, "the slaves to register")
            for name, load in loads.items():
                with procfs.peaks_of_children(cluster.slave_pids()) as peaks:
                    seconds = load(cluster, directory)
                master, *slaves = (procfs.size_field(Path(f"/proc/{pid}/status"), "VmHWM") / report.MEGABYTE
                                   for pid in cluster.daemon_pids())
                workers = Spread.of(peaks.values())
                largest[name] = workers.high / report.MEGABYTE
                rows.append([name, f"{seconds:.1f}", str(len(peaks)), report.megabytes(workers),
                             f"{max(slaves):.0f}", f"{master:.0f}"])
            restarts = sum(topology["restarts"] for topology in json.loads(cluster.command("list", "--json").stdout))
        finally:
            cluster.command("down")

    print(f"every result equals the plain loop's; the {TOPOLOGIES} are paced to last {PACED_SECONDS} s")
    report.table(["", "seconds", "workers", "peak MB a worker", "a slave", "the master"], rows)
    report.at_most("restarts", restarts, 0, "in all")
    for name, target in TARGET_MEGABYTES.items():
        report.under(f"{name}, the largest worker", largest[name], target, "MB")


def _run_many(cluster: MillraceCluster, directory: Path) -> float:
    text = directory / "text"
    with data.text().open("rb") as lines, text.open("wb") as out:
        out.writelines(itertools.islice(lines, LINES))
    parts = directory / "parts"
    parts.mkdir()
    commands.run(["split", f"--number=l/{TASKS_EACH}", text, parts / "text"])

    def all_run() -> bool:
        states = [topology["state"] for topology in json.loads(cluster.command("list", "--json").stdout)]
        if {"finished", "failed"} & set(states):
            raise BenchError(f"a topology ended before all {TOPOLOGIES} ran")
        return states.count("running") == TOPOLOGIES

    start = time.perf_counter()
    outputs = [directory / str(number) for number in range(TOPOLOGIES)]
    names = [cluster.detach("wordcount", "--input", parts, "--output", output, "--parallelism", str(TASKS_EACH),
                            "--rate", str(LINES // PACED_SECONDS)) for output in outputs]
    commands.wait_until(all_run, "all topologies to run at once")
    for name in names:
        cluster.command("wait", name)
    seconds = time.perf_counter() - start
    with expected_of(text) as expected:
        for output in outputs:
            expected.check(output)
    return seconds


def _run_wide(cluster: MillraceCluster, directory: Path) -> float:
    # A file for each task, so that every channel carries tuples.
    seconds = cluster.submit("wordcount", "--input", data.divided(data.text(), WIDTH), "--output", directory / "counts",
                             "--parallelism", str(WIDTH)).seconds
    with expected_of(data.text()) as expected:
        expected.check(directory / "counts")
    return seconds
