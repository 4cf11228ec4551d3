"""Measures Millrace beside its peers. A wrong result fails the run; a missed target is only reported."""

import argparse
import signal
import sys
from collections.abc import Callable
from pathlib import Path

import flink_install
import report
from benchmarks import (checkpoints, crowd, edges, files, idle, languages, large_state, latency, master, network,
                        nexmark, operations, plugins, recovery, scale, services, shapes, startup, windows, wordcount)
from errors import BenchError
from options import Options
from peer import Peer

# A new benchmark is a file in benchmarks/ and a line here.
BENCHMARKS: dict[str, Callable[[Options], None]] = {
    "wordcount": wordcount.run,
    "scale": scale.run,
    "pipeline": shapes.run_pipeline,
    "latency": latency.run,
    "shapes": shapes.run,
    "edges": edges.run,
    "startup": startup.run,
    "idle": idle.run,
    "recovery": recovery.run,
    "checkpoints": checkpoints.run,
    "large-state": large_state.run,
    "windows": windows.run,
    "nexmark": nexmark.run,
    "files": files.run,
    "kafka": services.run_kafka,
    "postgres": services.run_postgres,
    "plugins": plugins.run,
    "languages": languages.run,
    "changes": operations.run_changes,
    "watching": operations.run_watching,
    "api": operations.run_api,
    "network": network.run,
    "crowd": crowd.run,
    "master": master.run,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("benchmarks", nargs="*", metavar="BENCHMARK",
                        help=f"any of {', '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--runs", type=int, default=5, metavar="N",
                        help="timed runs of each program (default: %(default)s)")
    parser.add_argument("--flink", type=Path, nargs="?", const=flink_install.default_directory(), metavar="DIR",
                        help="also run the Apache Flink in DIR (default: %(const)s, filled by micromamba)")
    parser.add_argument("--peer", type=Peer.parse, action="append", default=[], metavar="WORKLOAD:NAME=COMMAND",
                        help="also run an outside program for wordcount, pipeline or windows, without a shell; "
                             "docs/performance.md says what each must do. May be repeated")
    arguments = parser.parse_args()
    for name in arguments.benchmarks:
        if name not in BENCHMARKS:
            parser.error(f"unknown benchmark {name}: choose from {', '.join(BENCHMARKS)}")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    if len({(peer.workload, peer.name) for peer in arguments.peer}) < len(arguments.peer):
        parser.error("two peers have the same name")
    if str(arguments.flink) in BENCHMARKS:
        parser.error(f"name the benchmark before --flink, which would take {arguments.flink} for its directory")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)  # Unwinding is what stops the clusters.
    try:
        flink = flink_install.find_flink(arguments.flink) if arguments.flink else None
        options = Options(arguments.runs, flink, arguments.peer)
        report.conditions(options)
        for name in arguments.benchmarks or BENCHMARKS:
            BENCHMARKS[name](options)
    except BenchError as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")


if __name__ == "__main__":
    main()
