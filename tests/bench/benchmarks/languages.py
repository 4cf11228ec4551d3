"""A Python bolt in a topology, beside the same script fed from a file."""

import itertools
import json
import shlex
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import commands
import data
import report
from commands import Run
from counts import expected_of
from layout import HARNESS, program, temporary_directory
from measure import Contender, interleave
from options import Options

LINES = 200_000
CLIENT = shlex.join([sys.executable, str(HARNESS.parent / "topologies" / "client.py")])
HABITS = {"": "asks for no task ids, as pystorm", "asks": "waits for task ids after each emit, as storm.py"}


def run(options: Options) -> None:
    report.heading("languages", f"one Python bolt splits {LINES:,} lines of dict-gcide")
    with temporary_directory() as directory:
        text = directory / "text"
        with data.text().open("rb") as source:
            text.write_bytes(b"".join(itertools.islice(source, LINES)))
        with expected_of(text) as expected:
            contenders: dict[str, Contender] = {}
            for habit in HABITS:
                script = directory / f"messages-{habit}"
                with script.open("w") as out:
                    out.writelines(json.dumps(message) + "\nend\n" for message in _messages(text, habit, directory))
                contenders[f"{habit} topology"] = expected.checked(partial(_count, habit), text)
                contenders[f"{habit} file"] = partial(_feed, habit, script)
            results = interleave(contenders, options.runs)
            words = expected.total_words()
    rows = []
    for habit, description in HABITS.items():
        topology, file = (results[f"{habit} {way}"].seconds.median for way in ("topology", "file"))
        rows.append([description, f"{words / topology:,.0f}", f"{words / file:,.0f}", f"{file / topology:.2f}"])
    report.table(["the bolt", "words/s in a topology", "from a file to /dev/null", "ratio"], rows)


def _messages(text: Path, habit: str, directory: Path) -> Iterator[Any]:
    yield {"pidDir": str(directory)}
    with text.open("rb") as lines:
        for number, line in enumerate(lines):
            value = line.rstrip(b"\n").decode(errors="surrogateescape")
            yield {"id": str(number), "comp": "lines", "stream": "default", "task": 1, "tuple": [value]}
            yield from [[3]] * (len(line.split()) if habit else 0)


def _count(habit: str, source: Path, output: Path) -> Run:
    return commands.run([program("multilang_wordcount"), "--input", source, "--output", output, "--parallelism", "1",
                         "--command", f"{CLIENT} {habit}"])


def _feed(habit: str, script: Path) -> Run:
    """The client exits with 2 at the end of its input."""
    return commands.run(["sh", "-c", f"{CLIENT} {habit} <{shlex.quote(str(script))} >/dev/null; test $? = 2"])
