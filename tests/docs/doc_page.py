"""What is done with each kind of block. docs/development.md has the table."""
import ast
import json
import re
import shlex

from doc_blocks import Block, Mismatch, compare, read_transcript
from doc_session import Session

FRAGMENT_HEADERS = """
#include <millrace/millrace.h>
#include <millrace/plugin.h>
#include <millrace/rpc.h>
#include <millrace/shell.h>
#include <filesystem>
#include <iostream>
#include <utility>
using namespace millrace;
using namespace std::chrono_literals;
"""
STATEMENTS = """struct Unit : IOutput {
auto run(TopologyBuilder& builder, const Tuple& tuple, int argc, char** argv) { CommandLine flags(""); {
%s}}};"""


class Page:
    """Goes through a page's blocks from top to bottom, as a reader would."""

    def __init__(self, session: Session) -> None:
        self.session = session
        # Code without headers of its own, which is compiled later, all at once.
        self.fragments: list[str] = []
        # By the pattern of a command that would use them.
        self.unused: dict[str, Block] = {}
        self.printed: str | None = None

    def check(self, block: Block) -> str:
        """Returns what it did."""
        text, has_main = block.text, re.search(r"\bmain\(", block.text) is not None
        printed, self.printed = self.printed, None
        match block.language, *block.marks:
            case ("cpp",) | ("cpp", "graph") if has_main:
                self.session.compile(block.as_cpp(), "example")
                return self.start("./example", block)
            case ("cpp", "program"):
                self.session.compile(block.as_cpp(), block.marks["program"])
                self.unused[rf"\./{re.escape(block.marks['program'])}\b"] = block
                return "run"
            case ("cpp",) if "#include" in text:
                self.session.compile(block.as_cpp())
                return "compiled"
            case ("cpp",) | ("cpp", "statements") | ("cpp", "members"):
                frames = {"statements": STATEMENTS, "members": "struct Unit : IOutput {\n%s};"}
                self.fragments.append(frames.get("".join(block.marks), "%s") % block.as_cpp())
                return "compiled"
            case ("yaml",) | ("yaml", "graph"):
                self.session.write("example.yaml", text)
                return self.start("example.yaml", block)
            case ("cpp" | "cmake" | "yaml" | "python" | "csv" | "text", "file"):
                return self.save(block)
            case ("console",) | ("console", "fails"):
                for command, shown in read_transcript(text):
                    compare(shown, self.run(command, "fails" in block.marks))
                return "run"
            case ("sh", "run"):
                self.run(text)
                return "run"
            case ("text", "output") if printed is not None:
                lines = [line for line in printed.splitlines(True) if not line.startswith("millrace: ")]
                compare("".join(sorted(text.splitlines(True))), "".join(sorted(lines)))
                return "compared"
            case ("sh",):
                self.check_commands(text)
            case ("cmake",):
                self.session.write("parsed.cmake", f"function(never_called)\n{text}endfunction()\n")
                self.session.run("cmake -P parsed.cmake")
            case ("json",):
                json.loads(text)
            case ("text", "diagram"):
                return "not code"
            case _:
                raise Mismatch(f"there is no check for '{' '.join([block.language, *block.marks])}' here; "
                               "docs/development.md lists the kinds of block")
        return "parsed"

    def start(self, file: str, block: Block) -> str:
        if "graph" in block.marks:
            self.session.run(f"millrace graph {file}")
            return "checked by millrace graph"
        self.printed = self.session.run(file if block.language == "cpp" else f"millrace run {file}")
        return "run"

    def save(self, block: Block) -> str:
        name = block.marks["file"]
        self.session.write(name, block.text)
        if block.language == "python":
            ast.parse(block.text)
        elif block.language == "yaml":
            self.unused[rf"millrace (run|submit|graph) .*{re.escape(name)}"] = block
        elif block.language in ("cpp", "cmake"):
            self.unused[f"cmake --build|{re.escape(name)}"] = block
        return "saved for the page's commands"

    def run(self, commands: str, fails: bool = False) -> str:
        self.unused = {use: block for use, block in self.unused.items() if not re.search(use, commands)}
        return self.session.run(commands, fails)

    def check_commands(self, text: str) -> None:
        """For commands that cannot be run here: their syntax, and that our programs have the flags that they name."""
        self.session.run(f"bash -n -c {shlex.quote(text)}")
        for line in text.replace("\\\n", " ").splitlines():
            words = shlex.split(line, comments=True)
            if not words or not (self.session.prefix / "bin" / words[0]).is_file():
                continue
            command = words[:1] if words[0] != "millrace" else words[:3] if words[1] == "cache" else words[:2]
            usage = self.session.run(shlex.join([*command, "--help"]))
            # What follows a topology's file may be its own flags.
            for flag in [] if "own flags go after" in usage else words:
                if flag.startswith("--") and not re.search(rf"{re.escape(flag.split('=')[0])}(?![\w-])", usage):
                    raise Mismatch(f"'{' '.join(command)}' has no flag {flag}")
