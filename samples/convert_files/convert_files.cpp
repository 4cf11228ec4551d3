#include <millrace/millrace.h>

#include <string>

using namespace millrace;

int main(int argc, char** argv) {
  FileInput::Options input;
  FileOutput::Options output;
  std::string rejects;
  std::string label;
  int tasks = 2;
  CommandLine flags("Copies records between files, from one format to another.");
  flags.addOptions(input, "in-")
      .addOptions(output, "out-")
      .add("rejects", rejects, "keep malformed records in this directory, and go on")
      .add("label", label, "read only on slaves with this label")
      .add("parallelism", tasks, "the number of tasks of each unit")
      .parse(argc, argv);

  TopologyBuilder builder(Mode::Local, "convert_files");
  builder.setInput<FileInput>("in", tasks, input).onSlaves(label);
  builder.setOutput<FileOutput>("out", tasks, output).localOrShuffleGrouping("in");
  if (!rejects.empty()) {
    const FileOutput::Options options{
        .directory = rejects, .overwrite = output.overwrite, .records = {Format::JsonLines}};
    builder.setOutput<FileOutput>("rejects", 1, options).shuffleGrouping("in", kBadRecords);
  }
  return TopologySubmitter::submit(builder, flags);
}
