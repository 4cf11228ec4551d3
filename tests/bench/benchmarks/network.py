"""Between hosts: how long a failover takes, what encrypted TCP costs, and whether a long link is kept full."""

import signal
import socket
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import commands
import data
import report
from commands import Run
from counts import expected_of
from errors import BenchError
from layout import HARNESS, program
from measure import Spread, interleave
from millrace_cluster import count_flags, running_millrace
from options import PARALLELISM, Options

sys.path.append(str(HARNESS.parent / "hosts"))

import inputs  # noqa: E402
import packets  # noqa: E402
from cluster import Cluster  # noqa: E402
from host import Host  # noqa: E402
from jobs import Job  # noqa: E402
from network import Network, why_no_hosts  # noqa: E402
from zookeeper import ZooKeeper, why_no_zookeeper  # noqa: E402

BLOWS = {"leader killed": signal.SIGKILL, "leader paused": signal.SIGSTOP}
BOTH_LEADERS = "leader paused with the leader of three ZooKeeper servers"

SAME_HOST, TWO_HOSTS = "two slaves on one host", "two hosts, over encrypted TCP"

DELAY_MS, MEGABITS = 50, 200
# Each fills the link for about ten seconds. Half of the tuples cross it.
STREAM_BYTES, TUPLES = 250_000_000, 50_000_000


def run(options: Options) -> None:
    report.heading("network", "hosts as network namespaces of this machine")
    if reason := why_no_hosts():
        return report.not_measured("network", reason)
    try:
        _failover(options)
        _word_count(options)
        _long_link(options)
    except AssertionError as error:
        raise BenchError(str(error)) from error


def _failover(options: Options) -> None:
    if reason := why_no_zookeeper():
        return report.not_measured("failover", reason)
    with Network() as network:
        cluster = Cluster(network, standby=True, slaves=PARALLELISM)
        times = {name: [_fail_over(cluster, blow) for _ in range(options.runs)] for name, blow in BLOWS.items()}
    with Network() as network:
        cluster = Cluster(network, ensemble=True, slaves=PARALLELISM)
        times[BOTH_LEADERS] = [_fail_over(cluster, signal.SIGSTOP, cluster.join_leaders()) for _ in range(options.runs)]

    leading = {name: Spread.of(seconds for seconds, _ in runs) for name, runs in times.items()}
    working = {name: Spread.of(seconds for _, seconds in runs) for name, runs in times.items()}
    report.table(["", "seconds until a standby leads", "seconds until it has taken a checkpoint"],
                 [[name, report.seconds(leading[name]), report.seconds(working[name])] for name in times])
    for name in times:
        report.under(f"{name}, the slowest failover", working[name].high, 10, "s")


def _fail_over(cluster: Cluster, blow: signal.Signals, server: ZooKeeper | None = None) -> tuple[float, float]:
    """The blow hits the leading master, and the `server` too."""
    job = Job(cluster, inputs.word_count(["a few short words"] * inputs.LINES), PARALLELISM)
    job.await_checkpoint(2)
    old = cluster.leader()
    if server and not (server.host == old and server.leads()):
        raise BenchError("a leader changed before the blow")
    term, struck = cluster.term(old), [cluster.daemons[old], *([server.process] if server else [])]
    start = time.perf_counter()
    for process in struck:
        process.send_signal(blow)
    commands.wait_until(lambda: max(map(cluster.term, cluster.masters)) > term, "a standby to lead")
    until_leading = time.perf_counter() - start
    job.await_checkpoint(job.checkpoint() + 1)
    until_working = time.perf_counter() - start
    if job.status()["restarts"]:
        raise BenchError(f"the failover restarted the topology: {job.status()['notices']}")
    job.finish()
    for process in struck:
        process.kill()
        process.wait()
    if server:
        server.start()
        server.await_serving()
    cluster.start(old)
    cluster.await_whole()
    return until_leading, until_working


