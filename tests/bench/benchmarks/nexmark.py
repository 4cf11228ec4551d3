"""Five Nexmark queries, beside the same on Flink's DataStream API."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path

import commands
import report
from commands import Run
from counts import require_same_rows
from flink_cluster import FlinkCluster, running_flink
from layout import program, temporary_directory
from measure import Contender, Summary, interleave
from options import PARALLELISM, Options

QUERIES = (3, 5, 7, 8, 11)

# Multiples of 100, since two tasks share rounds of 50.
EVENTS = 20_000_000
TINY_EVENTS = 1000

CHECKPOINT_INTERVAL_MS = 1000
TARGET = 10

LOCAL = "Millrace, local"
FLINK = "Flink, two TaskManagers"
FLINK_TINY = "Flink, tiny input"
FLINK_NET = "Flink, net of start-up"

# Runs a query over so many events, into an output path that does not exist yet.
Engine = Callable[[int, int, Path], Run]


def run(options: Options) -> None:
    report.heading("nexmark", f"{EVENTS:,} generated events, parallelism {PARALLELISM}")
    with running_flink(options.flink) as flink:
        results = {query: _measure(query, flink, options.runs) for query in QUERIES}

    if options.flink:
        print(f"Flink takes a checkpoint every {CHECKPOINT_INTERVAL_MS} ms; its rows equal Millrace's in every run")
    report.table(["", "seconds", "M events/s", "peak MB"],
                 [row for query in QUERIES for row in _table_rows(query, results[query])])
    for query, result in results.items():
        against_flink = f"query {query}, local, with its start-up, against Flink without"
        if FLINK in result:
            report.at_least(against_flink, _net_seconds(result) / result[LOCAL].seconds.median, TARGET, "times")
        else:
            report.not_measured(against_flink, "needs --flink")


def _measure(query: int, flink: FlinkCluster | None, runs: int) -> dict[str, Summary]:
    with temporary_directory() as references:
        for events in (EVENTS, TINY_EVENTS):
            _run_locally(query, events, references / str(events))

        def checked(engine: Engine, events: int) -> Contender:
            def contender() -> Run:
                with temporary_directory() as directory:
                    result = engine(query, events, directory / "rows")
                    require_same_rows(references / str(events), directory / "rows",
                                      f"the rows of query {query} differ from those of Millrace's first run")
                    return result
            return contender

        contenders = {LOCAL: checked(_run_locally, EVENTS)}
        if flink:
            on_flink = functools.partial(_run_on_flink, flink)
            contenders[FLINK] = checked(on_flink, EVENTS)
            contenders[FLINK_TINY] = checked(on_flink, TINY_EVENTS)
        return interleave(contenders, runs)


def _run_locally(query: int, events: int, output: Path) -> Run:
    return commands.run([program("nexmark"), "--local", "--query", str(query), "--events", str(events),
                         "--parallelism", str(PARALLELISM), "--output", output])


def _run_on_flink(flink: FlinkCluster, query: int, events: int, output: Path) -> Run:
    return flink.submit("Nexmark", str(query), str(events), output, str(CHECKPOINT_INTERVAL_MS))


def _net_seconds(result: Mapping[str, Summary]) -> float:
    return result[FLINK].seconds.median - result[FLINK_TINY].seconds.median


def _table_rows(query: int, result: Mapping[str, Summary]) -> list[list[str]]:
    def speed(seconds: float) -> str:
        return f"{EVENTS / seconds / 1e6:.1f}" if seconds > 0 else ""

    rows = [[f"query {query}, {name}", report.seconds(summary.seconds),
             "" if name == FLINK_TINY else speed(summary.seconds.median),
             report.megabytes(summary.peak_bytes) if name == LOCAL else ""]
            for name, summary in result.items()]
    if FLINK in result:
        rows.append([f"query {query}, {FLINK_NET}", f"{_net_seconds(result):.3f}", speed(_net_seconds(result)), ""])
    return rows
