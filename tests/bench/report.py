"""The printed report."""

import os
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path

import procfs
from measure import Spread, Summary
from options import Options
from peer import Peer

MEGABYTE = 1e6


def conditions(options: Options) -> None:
    processor = procfs.field(Path("/proc/cpuinfo"), "model name") or platform.machine()
    memory = procfs.size_field(Path("/proc/meminfo"), "MemTotal")
    print(f"Hardware: {processor}, {len(os.sched_getaffinity(0))} cores, {memory / 1e9:.0f} GB")
    print(f"System: {platform.system()} {platform.release()}, transparent huge pages: {_huge_pages()}")
    if options.flink:
        print(f"Flink: {options.flink.version}")
    print(f"Figures: median (min-max) of {options.runs} interleaved runs after a warm-up; whole-process wall time")


def heading(name: str, description: str) -> None:
    print(f"\n== {name}: {description}", flush=True)


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print()
    for row in (header, *rows):
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())
    print(flush=True)


def seconds(spread: Spread) -> str:
    return f"{spread.median:.3f} ({spread.low:.3f}-{spread.high:.3f})"


def megabytes(spread: Spread) -> str:
    return f"{spread.median / MEGABYTE:.0f} ({spread.low / MEGABYTE:.0f}-{spread.high / MEGABYTE:.0f})"


def at_least(what: str, measured: float, target: float, unit: str) -> None:
    _verdict(measured >= target, f"{what}: {measured:.4g} {unit} (target: at least {target:g})")


def at_most(what: str, measured: float, target: float, unit: str) -> None:
    _verdict(measured <= target, f"{what}: {measured:.4g} {unit} (target: at most {target:g})")


def under(what: str, measured: float, target: float, unit: str) -> None:
    _verdict(measured < target, f"{what}: {measured:.4g} {unit} (target: under {target:g})")


def against_peers(own: str, results: Mapping[str, Summary], peers: Sequence[Peer], target: float,
                  targets: Mapping[str, float] | None = None) -> None:
    """`targets` are for the peers whose names begin with its keys."""
    for peer in peers:
        wanted = next((value for key, value in (targets or {}).items() if peer.name.lower().startswith(key)), target)
        ratio = results[peer.name].seconds.median / results[own].seconds.median
        at_least(f"{own} against {peer.name}", ratio, wanted, "times")


def not_measured(what: str, reason: str) -> None:
    print(f"[skipped] {what}: {reason}", flush=True)


def _verdict(met: bool, text: str) -> None:
    print(f"{'[met]    ' if met else '[not met]'} {text}", flush=True)


def _huge_pages() -> str:
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    return setting.read_text().partition("[")[2].partition("]")[0] if setting.exists() else "absent"
