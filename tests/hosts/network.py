"""Hosts on one switch, with no route out. The machine's own network is not touched."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Self

from host import BIN, Host, Process


def why_no_hosts() -> str | None:
    """What keeps this machine from making hosts, if anything does."""
    if os.geteuid() != 0:
        return "network namespaces need root"
    for tool in ("unshare", "nsenter", "ip", "nft"):
        if not shutil.which(tool, path=f"{os.environ['PATH']}:/usr/sbin"):
            return f"{tool} is not installed"
    trial = subprocess.run(["unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "true"],
                           capture_output=True, text=True)
    if trial.returncode != 0:
        return f"namespaces are not allowed here: {trial.stderr.strip()}"
    return None if os.path.exists("/dev/net/tun") else "there is no /dev/net/tun"


class Network:
    """Use it in a `with`. Hosts know each other's names, as IPv4 addresses or else as IPv6 ones."""

    def __init__(self, ipv6: bool = False) -> None:
        self._ipv6 = ipv6
        self._wires: dict[Host, Process] = {}
        self.hosts: list[Host] = []

    def __enter__(self) -> Self:
        self._directory = tempfile.TemporaryDirectory(prefix="millrace-hosts-")
        self._root = Path(self._directory.name)
        self._root.chmod(0o755)
        self.shared = self._root / "shared"
        self.shared.mkdir()
        self.switch = Host(self._root / "hosts" / "switch", 0)
        self.switch.run("ip", "link", "add", "bridge0", "up", "type", "bridge", "mcast_snooping", "0")
        return self

    def __exit__(self, *_: object) -> None:
        for host in (*self.hosts, self.switch):
            host.close()
        self._directory.cleanup()

    def add(self, name: str, wired: bool = False) -> Host:
        """A new host. A wired one can be given a delay; the others have a plain veth, which is much faster."""
        host = Host(self._root / "hosts" / name, len(self.hosts) + 1)
        self.hosts.append(host)
        port = f"port{host.number}"
        if wired:
            self._wires[host] = self.switch.start(BIN / "test_wire", port, "eth0", stdin=subprocess.PIPE,
                                                  stdout=subprocess.PIPE)
            self.shape(host)
        else:
            self.switch.run("ip", "link", "add", port, "type", "veth", "peer", "eth0")
        with self.switch.inside():  # Not `run`, since only the test can name another host's pid.
            subprocess.run(["ip", "-batch", "-"], env=self.switch.environment, check=True, text=True,
                           input=f"link set eth0 netns {host.pid}\nlink set {port} master bridge0 up\n")
        address = f"{host.ipv6}/64 nodad" if self._ipv6 else f"{host.ipv4}/24"
        host.run("ip", "-batch", "-", text=f"address add dev eth0 {address}\nlink set eth0 up\n")
        names = "".join(f"{self.address(each)} {each.name}\n" for each in self.hosts)
        for each in self.hosts:
            (each.home / ".hosts").write_text(f"127.0.0.1 localhost\n{names}")
        return host

    def address(self, host: Host) -> str:
        return host.ipv6 if self._ipv6 else host.ipv4

    def shape(self, host: Host, delay_ms: int = 0, megabits: int = 0) -> None:
        """Sets a wired host's delay and rate, each way. A rate of 0 is no limit."""
        wire = self._wires[host]
        assert wire.stdin and wire.stdout
        wire.stdin.write(f"{delay_ms} {megabits}\n".encode())
        wire.stdin.flush()
        if not wire.stdout.readline():
            raise AssertionError(f"the wire of {host.name} has ended: {wire.log()}")

    def logs(self) -> str:
        """The end of what each program printed, to explain a failure."""
        return "".join(f"--- {host.name}: {process.log_file.name}\n" + "".join(lines[-25:])
                       for host in self.hosts for process in host.processes
                       if (lines := process.log().splitlines(keepends=True)))
