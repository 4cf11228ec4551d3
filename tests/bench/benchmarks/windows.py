"""A keyed sum in tumbling windows beside the plain loop, and whether a sliding window's length costs time."""

from functools import partial

import commands
import report
from commands import Run
from digests import Digest, checked, digest_of
from layout import program
from measure import Contender, interleave
from options import PARALLELISM, Options

TUPLES = 50_000_000
MANY_KEYS = 10_000_000
SLIDING_TUPLES = 100_000_000
SLIDE, SHORT, LONG = "1s", "2s", "40s"

PLAIN = "plain loop"
LOCAL = "Millrace"
UNCOMBINED = "Millrace, no combining"
PLAIN_MANY = f"{PLAIN}, {MANY_KEYS:,} keys"
LOCAL_MANY = f"{LOCAL}, {MANY_KEYS:,} keys"


def run(options: Options) -> None:
    report.heading("windows", f"sums of integers by key and window, local, parallelism {PARALLELISM}")
    _tumbling(options)
    _sliding(options.runs)


def _tumbling(options: Options) -> None:
    peers = options.peers_for("windows")
    few = ["--tuples", str(TUPLES)]
    many = [*few, "--keys", str(MANY_KEYS)]
    of_few, of_many = digest_of(_sum("--plain", *few)), digest_of(_sum("--plain", *many))
    results = interleave({
        PLAIN: _checked(of_few, "--plain", *few),
        LOCAL: _checked(of_few, "--local", *few),
        UNCOMBINED: _checked(of_few, "--local", "--no-combining", *few),
        **{peer.name: checked(of_few, partial(peer.run, TUPLES)) for peer in peers},
        PLAIN_MANY: _checked(of_many, "--plain", *many),
        LOCAL_MANY: _checked(of_many, "--local", *many),
    }, options.runs)

    def against_plain(name: str) -> float:
        plain = PLAIN_MANY if name in (PLAIN_MANY, LOCAL_MANY) else PLAIN
        return results[plain].seconds.median / results[name].seconds.median

    print(f"Tumbling: {TUPLES:,} tuples, 10,000 keys unless stated; every result equals the plain loop's")
    report.table(["", "seconds", "M tuples/s", "times the plain loop", "peak MB"],
                 [[name, report.seconds(result.seconds), f"{TUPLES / result.seconds.median / 1e6:.1f}",
                   f"{against_plain(name):.2f}", report.megabytes(result.peak_bytes)]
                  for name, result in results.items()])
    report.at_least("tumbling against the plain loop", against_plain(LOCAL), 1, "times")
    for name in (LOCAL, UNCOMBINED):
        report.against_peers(name, results, peers, 2)


def _sliding(runs: int) -> None:
    def contender(length: str) -> Contender:
        flags = ["--local", "--tuples", str(SLIDING_TUPLES), "--slide", SLIDE, "--length", length]
        return _checked(digest_of(_sum("--no-combining", *flags)), *flags)

    results = interleave({length: contender(length) for length in (SHORT, LONG)}, runs)
    print(f"\nSliding by {SLIDE}: {SLIDING_TUPLES:,} tuples; every result equals that without combining")
    report.table(["length", "seconds", "M tuples/s", "peak MB"],
                 [[length, report.seconds(result.seconds), f"{SLIDING_TUPLES / result.seconds.median / 1e6:.1f}",
                   report.megabytes(result.peak_bytes)]
                  for length, result in results.items()])
    growth = results[LONG].seconds.median / results[SHORT].seconds.median - 1
    report.at_most(f"extra time at length {LONG} over {SHORT}", 100 * growth, 25, "%")


def _sum(*flags: str) -> Run:
    return commands.run([program("bench_window"), *flags])


def _checked(expected: Digest, *flags: str) -> Contender:
    return checked(expected, partial(_sum, *flags))
