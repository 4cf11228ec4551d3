"""A host: network, mount, name and process namespaces of its own."""

import contextlib
import ctypes
import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

BIN = Path(os.environ.get("MILLRACE_BUILD", Path(__file__).resolve().parents[2] / "build")).resolve() / "bin"

# The namespaces have no names, and their first process ends with its standard input. So however the test ends, the
# kernel kills the host's processes and removes its devices and mounts.
_FIRST_PROCESS = """
read -r outer_pid _ </proc/self/stat; mount -t proc proc /proc
mount --bind "$1" /mnt; mount -t tmpfs tmpfs "${1%/*}"; mkdir "$1"; mount --no-mtab --move /mnt "$1"
mount --bind "$1/.hosts" /etc/hosts
if [ -e /etc/resolv.conf ]; then mount --bind /dev/null /etc/resolv.conf; fi
hostname "${1##*/}"; ip link set lo up
echo "$outer_pid"; exec env --ignore-signal=CHLD cat
"""
_LIBC = ctypes.CDLL(None, use_errno=True)


class Process(subprocess.Popen[bytes]):
    """A program on a host. Its `pid` is the one that the test sees, not the one that the host does."""

    log_file: Path

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")


class Host:
    """Make one with `Network.add`. Of the hosts' directories it sees only `home`, at the same path as the test."""

    def __init__(self, home: Path, number: int) -> None:
        self.name, self.home, self.number = home.name, home, number
        self.ipv4, self.ipv6 = f"192.0.2.{number}", f"2001:db8::{number}"
        self.processes: list[Process] = []
        # Nothing else is inherited: neither proxies nor credentials belong in here.
        self.environment = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        self.environment.update(PATH=f"{os.environ['PATH']}:/usr/sbin", HOME=str(home), TMPDIR=str(home),
                                MILLRACE_HOME=str(home))
        home.mkdir(parents=True)
        (home / ".hosts").touch()
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "--uts", "--pid", "--kill-child", "sh", "-ec", _FIRST_PROCESS, "sh", home],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self.environment, start_new_session=True)
        assert self._holder.stdout
        self.pid = int(self._holder.stdout.readline())

    def start(self, *command: str | Path, stdin: int = subprocess.DEVNULL, stdout: int | None = None,
              **environment: str) -> Process:
        """Starts a program, which ends with the host at the latest. What it prints goes to its `log`."""
        log_file = self.home / f"{Path(command[0]).name}-{len(self.processes)}.log"
        with log_file.open("ab") as log:
            process = self._spawn(command, environment, stdin, log.fileno() if stdout is None else stdout, log.fileno())
        process.log_file = log_file
        self.processes.append(process)
        return process

    def attempt(self, *command: str | Path, text: str = "", **environment: str) -> subprocess.CompletedProcess[str]:
        """Runs a program to its end, with `text` as its input."""
        with self._spawn(command, environment, subprocess.PIPE, subprocess.PIPE, subprocess.PIPE) as process:
            try:
                out, errors = process.communicate(text.encode(), timeout=180)
            finally:
                process.kill()
        return subprocess.CompletedProcess(command, process.returncode, out.decode(errors="replace"),
                                           errors.decode(errors="replace"))

    def run(self, *command: str | Path, text: str = "", **environment: str) -> str:
        """The output of a program that must succeed."""
        done = self.attempt(*command, text=text, **environment)
        if done.returncode != 0:
            raise AssertionError(f"on {self.name}, `{shlex.join(map(str, command))}` ended with status "
                                 f"{done.returncode}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return done.stdout

    def inside(self) -> contextlib.AbstractContextManager[None]:
        """Sockets that this thread makes meanwhile are the host's, and stay so. Names are not: use addresses."""
        return self._entered("net")

    def close(self) -> None:
        for process in self.processes:
            with process:
                process.kill()
        self._holder.communicate()

    def _spawn(self, command: tuple[str | Path, ...], environment: Mapping[str, str], stdin: int, stdout: int,
               stderr: int) -> Process:
        # `nsenter --pid` would fork, and stand between the test and the program's signals.
        with self._entered("pid"):
            return Process(["nsenter", f"--target={self.pid}", "--net", "--mount", "--uts", f"--wdns={self.home}",
                            *command], stdin=stdin, stdout=stdout, stderr=stderr,
                           env={**self.environment, **environment}, start_new_session=True)

    @contextlib.contextmanager
    def _entered(self, kind: str) -> Iterator[None]:
        with open(f"/proc/thread-self/ns/{kind}") as own, open(f"/proc/{self.pid}/ns/{kind}") as hosts:
            _set_namespace(hosts.fileno())
            try:
                yield
            finally:
                _set_namespace(own.fileno())


def _set_namespace(descriptor: int) -> None:
    if _LIBC.setns(descriptor, 0) != 0:
        raise OSError(ctypes.get_errno(), "cannot enter a namespace")
