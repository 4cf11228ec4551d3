"""A cluster on IPv6 and host names, behind firewalls, and its key replaced."""

import shutil
import socket
from typing import ClassVar

import packets
from cluster import MASTER_PORT, Cluster
from host import BIN
from jobs import Jobs
from proving import SPAN, HostsTest, main

FIRST_PORT, LAST_PORT = 7420, 7423


class OperatingTest(HostsTest):
    ipv6 = True
    cluster: ClassVar[Cluster]

    @classmethod
    def set_up_hosts(cls) -> None:
        cls.cluster = Cluster.fullest(cls.network, slave_flags=["--ports", f"{FIRST_PORT}-{LAST_PORT}"])

    def test_a_firewall_needs_only_the_stated_ports(self) -> None:
        slave = self.cluster.slaves[0]
        self.assertNotIn("inet ", slave.run("ip", "address", "show", "eth0"))
        with (packets.firewall(self.cluster.slaves, f"{FIRST_PORT}-{LAST_PORT}") as at_slaves,
              packets.firewall(self.cluster.masters, str(MASTER_PORT)) as at_masters):
            jobs = Jobs(self.cluster)
            jobs.await_checkpoints(SPAN)
            jobs.assert_undisturbed()
            jobs.finish()
            self.assertEqual((at_slaves(), at_masters()), (0, 0))

            with slave.inside():
                self.enterContext(socket.create_server((slave.ipv6, LAST_PORT + 1), family=socket.AF_INET6))
            self.assertFalse(packets.accepts(self.cluster.client, slave.ipv6, LAST_PORT + 1))

    def test_a_master_is_found_by_its_ipv6_address(self) -> None:
        self.cluster.millrace("list", "--master", f"[{self.cluster.leader().ipv6}]:{MASTER_PORT}")

    def test_replacing_the_key_keeps_the_state_and_shuts_out_the_old_one(self) -> None:
        jobs, client = Jobs(self.cluster), self.cluster.client
        self.cluster.millrace("cache", "set", "kept", "from before")
        old_key = shutil.copy(client.home / "cluster.key", client.home / "old.key")
        self.cluster.millrace("key", "replace")
        self.cluster.hand_out_key()
        for master in self.cluster.masters:
            self.cluster.daemons[master].terminate()
            self.assertEqual(self.cluster.daemons[master].wait(timeout=90), 0)
        for slave in self.cluster.slaves:
            self.cluster.kill(slave)
        self.cluster.start_all()

        refused = client.attempt(BIN / "millrace", "list", "--key-file", old_key)
        self.assertEqual(refused.returncode, 1)
        self.assertIn("key is wrong", refused.stderr)
        self.assertEqual(self.cluster.millrace("cache", "get", "kept").strip(), "from before")
        jobs.await_restart([0, 0])
        jobs.finish()


if __name__ == "__main__":
    main()
