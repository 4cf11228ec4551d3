"""What it costs to change a running topology, to watch it, and to ask the API."""

import contextlib
import json
import threading
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import data
import report
from benchmarks.checkpoints import FACTOR
from benchmarks.large_state import check_sums
from commands import Run
from counts import expected_of
from detached import Detached
from errors import BenchError
from layout import program
from measure import Spread, interleave
from millrace_cluster import MillraceCluster, running_millrace
from options import Options

KEYS = 1_000_000
TOPOLOGIES = 100
REQUESTS = 15


class Api:
    def __init__(self, millrace: MillraceCluster) -> None:
        self._access = json.loads(millrace.command("ui", "--json").stdout)
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(self, path: str) -> bytes:
        request = urllib.request.Request(self._access["url"] + path,
                                         headers={"Authorization": f"Bearer {self._access['token']}"})
        with self._opener.open(request, timeout=30) as response:
            return bytes(response.read())

    def running(self) -> list[str]:
        return [each["run"] for each in json.loads(self.get("/api/topologies")) if each["state"] == "running"]


def run_changes(options: Options) -> None:
    report.heading("changes", f"how long the flow stands still, with {KEYS:,} keys on two slaves")
    pauses: dict[str, list[float]] = {"rescale": [], "upgrade": []}
    with running_millrace() as millrace:
        job = Detached(millrace, "bench_large_state", "--keys", str(KEYS))
        job.until(lambda status: status.executed["sums"] > KEYS, "the keys")
        for number in range(options.runs):
            pauses["rescale"].append(_pause_of(job, "rescale", f"sums={(5, 3, 2)[number % 3]}"))
            pauses["upgrade"].append(_pause_of(job, "upgrade", str(program("bench_large_state")), "--keys", str(KEYS)))
        job.command("kill")
        check_sums(job.command("logs"), KEYS)

    report.table(["", "seconds"], [[name, report.seconds(Spread.of(each))] for name, each in pauses.items()])
    for name, each in pauses.items():
        report.under(f"longest pause of {name}", max(each), 1, "s")


def _pause_of(job: Detached, *change: str) -> float:
    """From the last emit before the change until every task has had a tuple again."""
    seen = len(job.command("logs").splitlines())
    job.command(*change)
    job.next_checkpoint(job.next_checkpoint(job.status()))
    printed = [line.split() for line in job.command("logs").splitlines()[seen:]]
    last, first = ([int(words[1]) for words in printed if words[:1] == [what]] for what in ("last", "first"))
    if len(last) != 1 or not first:
        raise BenchError(f"{change[0]} should restart the tasks once, but they printed {printed}")
    return (max(first) - last[0]) / 1e6


def run_watching(options: Options) -> None:
    report.heading("watching", f"the word count at {FACTOR} times the input, with the requests of an open dashboard "
                               "and a scrape every second")
    text = data.text()
    with expected_of(text) as expected, running_millrace() as millrace:
        api, count = Api(millrace), millrace.counter("wordcount")

        def count_watched(source: Path, output: Path) -> Run:
            with _watching(api):
                return count(source, output)

        results = interleave({name: expected.times(FACTOR).checked(counter, data.repeated(text, FACTOR))
                              for name, counter in (("alone", count), ("watched", count_watched))}, options.runs)

    report.table(["", "seconds"], [[name, report.seconds(result.seconds)] for name, result in results.items()])
    cost = results["watched"].seconds.median / results["alone"].seconds.median - 1
    report.under("cost of watching", 100 * cost, 2, "%")


@contextlib.contextmanager
def _watching(api: Api) -> Iterator[None]:
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(1):
            api.get("/metrics")
            for run in api.running():
                api.get(f"/api/topologies/{run}?details=true")

    with ThreadPoolExecutor() as pool:
        watcher = pool.submit(watch)
        try:
            yield
        finally:
            ended.set()
        watcher.result()


def run_api(_: Options) -> None:
    report.heading("api", f"{REQUESTS} requests each, with {TOPOLOGIES} topologies running on two slaves")
    with running_millrace() as millrace:
        api = Api(millrace)
        jobs = [Detached(millrace, "bench_large_state", "--keys", "0") for _ in range(TOPOLOGIES)]
        jobs[-1].until(lambda status: status.checkpoint.id > 3, "the last topology")
        if len(runs := api.running()) != TOPOLOGIES:
            raise BenchError(f"only {len(runs)} topologies are running")
        paths = {"topologies": "/api/topologies", "one in detail": f"/api/topologies/{runs[0]}?details=true",
                 "slaves": "/api/slaves", "metrics": "/metrics"}
        _time_requests(api, paths, "busy")
        for job in jobs:
            job.command("pause")
        _time_requests(api, paths, "paused")


def _time_requests(api: Api, paths: dict[str, str], state: str) -> None:
    spreads = {name: Spread.of(_millis_of(api, path) for _ in range(REQUESTS)) for name, path in paths.items()}
    report.table([state, "ms"], [[name, f"{each.median:.1f} ({each.low:.1f}-{each.high:.1f})"]
                                 for name, each in spreads.items()])
    report.under(f"median of the slowest request, {state}", max(each.median for each in spreads.values()), 50, "ms")


def _millis_of(api: Api, path: str) -> float:
    start = time.perf_counter()
    api.get(path)
    return 1000 * (time.perf_counter() - start)
