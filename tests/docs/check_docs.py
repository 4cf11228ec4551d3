#!/usr/bin/env python3
"""Compiles and runs the code that the manual shows."""
import argparse
import sys
import tempfile
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Iterator

from doc_blocks import Mismatch, read_blocks
from doc_page import FRAGMENT_HEADERS, Page
from doc_session import SOURCE, Session


@contextmanager
def new_session(prefix: Path) -> Iterator[Session]:
    with tempfile.TemporaryDirectory(prefix="docs-") as scratch:
        with closing(Session(prefix, Path(scratch).resolve())) as session:
            yield session


def check_page(path: Path, page: Page, done: Counter[str]) -> Iterator[str]:
    for block in read_blocks(path):
        try:
            done[page.check(block)] += 1
        except (Mismatch, ValueError, SyntaxError) as error:
            yield f"{block.place()}: {error}"
    for block in page.unused.values():
        yield f"{block.place()}: no command that is run uses this block"


def check(prefix: Path, paths: list[Path], done: Counter[str]) -> Iterator[str]:
    """Yields each problem."""
    fragments: list[str] = []
    for path in paths:
        try:
            with new_session(prefix) as session:
                page = Page(session)
                yield from check_page(path, page, done)
                fragments += page.fragments
        except Mismatch as error:
            yield str(error)
    if not fragments:
        return
    # Together, since the headers take most of the time.
    code = "".join(f"namespace fragment{number} {{\n{text}\n}}\n" for number, text in enumerate(fragments))
    with new_session(prefix) as session:
        try:
            session.compile(FRAGMENT_HEADERS + code)
        except Mismatch as error:
            yield f"a fragment: {error}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="a build directory, or an installed copy")
    parser.add_argument("pages", type=Path, nargs="*", help="by default README.md and all of docs/",
                        default=[SOURCE / "README.md", *sorted((SOURCE / "docs").rglob("*.md"))])
    arguments = parser.parse_args()
    done: Counter[str] = Counter()
    problems = 0
    for problem in check(arguments.prefix.resolve(), arguments.pages, done):
        print(problem, flush=True)
        problems += 1
    print(f"Blocks: {', '.join(f'{count} {what}' for what, count in done.most_common())}. Problems: {problems}")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
