"""The input texts, made on first use and kept in the build directory."""

import contextlib
import gzip
import shutil
from collections.abc import Iterator
from pathlib import Path

from errors import BenchError
from layout import DATA

DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")
COPIES = 10


def text() -> Path:
    """One file that holds the dictionary ten times over: 400 MB, 54 M words."""
    path = DATA / "gcide.txt"
    if not path.exists():
        if not DICTIONARY.exists():
            raise BenchError(f"{DICTIONARY} is missing: install Debian's dict-gcide")
        with _draft_of(path) as draft, draft.open("wb") as out:
            for _ in range(COPIES):
                with gzip.open(DICTIONARY, "rb") as dictionary:
                    shutil.copyfileobj(dictionary, out)
    return path


def tiny_text() -> Path:
    """A text so short that counting it measures only start-up."""
    path = DATA / "tiny.txt"
    if not path.exists():
        with _draft_of(path) as draft:
            draft.write_bytes(b"one two three four five six seven eight nine\n" * 100)
    return path


def repeated(source: Path, times: int) -> Path:
    """A directory of hard links to `source`, which cost neither disk nor page cache."""
    path = DATA / f"{source.stem}-times-{times}"
    if not path.exists():
        with _draft_of(path) as draft:
            draft.mkdir()
            for index in range(times):
                (draft / f"{index}.txt").hardlink_to(source)
    return path


def divided(source: Path, parts: int) -> Path:
    """A directory with `source` cut between lines into even parts, for readers that cannot split a file."""
    path = DATA / f"{source.stem}-in-{parts}"
    if not path.exists():
        share = source.stat().st_size / parts
        with _draft_of(path) as draft, source.open("rb") as lines:
            draft.mkdir()
            for index in range(parts):
                with (draft / f"{index}.txt").open("wb") as out:
                    while out.tell() < share and (block := lines.read(min(1 << 20, int(share)))):
                        out.write(block + lines.readline())
    return path


@contextlib.contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """Renames the draft when it is whole, so that an interrupted run leaves no short input behind."""
    drafts = DATA / "drafts"
    shutil.rmtree(drafts, ignore_errors=True)
    drafts.mkdir(parents=True)
    yield drafts / path.name
    (drafts / path.name).rename(path)
    drafts.rmdir()
