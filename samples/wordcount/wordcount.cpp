#include "wordcount.h"

#include <millrace/millrace.h>

#include <cstdint>

using namespace millrace;

class Count : public IOutput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"word", "count"}); }
  void declareState(StateDeclarer& state) override { state.keyed("counts", counts_); }
  void execute(const Tuple& /*tuple*/) override { ++counts_.value(); }
  void end() override {
    counts_.forEach([this](const Tuple& key, std::int64_t count) { channel().emit(key.getString(0), count); });
  }

 private:
  KeyedValue<std::int64_t> counts_;
};

int main(int argc, char** argv) { return countWords<Count>(argc, argv); }
