"""Jobs of many shapes: locally, on two slaves and at ten times the size, each beside a plain loop."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import commands
import data
import report
from commands import Run
from counts import expected_of, plain_loop
from digests import checked, digest_of
from layout import HARNESS, program
from measure import Contender, interleave
from millrace_cluster import MillraceCluster, local_counter, running_millrace
from options import Options

MILLION = 1_000_000
FACTOR = 10
PLAIN, LOCAL, CLUSTER, SMALL, PLAIN_SMALL = "plain loop", "local", "two slaves", "a tenth", "plain loop, a tenth"

# The number of tuples, and the further flags of bench_shapes.
GENERATED = {
    "count, 10 keys": (50 * MILLION, "--shape count --keys 10"),
    "count, 1 M keys": (30 * MILLION, "--shape count --keys 1000000"),
    "count, 20 M keys": (30 * MILLION, "--shape count --keys 20000000"),
    "count, 1 M keys of 200 bytes": (10 * MILLION, "--shape count --keys 1000000 --bytes 200"),
    "count, one key has 80%": (30 * MILLION, "--shape count --keys 1000000 --hot 80"),
    "count, 64 tasks": (30 * MILLION, "--shape count --keys 1000000 --tasks 32"),
    "20 fields": (10 * MILLION, "--shape fields"),
    "20 fields, read by name": (10 * MILLION, "--shape fields --by-name"),
    "1 MB tuples": (10_000, "--shape blobs --bytes 1000000"),
    "ten lambdas, shuffled": (20 * MILLION, "--shape stages"),
    "ten lambdas, chained": (20 * MILLION, "--shape stages --fused"),
}
PIPELINE_TUPLES = 50 * MILLION


def run(options: Options) -> None:
    report.heading("shapes", "every result equals the plain loop's")
    with running_millrace() as cluster:
        rows = [_row(name, _generated(cluster, *shape), options) for name, shape in GENERATED.items()]
        text, small = data.text(), data.head(data.text(), FACTOR)
        rows += [
            _text_row("10,000 small files", cluster, options,
                      (text, data.divided(text, 10_000)), (small, data.divided(small, 1000))),
            _text_row("Cyrillic text", cluster, options, (data.cyrillic(text),) * 2, (data.cyrillic(small),) * 2),
            _text_row("YAML with a plugin", cluster, options, (text,) * 2, (small,) * 2, is_yaml=True),
        ]
    report.table(["", "plain loop, s", "local, s", "times the plain loop", "on two slaves", "peak MB",
                  "time over a tenth's", "the plain loop's", "memory over a tenth's"], rows)


def run_pipeline(options: Options) -> None:
    report.heading("pipeline", f"{PIPELINE_TUPLES:,} short names, shuffled twice; every result equals the plain loop's")
    job = partial(_shape, PIPELINE_TUPLES, "--shape pipeline")
    peers = options.peers_for("pipeline")
    contenders: dict[str, Contender] = {
        PLAIN: partial(job, "--plain"), "Millrace": job, "Millrace, chained": partial(job, "--fused"),
        **{peer.name: partial(peer.run, PIPELINE_TUPLES) for peer in peers}}
    expected = digest_of(job("--plain"))
    results = interleave({name: checked(expected, each) for name, each in contenders.items()}, options.runs)
    report.table(["", "seconds", "M tuples/s"],
                 [[name, report.seconds(result.seconds), f"{PIPELINE_TUPLES / result.seconds.median / MILLION:.0f}"]
                  for name, result in results.items()])
    report.against_peers("Millrace", results, peers, 2, {"timely": 1})


def _shape(tuples: int, flags: str, *more: str) -> Run:
    return commands.run([program("bench_shapes"), f"--tuples={tuples}", *flags.split(), *more])


def _generated(cluster: MillraceCluster, tuples: int, flags: str) -> dict[str, Contender]:
    fewer_keys = re.sub(r"(?<=--keys )\d+", lambda keys: str(int(keys[0]) // FACTOR), flags)
    whole, tenth = partial(_shape, tuples, flags), partial(_shape, tuples // FACTOR, fewer_keys)
    expected = digest_of(whole("--plain"))
    return {
        PLAIN: partial(whole, "--plain"),
        LOCAL: checked(expected, whole),
        CLUSTER: checked(expected, partial(cluster.submit, "bench_shapes", f"--tuples={tuples}", *flags.split())),
        SMALL: checked(digest_of(tenth("--plain")), tenth),
        PLAIN_SMALL: partial(tenth, "--plain"),
    }


def _text_row(name: str, cluster: MillraceCluster, options: Options, whole: tuple[Path, Path],
              tenth: tuple[Path, Path], is_yaml: bool = False) -> list[str]:
    """Each pair is one file for the plain loop, and the same text as Millrace gets it."""
    def from_yaml(command: str, source: Path, output: Path) -> Run:
        return cluster.command(command, str(HARNESS.parents[1] / "samples" / "wordcount" / "wordcount.yaml"),
                               INPUT=str(source), OUTPUT=str(output))

    local, remote = local_counter("wordcount"), cluster.counter("wordcount")
    if is_yaml:
        local, remote = partial(from_yaml, "run"), partial(from_yaml, "submit")
    with expected_of(whole[0]) as expected, expected_of(tenth[0]) as of_tenth:
        return _row(name, {PLAIN: expected.checked(plain_loop, whole[0]), LOCAL: expected.checked(local, whole[1]),
                           CLUSTER: expected.checked(remote, whole[1]), SMALL: of_tenth.checked(local, tenth[1]),
                           PLAIN_SMALL: of_tenth.checked(plain_loop, tenth[0])}, options)


def _row(name: str, contenders: Mapping[str, Contender], options: Options) -> list[str]:
    results = interleave(contenders, options.runs)
    plain, local, cluster, small = (results[each] for each in (PLAIN, LOCAL, CLUSTER, SMALL))
    return [name, report.seconds(plain.seconds), report.seconds(local.seconds),
            *(f"{plain.seconds.median / each.seconds.median:.2f}" for each in (local, cluster)),
            report.megabytes(local.peak_bytes), f"{local.seconds.median / small.seconds.median:.1f}",
            f"{plain.seconds.median / results[PLAIN_SMALL].seconds.median:.1f}",
            f"{local.peak_bytes.median / small.peak_bytes.median:.1f}"]
