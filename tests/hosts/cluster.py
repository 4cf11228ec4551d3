"""A cluster with each daemon on a host of its own."""

import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from host import BIN, Host, Process
from minio import BUCKET, PREFIX, Minio, why_no_minio
from network import Network
from proving import wait_for
from zookeeper import ZooKeeper, why_no_zookeeper

MASTER_PORT = 7410


class Cluster:
    """With `standby` it has ZooKeeper and two masters, which without `s3` share a directory. `client` submits.

    With `ensemble` it has three masters instead, and a ZooKeeper server on the host of each.
    """

    def __init__(self, network: Network, standby: bool = False, s3: bool = False, slaves: int = 3,
                 wired: bool = False, slave_flags: Sequence[str] = (), ensemble: bool = False) -> None:
        self.network, self._slave_flags = network, slave_flags
        masters = 3 if ensemble else 2 if standby else 1
        self.masters = [network.add(f"master-{number + 1}", wired) for number in range(masters)]
        self.slaves = [network.add(f"slave-{number + 1}", wired) for number in range(slaves)]
        self.client = network.add("client", wired)
        if ensemble:
            self.zookeepers = [ZooKeeper(host, self.masters) for host in self.masters]
        else:
            self.zookeepers = [ZooKeeper(network.add("zookeeper", wired))] if standby else []
        self.minio = Minio(network.add("storage", wired)) if s3 else None
        self.directory = network.shared / "storage"
        self.directory.mkdir()
        self.daemons: dict[Host, Process] = {}
        for host in (*self.slaves, self.client):
            host.environment["MILLRACE_MASTER"] = self.address_list()
        self.millrace("key", "new")
        self.hand_out_key()
        for server in self.zookeepers:
            server.await_serving()
        self.start_all()

    @staticmethod
    def fullest(network: Network, wired: bool = False, slave_flags: Sequence[str] = ()) -> "Cluster":
        """With those of the optional servers that are installed."""
        absent = why_no_zookeeper(), why_no_minio()
        for reason in filter(None, absent):
            print(f"Going on with a smaller cluster: {reason}", flush=True)
        return Cluster(network, not absent[0], not absent[1], wired=wired, slave_flags=slave_flags)

    def address_list(self) -> str:
        return ",".join(f"{host.name}:{MASTER_PORT}" for host in self.masters)

    def hand_out_key(self) -> None:
        for host in (*self.masters, *self.slaves):
            shutil.copy(self.client.home / "cluster.key", host.home)

    def start_all(self) -> None:
        for host in (*self.masters, *self.slaves):
            self.start(host)
        self.await_whole()

    def start(self, host: Host) -> None:
        if host in self.slaves:
            self.daemons[host] = host.start(BIN / "millrace-slave", "--host", host.name, *self._slave_flags)
        else:
            self.daemons[host] = self.start_master(host, *self._storage_flags(host))

    def start_master(self, host: Host, *flags: str | Path) -> Process:
        servers = ",".join(server.address for server in self.zookeepers)
        election = ["--zookeeper", servers] if servers else []
        if self.minio:
            host.environment.update(AWS_ACCESS_KEY_ID=self.minio.user, AWS_SECRET_ACCESS_KEY=self.minio.password)
        return host.start(BIN / "millrace-master", "--listen", f"{host.name}:{MASTER_PORT}", *election, *flags)

    def kill(self, host: Host) -> None:
        assert self.daemons[host].poll() is None, f"the daemon on {host.name} had already ended"
        self.daemons[host].kill()
        self.daemons[host].wait()

    def millrace(self, *arguments: str | Path) -> str:
        return self.client.run(BIN / "millrace", *arguments)

    def view(self, *arguments: str) -> Any:
        """What a command gives as JSON, or None while no master answers."""
        done = self.client.attempt(BIN / "millrace", *arguments, "--json")
        return json.loads(done.stdout) if done.returncode == 0 else None

    def joined(self) -> dict[str, str]:
        """The slaves' hosts, by id."""
        return {slave["id"]: slave["host"] for slave in self.view("slaves") or []}

    def term(self, master: Host) -> int:
        """The term in which, by its own log, it leads; or 0."""
        news = re.findall(r"leading in term (\d+)|no longer leads", self.daemons[master].log())
        return int(news[-1] or 0) if news and self.daemons[master].poll() is None else 0

    def leader(self) -> Host:
        if not self.zookeepers:
            return self.masters[0]
        wait_for("a leader", lambda: any(map(self.term, self.masters)))
        return max(self.masters, key=self.term)

    def standby(self) -> Host:
        leader = self.leader()
        return next(host for host in self.masters if host != leader)

    def join_leaders(self) -> ZooKeeper:
        """Passes the lead on until it is on the host of the ensemble's leader, and gives that server."""
        server = wait_for("ZooKeeper's leader", lambda: [each for each in self.zookeepers if each.leads()])[0]
        for _ in self.masters:
            if (leader := self.leader()) != server.host:
                self.daemons[leader].terminate()
                assert self.daemons[leader].wait(timeout=90) == 0
                self.start(leader)
                self.await_whole()
        assert self.leader() == server.host and server.leads(), "the two leaders are not on one host"
        return server

    def await_whole(self) -> None:
        def is_whole() -> bool:
            for host, daemon in self.daemons.items():
                assert daemon.poll() is None, f"the daemon on {host.name} has ended"
            if self.zookeepers and not all(re.search("standing by|leading", self.daemons[host].log())
                                           for host in self.masters):
                return False
            return sorted(self.joined().values()) == sorted(host.name for host in self.slaves)

        wait_for("all daemons to take their places", is_whole)

    def _storage_flags(self, host: Host) -> list[str | Path]:
        if self.minio:
            return ["--storage", f"s3://{BUCKET}/{PREFIX}", "--s3-endpoint", self.minio.url,
                    "--s3-ca-file", shutil.copy(self.minio.certificate, host.home)]
        return ["--storage", self.directory] if self.zookeepers else []
