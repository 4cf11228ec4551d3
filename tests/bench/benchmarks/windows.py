"""A keyed sum in tumbling windows beside the plain loop, and whether a sliding window's length costs time."""

import commands
import report
from commands import Run
from errors import BenchError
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

# The number of rows, and their digest.
Digest = tuple[int, int]


def run(options: Options) -> None:
    report.heading("windows", f"sums of integers by key and window, local, parallelism {PARALLELISM}")
    _tumbling(options.runs)
    _sliding(options.runs)


def _tumbling(runs: int) -> None:
    few = ["--tuples", str(TUPLES)]
    many = [*few, "--keys", str(MANY_KEYS)]
    of_few, of_many = _digest(_sum("--plain", *few)), _digest(_sum("--plain", *many))
    results = interleave({
        PLAIN: _checked(of_few, "--plain", *few),
        LOCAL: _checked(of_few, "--local", *few),
        UNCOMBINED: _checked(of_few, "--local", "--no-combining", *few),
        PLAIN_MANY: _checked(of_many, "--plain", *many),
        LOCAL_MANY: _checked(of_many, "--local", *many),
    }, runs)

    def against_plain(name: str) -> float:
        plain = PLAIN_MANY if name in (PLAIN_MANY, LOCAL_MANY) else PLAIN
        return results[plain].seconds.median / results[name].seconds.median

    print(f"Tumbling: {TUPLES:,} tuples, 10,000 keys unless stated; every result equals the plain loop's")
    report.table(["", "seconds", "M tuples/s", "times the plain loop", "peak MB"],
                 [[name, report.seconds(result.seconds), f"{TUPLES / result.seconds.median / 1e6:.1f}",
                   f"{against_plain(name):.2f}", report.megabytes(result.peak_bytes)]
                  for name, result in results.items()])
    report.at_least("tumbling against the plain loop", against_plain(LOCAL), 1, "times")


def _sliding(runs: int) -> None:
    def contender(length: str) -> Contender:
        flags = ["--local", "--tuples", str(SLIDING_TUPLES), "--slide", SLIDE, "--length", length]
        return _checked(_digest(_sum("--no-combining", *flags)), *flags)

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
    def contender() -> Run:
        result = _sum(*flags)
        if (found := _digest(result)) != expected:
            raise BenchError(f"the rows and their digest are {found}, not {expected}")
        return result

    return contender


def _digest(result: Run) -> Digest:
    """The sum of the `ROWS DIGEST` lines, of which each task prints one."""
    numbers = [int(word) for word in result.stdout.split()]
    if not numbers:
        raise BenchError("bench_window printed no digest")
    return sum(numbers[0::2]) % 2**64, sum(numbers[1::2]) % 2**64
