// The wordcount sample with the counts in the unit's own hash map, in place of engine-held state.
#include <absl/container/flat_hash_map.h>

#include "samples/wordcount/wordcount.h"

using namespace millrace;

class OwnMapCount : public IOutput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"word", "count"}); }
  void execute(const Tuple& tuple) override {
    const std::string_view word = tuple.getString(0);
    ++counts_[absl::string_view(word.data(), word.size())];
  }
  void end() override {
    for (const auto& [word, count] : counts_) channel().emit(word, count);
  }

 private:
  absl::flat_hash_map<std::string, std::int64_t> counts_;
};

int main(int argc, char** argv) { return countWords<OwnMapCount>(argc, argv); }
