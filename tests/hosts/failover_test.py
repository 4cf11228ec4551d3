"""Topologies run on, and stay exact, through the loss of the leader or of ZooKeeper."""

import itertools
import json
import signal
import time
from typing import ClassVar

import packets
from cluster import MASTER_PORT, Cluster
from host import BIN, Host, Process
from jobs import Jobs
from proving import LONG, ROUNDS, SPAN, HostsTest, main, skip_if, wait_for
from zookeeper import why_no_zookeeper

SESSION_SECONDS = 4
ATTACHMENT_SECONDS = 30


def submit_printer(cluster: Cluster, name: str, options: dict[str, object]) -> Process:
    """The attached submitter of a topology that prints what a `line-input` with these options reads."""
    topology = cluster.network.shared / f"{name}.yaml"
    topology.write_text(json.dumps({
        "name": name,
        "units": {"lines": {"type": "line-input", "options": options}, "print": {"type": "print", "parallelism": 3}},
        "streams": [{"from": "lines", "to": "print", "grouping": "shuffle"}]}))
    return cluster.client.start(BIN / "millrace", "submit", topology)


def numbers_printed_by(submitter: Process) -> list[int]:
    lines = submitter.log().split("\n")[:-1]
    return sorted(int(json.loads(line)["line"]) for line in lines if line.startswith("{"))


