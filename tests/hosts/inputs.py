"""Seeded inputs for two samples, and the results that they must give."""

import functools
import random
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from proving import LONG

# Every word and key starts with it, so that a capture can be searched.
MARK = "confidential"

# At this many lines a second, an input outlasts any fault.
RATE = 1000
LINES = RATE * (900 if LONG else 150)

# Long words make packets that cannot be mistaken for credits or heartbeats.
LONG_WORD_BYTES = 1200
LONG_WORD_EVERY = 31


@dataclass(frozen=True)
class Sample:
    program: str
    flags: Sequence[str]
    header: str
    lines: Sequence[str]
    result: Counter[str]


def word_count(lines: Sequence[str]) -> Sample:
    counts = Counter(word for line in lines for word in line.split())
    return Sample("wordcount", [], "", lines, Counter(f"{word}\t{count}" for word, count in counts.items()))


@functools.cache
def words() -> Sample:
    chance = random.Random(1)
    short = [f"{MARK}{number}" for number in range(20_000)]
    long = [word.ljust(LONG_WORD_BYTES, "x") for word in short[:100]]
    return word_count([chance.choice(long) if number % LONG_WORD_EVERY == 0
                       else " ".join(chance.choices(short, k=3)) for number in range(LINES)])


@functools.cache
def readings() -> Sample:
    chance = random.Random(2)
    lines = []
    windows: dict[tuple[int, str], list[int]] = defaultdict(list)
    for _ in range(LINES):
        second, key, value = chance.randrange(1200), f"{MARK}{chance.randrange(500)}", chance.randrange(-999, 999)
        lines.append(f"{_spelled(second)},{key},{value}")
        windows[second - second % 60, key].append(value)
    result = Counter(f"{_spelled(start)},{key},{len(values)},{sum(values)},{min(values)},{max(values)}"
                     for (start, key), values in windows.items())
    return Sample("window_stats", ["--time", "time", "--key", "key", "--value", "value", "--format", "csv"],
                  "time,key,value\n", lines, result)


@functools.cache
def _spelled(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_800_000_000 + second))
