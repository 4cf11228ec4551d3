"""Throughput and peak memory of the word count, beside the plain loop and the peers."""

from collections.abc import Mapping

import data
import procfs
import report
from counts import expected_of, plain_loop
from errors import BenchError
from flink_cluster import running_flink
from measure import Contender, Summary, interleave
from millrace_cluster import MillraceCluster, local_counter, running_millrace
from options import PARALLELISM, Options

PLAIN = "plain loop"
LOCAL = "Millrace, local"
CLUSTER = "Millrace, master and two slaves"
OWN_MAP = "Millrace, local, own hash map"
FLINK = "Flink, two TaskManagers"
FLINK_TINY = "Flink, tiny input"
FLINK_NET = "Flink, net of start-up"
CHECKPOINT_MS = 1000


def run(options: Options) -> None:
    report.heading("wordcount", f"dict-gcide ten times over, parallelism {PARALLELISM}")
    text, tiny_text = data.text(), data.tiny_text()
    with (expected_of(text) as expected, expected_of(tiny_text) as tiny_expected,
          running_millrace() as millrace, running_flink(options.flink) as flink):
        contenders = {
            PLAIN: expected.checked(plain_loop, text),
            LOCAL: expected.checked(local_counter("wordcount"), text),
            CLUSTER: expected.checked(millrace.counter("wordcount"), text),
            OWN_MAP: expected.checked(local_counter("bench_own_map"), text),
        }
        for peer in options.peers_for("wordcount"):
            contenders[peer.name] = expected.checked(peer.run, text)
        if flink:
            contenders[FLINK] = expected.checked(flink.counter(CHECKPOINT_MS), text)
            contenders[FLINK_TINY] = tiny_expected.checked(flink.counter(CHECKPOINT_MS), tiny_text)

        results = interleave(contenders, options.runs)
        worker_peaks = _worker_peaks(millrace, contenders[CLUSTER])
        words = expected.total_words()

    seconds = {name: result.seconds.median for name, result in results.items()}
    if flink:
        seconds[FLINK_NET] = seconds[FLINK] - seconds[FLINK_TINY]
    print(f"{text.stat().st_size / report.MEGABYTE:.0f} MB, {words:,} words; every result equals the plain loop's")
    _report_times(results, seconds, words)
    _report_speed_targets(seconds)
    report.against_peers(LOCAL, results, options.peers_for("wordcount"), 2, {"windflow": 4})
    _report_memory_targets(results[LOCAL], worker_peaks)


def _worker_peaks(millrace: MillraceCluster, count: Contender) -> list[int]:
    """Takes a run of its own, because watching the workers slows them."""
    with procfs.peaks_of_children(millrace.slave_pids()) as peaks:
        count()
    if not peaks:
        raise BenchError("saw no worker among the slaves' children")
    return list(peaks.values())


def _report_times(results: Mapping[str, Summary], seconds: Mapping[str, float], words: int) -> None:
    rows = []
    for name, median in seconds.items():
        time = report.seconds(results[name].seconds) if name in results else f"{median:.3f}"
        speed = ["", ""] if name == FLINK_TINY else [f"{words / median / 1e6:.1f}", f"{seconds[PLAIN] / median:.2f}"]
        is_submitted = name in (CLUSTER, FLINK, FLINK_TINY, FLINK_NET)  # A client's memory says nothing of the job's.
        rows.append([name, time, *speed, "" if is_submitted else report.megabytes(results[name].peak_bytes)])
    report.table(["", "seconds", "M words/s", "times the plain loop", "peak MB"], rows)


def _report_speed_targets(seconds: Mapping[str, float]) -> None:
    report.at_least("local against the plain loop", seconds[PLAIN] / seconds[LOCAL], 3.5, "times")
    report.at_least("cluster against local", 100 * seconds[LOCAL] / seconds[CLUSTER], 75, "%")
    against_flink = "cluster, with its start-up, against Flink without"
    if FLINK_NET in seconds:
        report.at_least(against_flink, seconds[FLINK_NET] / seconds[CLUSTER], 15, "times")
    else:
        report.not_measured(against_flink, "needs --flink")
    report.at_least("own hash map against the plain loop", seconds[PLAIN] / seconds[OWN_MAP], 1.5, "times")


def _report_memory_targets(local: Summary, worker_peaks: list[int]) -> None:
    report.under("peak memory, local", local.peak_bytes.median / report.MEGABYTE, 200, "MB")
    each = " + ".join(f"{peak / report.MEGABYTE:.0f}" for peak in worker_peaks)
    report.under(f"peak memory, the workers of one run ({each})", sum(worker_peaks) / report.MEGABYTE, 200, "MB")