class FailoverTest(HostsTest):
    cluster: ClassVar[Cluster]

    @classmethod
    def set_up_hosts(cls) -> None:
        skip_if(why_no_zookeeper())
        cls.cluster = Cluster.fullest(cls.network)

    def await_lead(self, master: Host, after_term: int) -> None:
        wait_for(f"{master.name} to lead", lambda: self.cluster.term(master) > after_term)

    def test_the_leader_killed(self) -> None:
        jobs = Jobs(self.cluster)
        for _ in range(ROUNDS):
            old, new = self.cluster.leader(), self.cluster.standby()
            term = self.cluster.term(old)
            self.assertFalse(packets.accepts(self.cluster.client, new.ipv4, MASTER_PORT))
            self.cluster.kill(old)
            self.await_lead(new, term)
            jobs.await_checkpoints(SPAN)
            self.cluster.start(old)
            self.cluster.await_whole()
            self.assertEqual({master["address"]: master["leads"] for master in self.cluster.view("masters")},
                             {f"{old.name}:{MASTER_PORT}": False, f"{new.name}:{MASTER_PORT}": True})
        jobs.assert_undisturbed()
        jobs.finish()

    def test_data_flows_while_no_master_leads(self) -> None:
        jobs = Jobs(self.cluster)
        for master in (self.cluster.standby(), self.cluster.leader()):
            self.cluster.kill(master)
        jobs.await_flow(SESSION_SECONDS + SPAN)
        self.assertFalse(any(map(self.cluster.term, self.cluster.masters)))
        for master in self.cluster.masters:
            self.cluster.start(master)
        self.cluster.await_whole()
        jobs.await_checkpoints(1)
        jobs.assert_undisturbed()
        jobs.finish()

    def test_the_leader_paused_and_resumed_changes_nothing(self) -> None:
        jobs = Jobs(self.cluster)
        for turn in range(ROUNDS):
            old, new = self.cluster.leader(), self.cluster.standby()
            term = self.cluster.term(old)
            self.cluster.millrace("cache", "set", "owner", "the old leader")
            self.cluster.daemons[old].send_signal(signal.SIGSTOP)
            self.await_lead(new, term)
            self.cluster.millrace("cache", "set", "owner", f"round {turn}")
            jobs.await_checkpoints(SPAN)

            # It wakes to slaves that seem long silent, and to orders that only it hears.
            orders = [self.cluster.client.start(BIN / "millrace", *order, "--master", old.name) for order in
                      (["cache", "set", "owner", "stale"], ["kill", jobs.each[0].name, "--force"])]
            wait_for("the orders to reach its port", lambda: len(old.run(
                "ss", "-Htn", "state", "established", "dst", self.cluster.client.ipv4).splitlines()) >= len(orders))
            self.cluster.daemons[old].send_signal(signal.SIGCONT)
            wait_for("it to step down", lambda: not self.cluster.term(old))
            jobs.await_checkpoints(1)
            for order in orders:
                order.kill()
                self.assertNotEqual(order.wait(), 0, order.log())

            # The next leader reads what ZooKeeper holds, which its predecessor's memory could have hidden.
            term = self.cluster.term(new)
            self.cluster.daemons[new].terminate()
            self.assertEqual(self.cluster.daemons[new].wait(), 0)
            self.await_lead(old, term)
            self.cluster.start(new)
            self.cluster.await_whole()
            self.assertEqual(self.cluster.millrace("cache", "get", "owner").strip(), f"round {turn}")
        jobs.assert_undisturbed()
        jobs.finish()

    def test_zookeeper_restarted(self) -> None:
        jobs, (server,) = Jobs(self.cluster), self.cluster.zookeepers
        # An outage that outlasts the session, and one that need not.
        for seconds in itertools.islice(itertools.cycle([SESSION_SECONDS + SPAN, 0]), ROUNDS):
            server.process.kill()
            server.process.wait()
            self.assertFalse(server.is_serving())
            jobs.await_flow(seconds)
            server.start()
            server.await_serving()
            jobs.await_checkpoints(2)
            self.cluster.await_whole()
        jobs.assert_undisturbed()
        jobs.finish()

    def test_an_attached_submitter_prints_each_line_once(self) -> None:
        source = self.network.shared / "numbers.txt"
        source.touch()
        submitter = submit_printer(self.cluster, "numbers", {"path": str(source), "follow": True})
        written: list[int] = []

        def write() -> bool:
            numbers = range(len(written), len(written) + 200)
            with source.open("a") as file:
                file.write("".join(f"{number}\n" for number in numbers))
            written.extend(numbers)
            return True

        def printed() -> list[int]:
            return numbers_printed_by(submitter)

        for _ in range(ROUNDS):
            so_far = len(written)
            wait_for("more output", lambda: write() and len(printed()) > so_far + 1000)
            old, new = self.cluster.leader(), self.cluster.standby()
            self.cluster.kill(old)
            wait_for("a new leader", lambda: write() and self.cluster.term(new))
            self.cluster.start(old)
        write()
        wait_for("the last line", lambda: printed()[-1] == written[-1])
        self.cluster.millrace("kill", "numbers")
        submitter.wait(timeout=90)
        self.assertTrue(printed() == written, f"{len(printed())} lines, {len(set(printed()))} distinct, of "
                                              f"{len(written)}")
        self.cluster.await_whole()

    if LONG:
        def test_a_submitter_away_over_a_failover_says_that_output_was_lost(self) -> None:
            rate, source = 100, self.network.shared / "away.txt"
            count = rate * 2 * ATTACHMENT_SECONDS
            source.write_text("".join(f"{number}\n" for number in range(count)))
            submitter = submit_printer(self.cluster, "away", {"path": str(source), "rate": rate})

            def checkpoint() -> int:
                status = self.cluster.view("status", "away")
                assert status["state"] == "running", status
                return int(status["checkpoint"]["id"]) if status["checkpoint"] else 0

            wait_for("output", lambda: numbers_printed_by(submitter))
            submitter.send_signal(signal.SIGSTOP)
            time.sleep(ATTACHMENT_SECONDS)
            # Checkpoints go on once the slaves have handed over what they kept for the submitter.
            held = checkpoint()
            wait_for("checkpoints to go on", lambda: checkpoint() >= held + 3)
            old, new = self.cluster.leader(), self.cluster.standby()
            self.cluster.kill(old)
            self.await_lead(new, 0)
            self.cluster.start(old)
            submitter.send_signal(signal.SIGCONT)

            self.assertEqual(submitter.wait(timeout=180), 1)
            self.assertRegex(submitter.log(), "older output was dropped .* or went with a former master")
            self.assertEqual(self.cluster.view("status", "away")["state"], "finished")
            printed = numbers_printed_by(submitter)
            self.assertLess(len(printed), count)
            self.assertEqual(printed[-1], count - 1)
            self.cluster.await_whole()


class EnsembleTest(HostsTest):
    def test_the_host_with_both_leaders_lost(self) -> None:
        skip_if(why_no_zookeeper())
        cluster = Cluster(self.network, ensemble=True)
        jobs = Jobs(cluster)
        for _ in range(ROUNDS):
            server = cluster.join_leaders()
            term, lost = cluster.term(server.host), (server.process, cluster.daemons[server.host])
            # Like a host that has lost power, and unlike killed processes, they close no connection.
            for process in lost:
                process.send_signal(signal.SIGSTOP)
            wait_for("another master to lead", lambda: cluster.term(cluster.leader()) > term)
            jobs.await_checkpoints(SPAN)
            for process in lost:
                process.send_signal(signal.SIGCONT)
            wait_for("it to step down", lambda: not cluster.term(server.host))
            wait_for("its server to follow", lambda: server.is_serving() and not server.leads())
            cluster.await_whole()
        jobs.assert_undisturbed()
        jobs.finish()


if __name__ == "__main__":
    main()
