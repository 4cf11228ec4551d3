"""A real ZooKeeper on a host, and just enough of a client to look into it."""

import base64
import contextlib
import hashlib
import re
import secrets
import shutil
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

import packets
from host import Host
from proving import wait_for

JAR = Path("/usr/share/java/zookeeper.jar")
PORT = 2181
MANUAL_PAGE = Path(__file__).resolve().parents[2] / "docs" / "deploying.md"

CREATE, DELETE, GET_DATA, SET_DATA, GET_CHILDREN, AUTHENTICATE = 1, 2, 4, 5, 8, 100
NOT_AUTHORIZED, NOT_EMPTY = -102, -111


def why_no_zookeeper() -> str | None:
    return None if JAR.exists() and shutil.which("java") else "Debian's zookeeper is not installed"


def field(data: bytes) -> bytes:
    return struct.pack(">i", len(data)) + data


def _ensemble_settings(hosts: Sequence[Host]) -> list[str]:
    timing = re.findall(r"^(?:tickTime|initLimit|syncLimit)=\d+$", MANUAL_PAGE.read_text(), re.MULTILINE)
    assert len(timing) == 3, f"{MANUAL_PAGE} sets {timing}"
    return [*timing, *(f"server.{host.number}={host.name}:2888:3888" for host in hosts)]


class ZooKeeper:
    """Alone, or one of the servers on the hosts of an `ensemble`, which has the timing that the manual gives."""

    def __init__(self, host: Host, ensemble: Sequence[Host] = ()) -> None:
        self.host, self.address = host, f"{host.name}:{PORT}"
        self.superuser = b"super:" + secrets.token_hex().encode()
        self._main_class = "quorum.QuorumPeerMain" if ensemble else "ZooKeeperServerMain"
        data = host.home / "data"
        data.mkdir(exist_ok=True)
        (data / "myid").write_text(f"{host.number}\n")
        settings = [f"dataDir={data}", f"clientPort={PORT}", "admin.enableServer=false",
                    *(_ensemble_settings(ensemble) if ensemble else ["tickTime=2000"])]
        (host.home / "zoo.cfg").write_text("\n".join(settings) + "\n")
        self.start()

    def start(self) -> None:
        digest = base64.b64encode(hashlib.sha1(self.superuser).digest()).decode()
        self.process = self.host.start(
            "java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", JAR,
            f"-Dzookeeper.DigestAuthenticationProvider.superDigest=super:{digest}",
            f"org.apache.zookeeper.server.{self._main_class}", "zoo.cfg")

    def await_serving(self) -> None:
        wait_for("ZooKeeper to serve", self.is_serving)

    def is_serving(self) -> bool:
        return b"Zookeeper version" in self._summary()

    def leads(self) -> bool:
        return b"Mode: leader" in self._summary()

    def _summary(self) -> bytes:
        with contextlib.suppress(OSError), packets.connect(self.host, "127.0.0.1", PORT) as connection:
            connection.settimeout(1)
            connection.sendall(b"srvr")
            return b"".join(iter(lambda: connection.recv(4096), b""))
        return b""


class Session:
    """Use it with `contextlib.closing`."""

    def __init__(self, source: Host, server: ZooKeeper, login: bytes | None = None) -> None:
        with packets.connect(source, server.host.ipv4, PORT) as connection:
            self._stream = connection.makefile("rwb")
        self._exchange(struct.pack(">iqiq", 0, 0, 30_000, 0) + field(bytes(16)))
        if login:
            self._exchange(struct.pack(">iii", -4, AUTHENTICATE, 0) + field(b"digest") + field(login))

    def close(self) -> None:
        self._stream.close()

    def ask(self, operation: int, path: bytes, rest: bytes = b"\0") -> tuple[int, bytes]:
        """The error code and the answer."""
        reply = self._exchange(struct.pack(">ii", 1, operation) + field(path) + rest)
        return struct.unpack_from(">i", reply, 12)[0], reply[16:]

    def walk(self, path: bytes) -> Iterator[bytes]:
        """The node and all below it."""
        error, answer = self.ask(GET_CHILDREN, path)
        assert error == 0, f"cannot list {path!r}: error {error}"
        yield path
        names = answer[4:]
        while names:
            end = 4 + int.from_bytes(names[:4])
            yield from self.walk(path + b"/" + names[4:end])
            names = names[end:]

    def _exchange(self, request: bytes) -> bytes:
        self._stream.write(field(request))
        self._stream.flush()
        return self._stream.read(int.from_bytes(self._stream.read(4)))
