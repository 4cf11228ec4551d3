"""Checking a word count's output against the plain loop's, and other rows against a reference."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import commands
from commands import Run
from errors import BenchError
from layout import program, temporary_directory
from measure import Contender

# Counts the words of an input into an output path that does not exist yet.
WordCounter = Callable[[Path, Path], Run]


def plain_loop(source: Path, output: Path) -> Run:
    return commands.run([program("bench_plain_loop"), source, output])


@dataclass(frozen=True)
class Expected:
    """The counts in the file `reference`, each multiplied by `factor`."""

    reference: Path
    factor: int = 1

    def times(self, factor: int) -> "Expected":
        return Expected(self.reference, self.factor * factor)

    def total_words(self) -> int:
        return sum(count for _, count in self._counts())

    def checked(self, counter: WordCounter, source: Path) -> Contender:
        """A contender that counts `source` and fails unless the result is this one. The check is not timed."""
        def contender() -> Run:
            with temporary_directory() as directory:
                run = counter(source, directory / "counts")
                self.check(directory / "counts")
                return run
        return contender

    def check(self, output: Path) -> None:
        _require_lines(self._lines, output, "the counts differ from the plain loop's")

    def _counts(self) -> Iterator[tuple[bytes, int]]:
        for line in _lines_of(self.reference):
            word, _, count = line.rpartition(b"\t")
            yield word, int(count) * self.factor

    def _lines(self) -> Iterator[bytes]:
        return (b"%b\t%d\n" % entry for entry in self._counts())


@contextlib.contextmanager
def expected_of(source: Path) -> Iterator[Expected]:
    with temporary_directory() as directory:
        plain_loop(source, directory / "counts")
        yield Expected(directory / "counts")


def require_same_rows(reference: Path, output: Path, complaint: str) -> None:
    """Fails unless both have the same lines, each as often, in any order."""
    _require_lines(lambda: _lines_of(reference), output, complaint)


def _require_lines(lines: Callable[[], Iterable[bytes]], output: Path, complaint: str) -> None:
    if _fingerprint(_lines_of(output)) == _fingerprint(lines()):
        return
    wanted, found = Counter(lines()), Counter(_lines_of(output))
    raise BenchError(f"{complaint}\n  missing: {_some_of(wanted - found)}\n  unexpected: {_some_of(found - wanted)}")


def _lines_of(output: Path) -> Iterator[bytes]:
    """The lines of a file, or of a directory's part files."""
    for path in [output] if output.is_file() else output.glob("part-*"):
        with path.open("rb") as lines:
            yield from lines


def _fingerprint(lines: Iterable[bytes]) -> int:
    """A sum of 64-bit hashes: blind to order, not to repeats, and it takes no memory (see `commands.run`)."""
    return sum(map(hash, lines))


def _some_of(lines: Counter[bytes]) -> str:
    return f"{lines.total()} lines, such as {list(lines)[:3]}" if lines else "none"
