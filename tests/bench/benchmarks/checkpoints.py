"""What a checkpoint every second costs the word count."""

import data
import report
from counts import expected_of
from measure import Contender, interleave
from millrace_cluster import local_counter, running_millrace
from options import Options

# The word count's own input would be over after one checkpoint.
FACTOR = 5
TARGET_PERCENT = 10

LOCAL = "local"
CLUSTER = "master and two slaves"
ON = "every second"
OFF = "only at the end"
FLAGS: dict[str, list[str]] = {ON: [], OFF: ["-D", "millrace.checkpoint-ms=0"]}


def run(options: Options) -> None:
    report.heading("checkpoints", f"the word count at {FACTOR} times the input, with and without checkpoints")
    text = data.text()
    source = data.repeated(text, FACTOR)
    with expected_of(text) as expected, running_millrace() as millrace:
        contenders: dict[str, Contender] = {}
        for place, counter in ((LOCAL, local_counter), (CLUSTER, millrace.counter)):
            for when, flags in FLAGS.items():
                contenders[f"{place}, {when}"] = expected.times(FACTOR).checked(counter("wordcount", *flags), source)
        results = interleave(contenders, options.runs)

    report.table(["", "seconds"], [[name, report.seconds(result.seconds)] for name, result in results.items()])
    for place in (LOCAL, CLUSTER):
        on, off = (results[f"{place}, {when}"].seconds.median for when in (ON, OFF))
        report.under(f"cost of checkpoints, {place}", 100 * (on / off - 1), TARGET_PERCENT, "%")
