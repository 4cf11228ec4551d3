"""Dropping, counting and capturing the packets that reach hosts."""

import contextlib
import itertools
import json
import re
import signal
import socket
import time
from collections.abc import Callable, Iterator, Mapping, Sequence

from host import Host
from network import Network
from proving import wait_for

# Gives how many packets a rule has met so far.
Counter = Callable[[], int]

_TABLES = itertools.count()


@contextlib.contextmanager
def rules(by_host: Mapping[Host, str]) -> Iterator[Counter]:
    """Applies nft rules to what each host receives. A drop there is silent, as on a real link."""
    table = f"inet test{next(_TABLES)}"

    def count() -> int:
        listings = (json.loads(host.run("nft", "--json", f"list counter {table} met")) for host in by_host)
        return sum(listing["nftables"][-1]["counter"]["packets"] for listing in listings)

    for host, rule in by_host.items():
        chain = f"type filter hook input priority 0; iifname lo accept; {rule};"
        host.run("nft", f"table {table} {{ counter met {{}}; chain input {{ {chain} }}; }}")
    try:
        yield count
    finally:
        for host in by_host:
            host.run("nft", f"delete table {table}")


def sent_by(hosts: Sequence[Host]) -> str:
    return f"ip saddr {{ {', '.join(host.ipv4 for host in hosts)} }}"


def cut(host: Host, others: Sequence[Host]) -> contextlib.AbstractContextManager[Counter]:
    drop = "counter name met drop"
    return rules({host: f"{sent_by(others)} {drop}", **{other: f"{sent_by([host])} {drop}" for other in others}})


def loss(hosts: Sequence[Host], percent: int) -> contextlib.AbstractContextManager[Counter]:
    return rules(dict.fromkeys(hosts, f"numgen random mod 100 < {percent} counter name met drop"))


def firewall(hosts: Sequence[Host], ports: str) -> contextlib.AbstractContextManager[Counter]:
    """Refuses TCP connections to any other ports, and counts them."""
    return rules(dict.fromkeys(hosts, f"tcp flags == syn tcp dport != {ports} counter name met reject with tcp reset"))


def connect(source: Host, address: str, port: int) -> socket.socket:
    with source.inside():
        return socket.create_connection((address, port), timeout=30)


def accepts(source: Host, address: str, port: int) -> bool:
    with contextlib.suppress(ConnectionRefusedError, ConnectionResetError), connect(source, address, port):
        return True
    return False


def round_trip_seconds(source: Host, target: Host) -> float:
    def refusal() -> float:
        start = time.perf_counter()
        assert not accepts(source, target.ipv4, 1)
        return time.perf_counter() - start

    return min(refusal() for _ in range(3))


def listeners(host: Host) -> list[tuple[str, int, int]]:
    """The address, port and pid of each listening TCP socket."""
    found = re.findall(r"^(?:\S+\s+){3}\[?(\S+?)\]?:(\d+)\s.*?pid=(\d+)", host.run("ss", "-Hltnp"), re.MULTILINE)
    return [(address, int(port), int(pid)) for address, port, pid in found]


@contextlib.contextmanager
def capture(network: Network) -> Iterator[Callable[[], bytes]]:
    """Records all that crosses the switch, and gives a way to read it."""
    file = network.switch.home / "capture.pcap"
    tcpdump = network.switch.start("tcpdump", "-i", "bridge0", "-n", "-U", "-B", "131072", "-Z", "root", "-w", file)
    wait_for("tcpdump to listen", lambda: "listening on" in tcpdump.log())
    yield file.read_bytes
    tcpdump.send_signal(signal.SIGINT)
    tcpdump.wait()
    assert "\n0 packets dropped by kernel" in tcpdump.log(), tcpdump.log()
