"""Whether memory stays flat as the input grows. The words stay the same, so any growth is the engine's."""

import data
import report
from counts import expected_of
from measure import interleave
from millrace_cluster import local_counter
from options import Options

FACTOR = 10

# Peaks differ a little between equal runs, so "no more memory" needs a margin.
NOISE_PERCENT = 5

BASE = "the word count's input"
LARGE = f"{FACTOR} times that"


def run(options: Options) -> None:
    report.heading("scale", f"the local word count at {FACTOR} times the input")
    text, counter = data.text(), local_counter("wordcount")
    with expected_of(text) as expected:
        results = interleave({
            BASE: expected.checked(counter, text),
            LARGE: expected.times(FACTOR).checked(counter, data.repeated(text, FACTOR)),
        }, options.runs)

    report.table(["", "seconds", "peak MB"],
                 [[name, report.seconds(result.seconds), report.megabytes(result.peak_bytes)]
                  for name, result in results.items()])
    base, large = results[BASE].peak_bytes.median, results[LARGE].peak_bytes.median
    report.under("peak memory", large / report.MEGABYTE, 200, "MB")
    report.under("growth of peak memory, which should be only noise", 100 * (large / base - 1), NOISE_PERCENT, "%")
