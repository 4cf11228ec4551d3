#include <millrace/millrace.h>
#include <millrace/rpc.h>

#include <cstdint>

#include "../wordcount/wordcount.h"

using namespace millrace;

/// Counts the words of `split`, and looks up those that are asked for. Both come grouped by the word.
class Counts : public IOutput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"request", "result"}); }
  void declareState(StateDeclarer& state) override { state.keyed("counts", counts_); }
  void execute(const Tuple& tuple) override {
    if (tuple.sourceUnit() == "split") return void(++counts_.value());
    const std::int64_t* count = counts_.find();
    channel().emit(tuple.getString("request"), count != nullptr ? *count : 0);
  }

 private:
  KeyedValue<std::int64_t> counts_;
};

int main(int argc, char** argv) {
  LineInput::Options input;
  CommandLine flags("Counts words, and answers 'millrace call count WORD' until it is stopped.");
  flags.require("input", input.path, "a file, a directory or a glob")
      .add("follow", input.follow, "go on with what is appended, and with new files")
      .parse(argc, argv);

  TopologyBuilder builder(Mode::Local, "word_lookup");
  builder.setInput<LineInput>("lines", 2, input);
  builder.setInput<RequestInput>("requests", 2, "count");
  builder.setOutput<Split>("split", 2).localOrShuffleGrouping("lines");
  builder.setOutput<Counts>("counts", 2).fieldsGrouping("split", {"word"}).fieldsGrouping("requests", {"arguments"});
  builder.setOutput<ReplyOutput>("replies", 2).localOrShuffleGrouping("counts");
  return TopologySubmitter::submit(builder, flags);
}
