"""The time from submit to exit of a topology with next to no work."""

import data
import report
from counts import expected_of
from flink_cluster import running_flink
from measure import Contender, interleave
from millrace_cluster import running_millrace
from options import Options

MILLRACE = "Millrace, hello_words"
FLINK = "Flink, word count of 900 words"


def run(options: Options) -> None:
    report.heading("startup", "submit to exit on a running cluster")
    text = data.tiny_text()
    with expected_of(text) as expected, running_millrace() as millrace, running_flink(options.flink) as flink:
        contenders: dict[str, Contender] = {MILLRACE: lambda: millrace.submit("hello_words")}
        if flink:
            contenders[FLINK] = expected.checked(flink.counter(), text)
        results = interleave(contenders, options.runs)

    report.table(["", "seconds"], [[name, report.seconds(result.seconds)] for name, result in results.items()])
    report.under("hello_words", results[MILLRACE].seconds.median, 0.3, "s")
