"""Results stay exact over slow, lossy and cut links."""

from typing import ClassVar

import packets
from cluster import Cluster
from jobs import Jobs
from proving import ROUNDS, SPAN, HostsTest, main, wait_for


class LinksTest(HostsTest):
    cluster: ClassVar[Cluster]

    @classmethod
    def set_up_hosts(cls) -> None:
        cls.cluster = Cluster.fullest(cls.network, wired=True)

    def test_50_ms_of_delay(self) -> None:
        jobs = Jobs(self.cluster)
        for host in self.network.hosts:
            self.network.shape(host, delay_ms=25)  # A packet crosses two wires.
            self.addCleanup(self.network.shape, host)
        self.assertGreaterEqual(packets.round_trip_seconds(*self.cluster.slaves[:2]), 0.1)
        jobs.await_checkpoints(SPAN)
        jobs.assert_undisturbed()
        jobs.finish()

    def test_5_percent_loss(self) -> None:
        jobs = Jobs(self.cluster)
        with packets.loss(self.network.hosts, 5) as dropped:
            jobs.await_checkpoints(SPAN)
            jobs.finish()
            self.assertGreater(dropped(), 100)
        self.cluster.await_whole()

    def test_a_slave_cut_off_and_healed(self) -> None:
        jobs = Jobs(self.cluster)
        for turn in range(ROUNDS):
            victim = self.cluster.slaves[turn % len(self.cluster.slaves)]
            restarts = jobs.restarts()
            # Its workers can still write to the output directory.
            with packets.cut(victim, [host for host in self.network.hosts if host != victim]):
                jobs.await_restart(restarts)
                jobs.await_checkpoints(SPAN)
                self.assertNotIn(victim.name, self.cluster.joined().values())
            self.cluster.await_whole()
            wait_for("its old workers to end", lambda: not packets.listeners(victim))
            for job in jobs.each if turn < ROUNDS - 1 else []:
                self.cluster.millrace("rebalance", job.name, "--slaves", str(len(self.cluster.slaves)))
        jobs.finish()

    # Last, since the master goes on avoiding the pair for a while.
    def test_two_slaves_cut_from_each_other(self) -> None:
        jobs = Jobs(self.cluster)
        first, second = self.cluster.slaves[:2]
        with packets.cut(first, [second]):
            jobs.await_restart([0, 0])
            jobs.await_checkpoints(SPAN)
            self.assertEqual(len(self.cluster.joined()), len(self.cluster.slaves))
            for job in jobs.each:
                self.assertFalse({first.name, second.name} <= job.hosts(), job.status())
        jobs.finish()


if __name__ == "__main__":
    main()
