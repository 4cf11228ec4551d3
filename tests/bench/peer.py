"""An outside program that does a benchmark's work, given on the command line."""

import argparse
import shlex
from dataclasses import dataclass

import commands
from commands import Run

# What the command of each workload must mention.
PLACEHOLDERS = {"wordcount": ("input", "output"), "pipeline": ("count",), "windows": ("count",)}


@dataclass(frozen=True)
class Peer:
    workload: str
    name: str
    command: list[str]

    @staticmethod
    def parse(text: str) -> "Peer":
        label, _, command = text.partition("=")
        workload, _, name = label.rpartition(":")
        workload = workload or "wordcount"
        if workload not in PLACEHOLDERS or not name:
            raise argparse.ArgumentTypeError(f"expected WORKLOAD:NAME=COMMAND, for one of {', '.join(PLACEHOLDERS)}")
        for placeholder in PLACEHOLDERS[workload]:
            if f"{{{placeholder}}}" not in command:
                raise argparse.ArgumentTypeError(f"a command for {workload} needs {{{placeholder}}}")
        return Peer(workload, f"{name} (peer)", shlex.split(command))

    def run(self, *values: object) -> Run:
        """The values are for the workload's placeholders, in order."""
        words = self.command
        for placeholder, value in zip(PLACEHOLDERS[self.workload], values, strict=True):
            words = [word.replace(f"{{{placeholder}}}", str(value)) for word in words]
        return commands.run(words)
