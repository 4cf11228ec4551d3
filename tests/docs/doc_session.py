"""A reader's shell: an empty home directory, with Millrace on the path."""
import contextlib
import os
import signal
import subprocess
from pathlib import Path

from doc_blocks import Mismatch

SOURCE = Path(__file__).resolve().parents[2]
PATIENCE_SECONDS = 120


class Session:
    """The directory and the exported variables carry over from one command to the next."""

    def __init__(self, prefix: Path, scratch: Path) -> None:
        self.prefix = prefix
        self.scratch = scratch
        self.home = scratch / "home"
        self.home.mkdir()
        self.environment = {name: os.environ[name] for name in ("CXX", "TMPDIR") if name in os.environ}
        self.environment |= {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}", "HOME": str(self.home),
                             "LC_ALL": "C", "SOURCE": str(SOURCE), "SCRATCH": str(scratch)}
        (scratch / "variables").touch()
        (scratch / "directory").write_text(str(self.home))

    def directory(self) -> Path:
        return Path((self.scratch / "directory").read_text())

    def write(self, name: str, text: str) -> None:
        path = self.directory() / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def run(self, commands: str, fails: bool = False) -> str:
        """Returns standard output and standard error as a terminal would show them, with the home as /home/me."""
        script = (f'set -eo pipefail\nsource "$SCRATCH/variables"\n{commands}\n'
                  'export -p >"$SCRATCH/variables"\nprintf %s "$PWD" >"$SCRATCH/directory"')
        # A file, since a daemon could keep a pipe open.
        with open(self.scratch / "printed", "w+", errors="replace") as log:
            shell = subprocess.Popen(["bash", "-c", script], cwd=self.directory(), env=self.environment,
                                     stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
            try:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    shell.wait(PATIENCE_SECONDS)
            finally:
                if hangs := shell.poll() is None:
                    os.killpg(shell.pid, signal.SIGKILL)
                    shell.wait()
            log.seek(0)
            printed = log.read().replace(str(self.home), "/home/me")
        if hangs or (shell.returncode != 0) != fails:
            outcome = "did not end" if hangs else f"exited with {shell.returncode}"
            raise Mismatch(f"'{commands.strip()}' {outcome}:\n{printed}")
        return printed

    def compile(self, source: str, program: str = "") -> None:
        """Without a program's name it only checks the code."""
        (self.scratch / "code.cpp").write_text(source)
        installed = self.prefix / "include"
        headers = [installed] if installed.is_dir() else [SOURCE / "sdk/include", self.prefix / "sdk/include"]
        lib = self.prefix / "lib"
        linking = ["-o", program, *map(str, sorted(lib.glob("libmillrace*.so"))), f"-Wl,-rpath,{lib}"]
        result = subprocess.run([os.environ.get("CXX", "c++"), "-std=c++20", *(f"-I{path}" for path in headers),
                                 str(self.scratch / "code.cpp"),
                                 *(["-Wl,--as-needed", *linking] if program else ["-fsyntax-only"])],
                                cwd=self.directory(), capture_output=True, text=True)
        if result.returncode != 0:
            raise Mismatch(f"it does not compile:\n{result.stderr}")

    def close(self) -> None:
        if (self.home / ".millrace/master").exists():
            self.run("millrace down")
