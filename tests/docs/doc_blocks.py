"""The fenced blocks of a Markdown page, and the output that they show."""
import re
from dataclasses import dataclass
from pathlib import Path


class Mismatch(Exception):
    """The manual shows something that does not work, or that cannot be checked."""


@dataclass
class Block:
    page: Path
    line: int
    language: str
    # The words after the language, such as `run` and `file=NAME`.
    marks: dict[str, str]
    text: str = ""

    def place(self) -> str:
        return f"{self.page}:{self.line}"

    def as_cpp(self) -> str:
        """So that the compiler's errors name the page."""
        return f'#line {self.line + 1} "{self.page}"\n{self.text}'


def read_blocks(page: Path) -> list[Block]:
    """Includes those within HTML comments, which hold what a check needs and a reader does not."""
    blocks: list[Block] = []
    fence = indent = ""
    for number, line in enumerate(page.read_text().splitlines(), 1):
        if fence and line.strip() == fence:
            fence = ""
        elif fence:
            blocks[-1].text += line.removeprefix(indent) + "\n"
        elif opening := re.fullmatch(r"([\s>]*)(`{3,}|~{3,})([^`]*)", line):
            indent, fence, info = opening.groups()
            language, *words = info.split() or [""]
            blocks.append(Block(page, number, language, dict(word.partition("=")[::2] for word in words)))
    if fence:
        raise Mismatch(f"{blocks[-1].place()}: the block is not closed")
    return blocks


def read_transcript(text: str) -> list[tuple[str, str]]:
    """Each command that follows `$ `, with its output."""
    before, *entries = re.split(r"^\$ ", text, flags=re.MULTILINE)
    if before or not entries:
        raise Mismatch("a console block starts with '$ '")
    parts = [re.split(r"(?<!\\)\n", entry, maxsplit=1) for entry in entries]
    return [(command, output) for command, output in parts]


def compare(shown: str, printed: str) -> None:
    """In what is shown, `...` stands for any text within a line, or alone on its line for any lines."""
    pattern = "".join(r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
                      for line in shown.splitlines())
    if not re.fullmatch(pattern, printed):
        raise Mismatch(f"the page shows:\n{shown}but it printed:\n{printed}")
