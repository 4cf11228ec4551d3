"""Without the key, a host on the cluster's network can read nothing and change nothing."""

import contextlib
import functools
import shutil
import socket
import struct
from typing import ClassVar

import inputs
import packets
import peers
import zookeeper
from cluster import MASTER_PORT, Cluster
from host import BIN, Host
from jobs import Jobs
from proving import ROUNDS, SPAN, HostsTest, main, skip_if, wait_for


class AccessTest(HostsTest):
    cluster: ClassVar[Cluster]
    stranger: ClassVar[Host]

    @classmethod
    def set_up_hosts(cls) -> None:
        cls.cluster = Cluster.fullest(cls.network)
        cls.stranger = cls.network.add("stranger")
        cls.stranger.environment["MILLRACE_MASTER"] = cls.cluster.address_list()
        cls.stranger.run(BIN / "millrace", "key", "new")

    def test_a_capture_shows_no_tuple(self) -> None:
        skip_if(None if shutil.which("tcpdump") else "tcpdump is not installed")
        minio, control = self.cluster.minio, b"this was sent in clear text"
        first, second = self.cluster.slaves[:2]
        with packets.capture(self.network) as captured:
            jobs = Jobs(self.cluster)
            jobs.await_flow(SPAN)
            if minio:
                wait_for("words in the stored state", functools.partial(minio.holds, "checkpoints", inputs.MARK))
            jobs.finish()
            with second.inside():
                listener = self.enterContext(socket.create_server((second.ipv4, 0)))
            with packets.connect(first, *listener.getsockname()) as connection:
                connection.sendall(control)
            wait_for("the capture to show clear text", lambda: control in captured())
        traffic = captured()
        self.assertGreater(len(traffic), sum(map(len, inputs.words().lines)) // 2)
        key = (first.home / "cluster.key").read_text().split()[1]
        for secret in (inputs.MARK, key, *([minio.password] if minio else [])):
            self.assertEqual(traffic.count(secret.encode()), 0, secret)

    def test_another_key_can_neither_submit_nor_join(self) -> None:
        submit = [str(BIN / "hello_words"), "--remote", "--name", "intruder"]
        refused = self.stranger.attempt(*submit)
        self.assertEqual(refused.returncode, 1)
        self.assertIn("key is wrong", refused.stderr)
        self.assertNotIn("intruder", [topology["name"] for topology in self.cluster.view("list")])

        slave = self.stranger.start(BIN / "millrace-slave", "--host", self.stranger.name)
        wait_for("the slave to be refused", lambda: "key is wrong" in slave.log())
        self.assertEqual(len(self.cluster.joined()), len(self.cluster.slaves))
        slave.kill()

        key = shutil.copy(self.cluster.client.home / "cluster.key", self.stranger.home / "right.key")
        self.stranger.run(*submit, "--key-file", key)

    def test_strange_peers_and_garbage_harm_nothing(self) -> None:
        jobs, leader = Jobs(self.cluster), self.cluster.leader()
        ports = {host: packets.listeners(host) for host in self.cluster.daemons}
        term = self.cluster.term(leader)
        self.assertLessEqual({MASTER_PORT, MASTER_PORT + 1}, {port for _, port, _ in ports[leader]})

        right, wrong = (host.home / "cluster.key" for host in (leader, self.stranger))
        offers: list[peers.Credentials] = [{}, peers.credentials(wrong, wrong), peers.credentials(wrong, right),
                                           peers.credentials(right, right)]
        for slave in self.cluster.slaves:
            self.assertEqual(len(ports[slave]), len(jobs.each))
            for _, port, _ in ports[slave]:
                admitted = [peers.may_send_tuples(self.stranger, slave.ipv4, port, keys) for keys in offers]
                self.assertEqual(admitted, [False, False, False, True])

        for seed in range(ROUNDS):
            with contextlib.ExitStack() as left_open:
                for host, listeners in ports.items():
                    for address, port, _ in listeners:
                        place = (host, address) if address.startswith("127.") else (self.stranger, host.ipv4)
                        for noise in peers.garbage(seed):
                            connection = left_open.enter_context(packets.connect(*place, port))
                            with contextlib.suppress(ConnectionError):  # Hanging up is a fine answer.
                                connection.sendall(noise)
                jobs.await_checkpoints(SPAN)
        self.assertEqual({host: packets.listeners(host) for host in self.cluster.daemons}, ports)
        self.assertEqual(self.cluster.term(leader), term)
        with packets.connect(leader, "127.0.0.1", MASTER_PORT + 1) as connection:
            connection.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            self.assertIn(b"HTTP/1.1 401", connection.recv(4096))
        jobs.assert_undisturbed()
        jobs.finish()

    def test_zookeeper_keeps_out_a_client_without_the_key(self) -> None:
        skip_if(zookeeper.why_no_zookeeper())
        (server,) = self.cluster.zookeepers
        self.cluster.millrace("cache", "set", f"{inputs.MARK}-key", f"{inputs.MARK}-value")
        owner, anyone = (self.enterContext(contextlib.closing(zookeeper.Session(self.stranger, server, login)))
                         for login in (server.superuser, None))
        nodes = list(owner.walk(b"/millrace"))
        self.assertGreater(len(nodes), 3)
        any_version, empty = struct.pack(">i", -1), zookeeper.field(b"")
        open_to_all = struct.pack(">ii", 1, 31) + zookeeper.field(b"world") + zookeeper.field(b"anyone")
        for node in nodes:
            self.assertNotIn(inputs.MARK.encode(), node + owner.ask(zookeeper.GET_DATA, node)[1])
            answers = [anyone.ask(zookeeper.GET_DATA, node), anyone.ask(zookeeper.GET_CHILDREN, node),
                       anyone.ask(zookeeper.SET_DATA, node, empty + any_version),
                       anyone.ask(zookeeper.CREATE, node + b"/new", empty + open_to_all + bytes(4)),
                       anyone.ask(zookeeper.DELETE, node, any_version)]
            # Deleting is the parent's to allow, and the root is open to all; but a node with children cannot go.
            allowed = [zookeeper.NOT_AUTHORIZED] * 4 + [zookeeper.NOT_EMPTY if node == nodes[0]
                                                        else zookeeper.NOT_AUTHORIZED]
            self.assertEqual([error for error, _ in answers], allowed, node)


if __name__ == "__main__":
    main()
