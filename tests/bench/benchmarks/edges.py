"""Tuples a second over one edge, for each grouping and with acks, and whether acks keep memory flat."""

from collections.abc import Callable, Mapping

import commands
import report
from commands import Run
from errors import BenchError
from layout import program
from measure import Contender, Summary, interleave
from millrace_cluster import running_millrace
from options import Options

TOPOLOGY = "bench_edge"
ACKED = "acked"

# Even numbers, since two input tasks share them.
COUNTS = {"shuffle": 100_000_000, "fields": 100_000_000, "global": 100_000_000, "direct": 100_000_000,
          ACKED: 30_000_000}

# In M tuples/s, for the local run.
TARGET = 50
ACKED_TARGET = 10

FACTOR = 10

LOCAL = "local"
CLUSTER = "master and two slaves"
LARGE = f"{ACKED}, {LOCAL}, {FACTOR} times the tuples"

# Takes a topology's name and flags, and runs it to its end.
Launcher = Callable[..., Run]


def run(options: Options) -> None:
    report.heading("edges", "integers over one edge, from two tasks to two that only count them")
    with running_millrace() as millrace:
        launchers: dict[str, Launcher] = {LOCAL: _run_locally, CLUSTER: millrace.submit}
        contenders = {f"{edge}, {place}": _checked(launch, edge, count)
                      for edge, count in COUNTS.items() for place, launch in launchers.items()}
        contenders[LARGE] = _checked(_run_locally, ACKED, FACTOR * COUNTS[ACKED])
        results = interleave(contenders, options.runs)

    _report_speeds(results)
    _report_memory(results[f"{ACKED}, {LOCAL}"], results[LARGE])


def _run_locally(topology: str, *flags: str) -> Run:
    return commands.run([program(topology), "--local", *flags])


def _checked(launch: Launcher, edge: str, count: int) -> Contender:
    def contender() -> Run:
        result = launch(TOPOLOGY, "--edge", edge, "--count", str(count))
        for label in ("received", "acked") if edge == ACKED else ("received",):
            total = _total(result.stdout, label)
            if total != count:
                raise BenchError(f"the `{label}` lines add up to {total:,}, not {count:,}")
        return result

    return contender


def _total(stdout: str, label: str) -> int:
    """The sum of the `LABEL N` lines, of which each task prints one."""
    lines = (line.partition(" ") for line in stdout.splitlines())
    return sum(int(number) for word, _, number in lines if word == label)


def _report_speeds(results: Mapping[str, Summary]) -> None:
    def speed(edge: str, place: str) -> float:
        return COUNTS[edge] / results[f"{edge}, {place}"].seconds.median / 1e6

    report.table(["", "tuples", "seconds", "M tuples/s"],
                 [[f"{edge}, {place}", f"{count:,}", report.seconds(results[f"{edge}, {place}"].seconds),
                   f"{speed(edge, place):.1f}"]
                  for edge, count in COUNTS.items() for place in (LOCAL, CLUSTER)])
    for edge in COUNTS:
        report.at_least(f"{edge}, {LOCAL}", speed(edge, LOCAL), ACKED_TARGET if edge == ACKED else TARGET, "M tuples/s")


def _report_memory(base: Summary, large: Summary) -> None:
    report.table([f"{ACKED}, {LOCAL}", "seconds", "peak MB"],
                 [[f"{factor * COUNTS[ACKED]:,} tuples", report.seconds(result.seconds),
                   report.megabytes(result.peak_bytes)]
                  for factor, result in ((1, base), (FACTOR, large))])
    print(f"Peak memory at {FACTOR} times the tuples: {large.peak_bytes.median / base.peak_bytes.median:.2f} times",
          flush=True)
