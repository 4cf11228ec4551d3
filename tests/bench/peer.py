"""An outside word count, given on the command line."""

import argparse
import shlex
from dataclasses import dataclass
from pathlib import Path

import commands
from commands import Run


@dataclass(frozen=True)
class Peer:
    name: str
    command: list[str]

    @staticmethod
    def parse(text: str) -> "Peer":
        name, _, command = text.partition("=")
        if not name or "{input}" not in command or "{output}" not in command:
            raise argparse.ArgumentTypeError("expected NAME=COMMAND, with {input} and {output} in COMMAND")
        return Peer(name, shlex.split(command))

    def count(self, source: Path, output: Path) -> Run:
        return commands.run([word.replace("{input}", str(source)).replace("{output}", str(output))
                             for word in self.command])
