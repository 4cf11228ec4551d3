#!/usr/bin/env python3
"""Shows that check_docs.py fails for each kind of broken block. Takes the build directory."""
import subprocess
import sys
import tempfile
from pathlib import Path

# What follows the opening fence, and a part of the complaint.
BROKEN = [
    ("\ntext", "no check for ''"),
    ("rust\nfn main() {}", "no check for 'rust'"),
    ("cpp skip\nint x;", "no check for 'cpp skip'"),
    ("text output\nof nothing", "no check for 'text output'"),
    ("cpp statements\nbuilder.setSpout();", "setSpout"),
    ("cpp\n#include <vector>\nstd::vectr<int> numbers;", "vectr"),
    ("cpp\nint absent();\nint main() { return absent(); }", "does not compile"),
    ("cpp\nint main() { return 3; }", "exited with 3"),
    ("cpp\nint main() {}\n```\n```text output\nsomething", "the page shows"),
    ("cpp file=unbuilt.cpp\nint x;", "no command that is run uses"),
    ("yaml\nunits: {a: {type: prnt}}", "prnt"),
    ("yaml graph\nunits: {a: {type: selct}}", "selct"),
    ("yaml file=unused.yaml\nunits: {}", "no command that is run uses"),
    ("console\n$ echo one\ntwo", "but it printed:\none"),
    ("console\n$ echo one; echo two\no...", "but it printed:\none\ntwo"),
    ("console fails\n$ true", "exited with 0"),
    ("sh run\nfalse | cat\ntrue", "exited with 1"),
    ("sh\nif true", "syntax error"),
    ("sh\nmillrace up --slave 2", "no flag --slave"),
    ("sh\nmillrace start", "no command 'start'"),
    ("cmake\nproject(", "Parse error"),
    ("json\n{", "Expecting"),
    ("python file=bolt.py\ndef", "invalid syntax"),
    ("sh\n```\n~~~sh", "not closed"),
]


def main() -> int:
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch) / "page.md"
        for block, complaint in BROKEN:
            page.write_text(f"```{block}\n```\n")
            checker = Path(__file__).with_name("check_docs.py")
            result = subprocess.run([sys.executable, "-B", checker, sys.argv[1], page], capture_output=True, text=True)
            if result.returncode != 1 or complaint not in result.stdout or f"{page}:" not in result.stdout:
                print(f"Expected {complaint!r} for:\n{page.read_text()}and got:\n{result.stdout}{result.stderr}")
                failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
