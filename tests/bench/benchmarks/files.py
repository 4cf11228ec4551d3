"""The file input into an empty output, and the file output from an input that costs next to nothing."""

import functools
from pathlib import Path

import commands
import data
import report
from errors import BenchError
from layout import program, temporary_directory
from measure import Contender, interleave
from options import Options

ROWS = 4_000_000
FACTOR = 10
NOISE_PERCENT = 10


def reader(path: Path, records: int, *flags: str) -> Contender:
    def read() -> commands.Run:
        result = commands.run([program("bench_connector"), "--read", path, *flags])
        data.expect_count(sum(map(int, result.stdout.split())), records)
        return result
    return read


def write(format_name: str, rows: int, sizes: dict[str, int], name: str) -> commands.Run:
    with temporary_directory() as directory:
        result = commands.run([program("bench_connector"), "--write", directory, "--format", format_name,
                               "--rows", str(rows)])
        parts = list(directory.glob("part-*"))
        if not (directory / "_SUCCESS").exists():
            raise BenchError("the output is not complete")
        headers = len(parts) if format_name == "csv" else 0
        data.expect_count(sum(map(data.count_lines, parts)) - headers, rows)
        sizes[name] = sum(part.stat().st_size for part in parts)
    return result


def run(options: Options) -> None:
    report.heading("files", "reading into an empty output, and writing with a sync at each checkpoint")
    text, csv, jsonl = data.text(), data.orders("csv", ROWS), data.orders("jsonl", ROWS)
    lines = data.count_lines(text)
    readings = [("read lines", text, lines, 1000, ["--format", "lines"]),
                ("read CSV", csv, ROWS, 300, ["--format", "csv"]),
                ("read CSV, typed", csv, ROWS, 300, ["--format", "csv", "--types", data.ORDER_TYPES]),
                ("read JSON Lines, as maps", jsonl, ROWS, 400, ["--format", "jsonl"]),
                ("read JSON Lines, as typed columns", jsonl, ROWS, 400,
                 ["--format", "jsonl", "--columns", data.ORDER_COLUMNS, "--types", data.ORDER_TYPES])]
    contenders: dict[str, Contender] = {}
    sizes: dict[str, int] = {}
    targets: dict[str, int] = {}
    for name, path, records, targets[name], flags in readings:
        contenders[name] = reader(path, records, *flags)
        sizes[name] = path.stat().st_size
    for name, format_name in (("write lines", "lines"), ("write CSV", "csv"), ("write JSON Lines", "jsonl")):
        contenders[name] = functools.partial(write, format_name, ROWS, sizes, name)
        targets[name] = 300
    results = interleave(contenders, options.runs)

    large = {name: reader(data.repeated(path, FACTOR), records * FACTOR, *flags)()
             for name, path, records, _, flags in readings}
    large["write CSV"] = write("csv", ROWS * FACTOR, {}, "")
    rates = {name: sizes[name] / report.MEGABYTE / result.seconds.median for name, result in results.items()}
    report.table(["", "seconds", "MB/s", "peak MB", f"peak MB at {FACTOR} times"],
                 [[name, report.seconds(result.seconds), f"{rates[name]:.0f}", report.megabytes(result.peak_bytes),
                   f"{large[name].peak_bytes / report.MEGABYTE:.0f}" if name in large else ""]
                  for name, result in results.items()])
    for name, rate in rates.items():
        report.at_least(name, rate, targets[name], "MB/s")
    growth = max(run.peak_bytes / results[name].peak_bytes.median for name, run in large.items())
    report.under("largest growth of peak memory", 100 * (growth - 1), NOISE_PERCENT, "%")
