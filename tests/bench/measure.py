"""Repeating runs fairly, and summing them up."""

import statistics
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from commands import Run
from errors import BenchError

Contender = Callable[[], Run]


@dataclass(frozen=True)
class Spread:
    median: float
    low: float
    high: float

    @staticmethod
    def of(values: Iterable[float]) -> "Spread":
        ordered = sorted(values)
        return Spread(statistics.median(ordered), ordered[0], ordered[-1])


@dataclass(frozen=True)
class Summary:
    seconds: Spread
    peak_bytes: Spread


def interleave(contenders: Mapping[str, Contender], rounds: int) -> dict[str, Summary]:
    """Runs the contenders in turn, so that a drift in the machine's speed falls on all alike.

    One more round comes first and is not counted: it warms the page cache, package caches and JIT compilers.
    """
    runs: dict[str, list[Run]] = {name: [] for name in contenders}
    for number in range(rounds + 1):
        for name, contender in contenders.items():
            _show_progress(f"run {number} of {rounds}: {name}" if number else f"warming up: {name}")
            try:
                runs[name].append(contender())
            except BenchError as error:
                raise BenchError(f"{name}: {error}") from error
            finally:
                _show_progress("")
    return {name: _summarize(counted) for name, (_, *counted) in runs.items()}


def _summarize(runs: list[Run]) -> Summary:
    return Summary(Spread.of(run.seconds for run in runs), Spread.of(run.peak_bytes for run in runs))


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)
