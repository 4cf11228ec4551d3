"""The Kafka and PostgreSQL connectors beside those systems' own tools."""

import contextlib
import os
import shutil
import signal
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import commands
import data
import report
from errors import BenchError
from layout import program, temporary_directory
from measure import Summary, interleave
from options import Options

KAFKA_ROWS = 1_500_000
POSTGRES_ROWS = 2_000_000
FACTOR = 10
MARGIN_PERCENT = 20
TABLE = "orders (id bigint, time timestamptz, customer text, city text, amount float, paid boolean, note text)"


@contextlib.contextmanager
def _serving(command: commands.Command, ready: str, stop: signal.Signals) -> Iterator[str]:
    """Yields what the server has printed, once that holds `ready`."""
    with tempfile.NamedTemporaryFile() as log, commands.started(command, log.file, log.file) as server:
        commands.wait_until(lambda: ready in Path(log.name).read_text(), f"{command[0]} to start")
        try:
            yield Path(log.name).read_text()
        finally:
            server.send_signal(stop)
            server.wait()


def _show(results: Mapping[str, Summary], rows: int, pairs: Mapping[str, str]) -> None:
    report.table(["", "seconds", "M records/s", "peak MB"],
                 [[name, report.seconds(result.seconds), f"{rows / 1e6 / result.seconds.median:.2f}",
                   report.megabytes(result.peak_bytes)] for name, result in results.items()])
    for own, peer in pairs.items():
        excess = 100 * (results[own].seconds.median / results[peer].seconds.median - 1)
        report.under(f"{own}, time beyond {peer}", excess, MARGIN_PERCENT, "%")


def run_kafka(options: Options) -> None:
    report.heading("kafka", "to and from librdkafka's mock broker, which shares the cores")
    source = data.orders("csv", KAFKA_ROWS)
    messages = KAFKA_ROWS + 1
    with _serving([program("bench_kafka_broker")], "\n", signal.SIGTERM) as printed:
        brokers = printed.strip()
        kcat = ["kcat", "-q", "-b", brokers]
        # Without this, a burst goes to one partition, which keeps too little.
        commands.run([*kcat, "-P", "-t", "in", "-X", "sticky.partitioning.linger.ms=0", "-l", source])

        def produce(command: commands.Command) -> commands.Run:
            def written() -> int:
                ends = commands.run([*kcat, "-Q", *(f"-tout:{partition}:-1" for partition in range(64))])
                return sum(int(line.split()[-1]) for line in ends.stdout.splitlines())
            before = written()
            result = commands.run(command)
            data.expect_count(written() - before, messages)
            return result

        def consume() -> commands.Run:
            result = commands.run([program("bench_connector"), "--consume", brokers])
            data.expect_count(sum(map(int, result.stdout.split())), messages)
            return result

        def consume_with_kcat() -> commands.Run:
            result = commands.run([*kcat, "-C", "-t", "in", "-o", "beginning", "-c", str(messages), "-f", "."])
            data.expect_count(len(result.stdout), messages)
            return result

        results = interleave({
            "kcat -P": lambda: produce([*kcat, "-P", "-t", "out", "-l", source]),
            "KafkaOutput": lambda: produce([program("kafka_copy"), "--brokers", brokers, "--from", source,
                                            "--format", "lines", "--to", "kafka:out"]),
            "kcat -C": consume_with_kcat,
            "KafkaInput": consume,
        }, options.runs)
    _show(results, messages, {"KafkaOutput": "kcat -P", "KafkaInput": "kcat -C"})


@contextlib.contextmanager
def _postgres() -> Iterator[str]:
    """Yields the connection string of a new server with default settings."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        raise BenchError("PostgreSQL's server is missing: install Debian's postgresql-15")
    with temporary_directory() as directory:
        as_user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.geteuid() == 0 else []
        if as_user:
            shutil.chown(directory, "nobody")
        commands.run([*as_user, found[-1], "-D", directory / "data", "-U", "bench", "-E", "UTF8", "--locale", "C"])
        server: commands.Command = [*as_user, found[-1].with_name("postgres"), "-D", directory / "data",
                                    "-k", directory, "-c", "listen_addresses="]
        with _serving(server, "ready to accept", signal.SIGQUIT):
            yield f"host={directory} user=bench dbname=postgres"


def run_postgres(options: Options) -> None:
    report.heading("postgres", "a CSV file into a table of a server that shares the cores")
    source = data.orders("csv", POSTGRES_ROWS)
    with _postgres() as connection:
        psql = ["psql", "-XAtq", connection, "-c"]

        def load(command: commands.Command, rows: int = POSTGRES_ROWS) -> commands.Run:
            commands.run([*psql, f"DROP TABLE IF EXISTS orders; CREATE TABLE {TABLE}", "-c", "VACUUM",
                          "-c", "CHECKPOINT"])
            result = commands.run(command)
            data.expect_count(int(commands.run([*psql, "SELECT count(*) FROM orders"]).stdout), rows)
            return result

        own: commands.Command = [program("load_table"), "--postgres", connection, "--table", "orders",
                                 "--format", "csv"]
        results = interleave({
            "psql \\copy": lambda: load([*psql, f"\\copy orders FROM '{source}' CSV HEADER"]),
            "PostgresOutput": lambda: load([*own, "--path", source]),
            "PostgresOutput, one task": lambda: load([*own, "--path", source, "--parallelism", "1"]),
        }, options.runs)
        large = load([*own, "--path", data.repeated(source, FACTOR)], POSTGRES_ROWS * FACTOR)
    _show(results, POSTGRES_ROWS, {"PostgresOutput": "psql \\copy"})
    print(f"At {FACTOR} times the input: {large.seconds:.1f} s, peak {large.peak_bytes / report.MEGABYTE:.0f} MB")
