#pragma once

#include <millrace/millrace.h>

#include <cstdint>
#include <string>

class Split : public millrace::IOutput {
 public:
  void declareOutputFields(millrace::FieldsDeclarer& declarer) override { declarer.declare({"word"}); }
  void declareState(millrace::StateDeclarer& /*state*/) override {}
  void execute(const millrace::Tuple& tuple) override {
    millrace::forEachWord(tuple.getString(0), [&out = channel()](std::string_view word) { out.emit(word); });
  }
};

class Count : public millrace::IOutput {
 public:
  void declareOutputFields(millrace::FieldsDeclarer& declarer) override { declarer.declare({"word", "count"}); }
  void declareState(millrace::StateDeclarer& state) override { state.keyed("counts", counts_); }
  void execute(const millrace::Tuple& /*tuple*/) override { ++counts_.value(); }
  void end() override {
    counts_.forEach(
        [this](const millrace::Tuple& key, std::int64_t count) { channel().emit(key.getString(0), count); });
  }

 private:
  millrace::KeyedValue<std::int64_t> counts_;
};

/// Reads lines, splits them with the unit that `addSplit` adds, counts the words with `Counting`, and writes what that
/// emits.
template <class Counting, class AddSplit>
int countWords(millrace::CommandLine& flags, int argc, char** argv, AddSplit addSplit) {
  using namespace millrace;
  LineInput::Options input;
  FileOutput::Options output;
  int tasks = 2;
  flags.require("input", input.path, "a file, a directory or a glob")
      .require("output", output.directory, "the directory for the result")
      .add("overwrite", output.overwrite, "replace an earlier result in that directory")
      .add("parallelism", tasks, "the number of tasks of each unit")
      .add("rate", input.recordsPerSecond, "read at most this many lines a second, in all tasks together")
      .parse(argc, argv);

  TopologyBuilder builder(Mode::Local, "wordcount");
  builder.setInput<LineInput>("lines", tasks, input);
  addSplit(builder, tasks).localOrShuffleGrouping("lines");
  builder.setOutput<Counting>("count", tasks).fieldsGrouping("split", {"word"});
  builder.setOutput<FileOutput>("files", tasks, output).localOrShuffleGrouping("count");
  return TopologySubmitter::submit(builder, flags);
}

template <class Counting>
int countWords(int argc, char** argv) {
  using namespace millrace;
  CommandLine flags("Counts the words of text files, and writes word<TAB>count lines to part-* files.");
  return countWords<Counting>(flags, argc, argv, [](TopologyBuilder& builder, int tasks) -> UnitDefinition& {
    return builder.setOutput<Split>("split", tasks);
  });
}
