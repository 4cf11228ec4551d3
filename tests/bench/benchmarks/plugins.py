"""What plugins, YAML and packages cost."""

from pathlib import Path

import commands
import data
import report
from commands import Run
from counts import expected_of
from layout import BUILD, HARNESS, program, temporary_directory
from measure import interleave
from millrace_cluster import local_counter, running_millrace
from options import Options

ROOT = HARNESS.parents[1]
TOPOLOGY = ROOT / "samples" / "wordcount" / "wordcount.yaml"
LINKED = "word count, linked in"
PLUGIN = "word count, a plugin wired by YAML"
COMPILE = "building a plugin of one unit"

ONE_UNIT = """#include <millrace/plugin.h>
struct Split : millrace::IOutput {
  void declareOutputFields(millrace::FieldsDeclarer& declarer) override { declarer.declare({"word"}); }
  void execute(const millrace::Tuple& line) override {
    millrace::forEachWord(line.getString(0), [this](std::string_view word) { channel().emit(word); });
  }
};
MILLRACE_UNIT(Split, "split", "splits lines");
"""


def run(options: Options) -> None:
    report.heading("plugins", "the word count from YAML, a plugin's build, and submitting a package again")
    text = data.text()
    with expected_of(text) as expected, temporary_directory() as directory:
        project = directory / "project"
        commands.run([program("millrace"), "new", project])
        (project / "plugin.cpp").write_text(ONE_UNIT)
        commands.run(["cmake", "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={BUILD}"])
        build: commands.Command = ["cmake", "--build", project / "build", "--target", "units", "--clean-first"]
        results = interleave({LINKED: expected.checked(local_counter("wordcount"), text),
                              PLUGIN: expected.checked(_count_from_yaml, text),
                              COMPILE: lambda: commands.run(build)}, options.runs)
    report.table(["", "seconds"], [[name, report.seconds(result.seconds)] for name, result in results.items()])
    slower = 100 * (results[PLUGIN].seconds.median / results[LINKED].seconds.median - 1)
    report.at_most("the plugin's extra time", slower, 5, "%")
    report.under(COMPILE, results[COMPILE].seconds.median, 3, "s")
    _report_uploads()


def _count_from_yaml(source: Path, output: Path) -> Run:
    return commands.run([program("millrace"), "run", TOPOLOGY], {"INPUT": str(source), "OUTPUT": str(output)})


def _report_uploads() -> None:
    with running_millrace() as cluster, temporary_directory() as directory:
        package = str(directory / "hello.millrace")
        cluster.command("pack", str(program("hello_words")), "-o", package)
        first = cluster.command("submit", package)
        before = cluster.package_files()
        again = cluster.command("submit", package)
        print(f"submitting a package: {first.seconds:.3f} s, and again {again.seconds:.3f} s")
        report.at_most("uploaded the second time", len(cluster.package_files() - before), 0, "files")
