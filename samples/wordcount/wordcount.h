#pragma once

#include <millrace/millrace.h>

#include <string>

class Split : public millrace::IOutput {
 public:
  void declareOutputFields(millrace::FieldsDeclarer& declarer) override { declarer.declare({"word"}); }
  void declareState(millrace::StateDeclarer& /*state*/) override {}
  void execute(const millrace::Tuple& tuple) override {
    millrace::forEachWord(tuple.getString(0), [&out = channel()](std::string_view word) { out.emit(word); });
  }
};

/// Reads lines, splits them, counts the words with `Count`, and writes what that emits.
template <class Count>
int countWords(int argc, char** argv) {
  using namespace millrace;
  LineInput::Options input;
  FileOutput::Options output;
  int tasks = 2;
  CommandLine flags("Counts the words of text files, and writes word<TAB>count lines to part-* files.");
  flags.require("input", input.path, "a file, a directory or a glob")
      .require("output", output.directory, "the directory for the result")
      .add("overwrite", output.overwrite, "replace an earlier result in that directory")
      .add("parallelism", tasks, "the number of tasks of each unit")
      .add("rate", input.recordsPerSecond, "read at most this many lines a second, in all tasks together")
      .parse(argc, argv);

  TopologyBuilder builder(Mode::Local, "wordcount");
  builder.setInput<LineInput>("lines", tasks, input);
  builder.setOutput<Split>("split", tasks).localOrShuffleGrouping("lines");
  builder.setOutput<Count>("count", tasks).fieldsGrouping("split", {"word"});
  builder.setOutput<FileOutput>("files", tasks, output).localOrShuffleGrouping("count");
  return TopologySubmitter::submit(builder, flags);
}
