"""What a large cluster costs its master: a real one, with slaves whose workers only report."""

from dataclasses import dataclass

import commands
import report
from layout import program, temporary_directory
from measure import Spread
from options import Options

SLAVES = 1000
TASKS_PER_WORKER = 10


@dataclass(frozen=True)
class Cost:
    placement: Spread
    cores: Spread
    checkpoints: Spread
    millis_per_checkpoint: Spread


def measure_once(slaves: int, topologies: int, tasks: int, spread: int, checkpoint_ms: int) -> list[float]:
    with temporary_directory() as home:
        environment = {"MILLRACE_HOME": str(home), "MILLRACE_MASTER_STORAGE": str(home)}
        try:
            commands.run([program("millrace"), "up", "--slaves", "0"], environment)
            shape = {"count": slaves, "topologies": topologies, "tasks": tasks, "spread": spread, "seconds": 5,
                     "checkpoint-ms": checkpoint_ms, "pid": int((home / "master" / "lock").read_text())}
            flags = [f"--{name}={value}" for name, value in shape.items()]
            done = commands.run([program("bench_many_slaves"), *flags], environment)
        finally:
            commands.run([program("millrace"), "down"], environment)
    placement, cores, checkpoints = map(float, done.stdout.split())
    return [placement, cores, checkpoints, 1000 * cores / checkpoints]


def run(options: Options) -> None:
    report.heading("master", "a real master, and simulated slaves over real connections")
    shapes = {
        "100 topologies of 500 tasks, 10 to a worker": (SLAVES, 100, 500, 500 // TASKS_PER_WORKER, 1000),
        "one of 400 tasks, 5 checkpoints a second": (40, 1, 400, 400 // TASKS_PER_WORKER, 200),
        "one of 4,000 tasks, 5 checkpoints a second": (400, 1, 4000, 4000 // TASKS_PER_WORKER, 200),
    }
    rounds = [{name: measure_once(*shape) for name, shape in shapes.items()} for _ in range(options.runs)]
    costs = {name: Cost(*map(Spread.of, zip(*(each[name] for each in rounds)))) for name in shapes}
    report.table(["", "slowest placement, s", "master's cores", "checkpoints a second", "CPU ms a checkpoint"],
                 [[name, *map(report.seconds, vars(cost).values())] for name, cost in costs.items()])
    whole, small, large = costs.values()
    report.under("slowest placement", max(cost.placement.median for cost in costs.values()), 1, "s")
    report.under(f"the master with {SLAVES} slaves and 50,000 tasks", whole.cores.median, 0.5, "cores")
    report.at_most("a checkpoint of ten times the tasks, with a fifth for noise",
                   large.millis_per_checkpoint.median / small.millis_per_checkpoint.median, 12, "times the CPU")