def _word_count(options: Options) -> None:
    text = data.text()
    with expected_of(text) as expected, running_millrace() as same_host, Network() as network:
        cluster = Cluster(network, slaves=PARALLELISM)

        def across(source: Path, output: Path) -> Run:
            start = time.perf_counter()
            cluster.client.run(program("wordcount"), "--remote", *count_flags(source, output))
            return Run(time.perf_counter() - start)

        results = interleave({SAME_HOST: expected.checked(same_host.counter("wordcount"), text),
                              TWO_HOSTS: expected.checked(across, text)}, options.runs)
        words = expected.total_words()
        if min(_link_bytes(cluster.slaves[0])) < words:
            raise BenchError("the words did not cross the network")

    report.table(["word count", "seconds", "M words/s"],
                 [[name, report.seconds(result.seconds), f"{words / result.seconds.median / 1e6:.1f}"]
                  for name, result in results.items()])
    report.at_least("the word count between hosts", 100 * results[SAME_HOST].seconds.median
                    / results[TWO_HOSTS].seconds.median, 70, "% of its rate on one")


def _long_link(options: Options) -> None:
    with Network() as network:
        cluster = Cluster(network, slaves=2, wired=True)
        near, far = cluster.slaves
        network.shape(far, DELAY_MS, MEGABITS)
        round_trip = packets.round_trip_seconds(near, far)
        senders = {"a plain TCP stream": lambda: _stream(far, near), "tuples": lambda: _send_tuples(cluster)}
        runs = [{name: _watch(far, send) for name, send in senders.items()} for _ in range(options.runs)]

    plain, tuples = rates = [Spread.of(each[name][0] for each in runs) for name in senders]
    report.table([f"{MEGABITS} Mbit/s, {1000 * round_trip:.0f} ms round trip", "Mbit/s on the link"],
                 [[name, f"{rate.median:.0f} ({rate.low:.0f}-{rate.high:.0f})"] for name, rate in zip(senders, rates)])
    print("rates leave out the first fifth of the bytes; a tuple of one integer took "
          f"{max(each['tuples'][1] for each in runs) / (TUPLES / 2):.1f} bytes of the link, all headers included")
    report.at_least("tuples over the long link", 100 * tuples.median / plain.median, 80, "% of plain TCP")


def _watch(host: Host, send: Callable[[], None]) -> tuple[float, int]:
    """The Mbit/s and the bytes in the busier direction of a host's link."""
    samples = [(time.perf_counter(), _link_bytes(host))]
    with ThreadPoolExecutor() as threads:
        sending = threads.submit(send)
        while not sending.done():
            time.sleep(0.02)
            samples.append((time.perf_counter(), _link_bytes(host)))
        sending.result()
    first, last = samples[0][1], samples[-1][1]
    total, way = max((last[way] - first[way], way) for way in (0, 1))
    (start, low), (end, high) = (next((when, counts[way]) for when, counts in samples
                                      if counts[way] - first[way] >= share * total) for share in (0.2, 0.99))
    return 8 * (high - low) / (end - start) / 1e6, total


def _link_bytes(host: Host) -> tuple[int, int]:
    """Received and sent."""
    counters = Path(f"/proc/{host.pid}/net/dev").read_text().partition("eth0:")[2].split()
    return int(counters[0]), int(counters[8])


def _stream(source: Host, target: Host) -> None:
    def send(address: str, port: int) -> None:
        with packets.connect(source, address, port) as connection:
            for _ in range(STREAM_BYTES // 100_000):
                connection.sendall(bytes(100_000))

    with target.inside():
        listener = socket.create_server((target.ipv4, 0))
    with listener, ThreadPoolExecutor() as threads:
        listener.settimeout(30)
        sending = threads.submit(send, *listener.getsockname())
        with listener.accept()[0] as connection:
            while connection.recv(1 << 20):
                pass
        sending.result()


def _send_tuples(cluster: Cluster) -> None:
    printed = cluster.client.run(program("bench_edge"), "--remote", "--edge", "global", "--count", str(TUPLES))
    data.expect_count(sum(int(line.split()[1]) for line in printed.splitlines() if line.startswith("received")), TUPLES)
