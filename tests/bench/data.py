"""The input texts, made on first use and kept in the build directory."""

import contextlib
import csv
import gzip
import json
import random
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from string import ascii_letters

from errors import BenchError
from layout import DATA

DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")
COPIES = 10

ORDER_COLUMNS = "id,time,customer,city,amount,paid,note"
ORDER_TYPES = "id=int,time=timestamp,amount=double,paid=bool"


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


def head(source: Path, share: int) -> Path:
    """The first of so many equal parts, up to the end of a line."""
    path = DATA / f"{source.stem}-over-{share}.txt"
    if not path.exists():
        with _draft_of(path) as draft, source.open("rb") as lines, draft.open("wb") as out:
            while out.tell() < source.stat().st_size / share:
                out.write(lines.read(1 << 16) + lines.readline())
    return path


def cyrillic(source: Path) -> Path:
    """The text with a Cyrillic letter, of two bytes, for each Latin one."""
    path = DATA / f"{source.stem}-cyrillic.txt"
    letters = {ord(letter): ord(letter) + ord("\N{CYRILLIC SMALL LETTER A}") - ord("a") for letter in ascii_letters}
    if not path.exists():
        with _draft_of(path) as draft, source.open("rb") as latin, draft.open("wb") as out:
            while block := latin.read(1 << 20):
                out.write(block.decode("latin-1").translate(letters).encode())
    return path


def orders(extension: str, rows: int) -> Path:
    """Seeded rows of seven columns, as `csv` (about 90 bytes each, some with quotes) or `jsonl`."""
    path = DATA / f"orders-{rows}-{extension}.{extension}"
    if path.exists():
        return path
    chance = random.Random(1)
    cities = ["Paris", "São Paulo", "Washington, D.C.", "Kyoto", "Lagos", "Oslo", "Buenos Aires", "Pune"]
    notes = ["", "fragile", 'ring twice, ask for "the office"', "leave it at the door on the left", "call first"]
    columns = ORDER_COLUMNS.split(",")
    with _draft_of(path) as draft, draft.open("w", encoding="utf-8", newline="") as out:
        table = csv.writer(out, lineterminator="\n")
        if extension == "csv":
            table.writerow(columns)
        for number in range(rows):
            row = [number, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_700_000_000 + number)),
                   f"customer-{chance.randrange(10 ** 6)}", chance.choice(cities), chance.randrange(10 ** 5) / 100,
                   chance.random() < 0.3, chance.choice(notes)]
            if extension == "csv":
                table.writerow(row)
            else:
                out.write(json.dumps(dict(zip(columns, row)), separators=(",", ":"), ensure_ascii=False) + "\n")
    return path


def count_lines(path: Path) -> int:
    lines, last = 0, b"\n"
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            lines, last = lines + block.count(b"\n"), block[-1:]
    return lines + (last != b"\n")


def expect_count(found: int, expected: int) -> None:
    if found != expected:
        raise BenchError(f"{found} records arrived, not {expected}")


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
