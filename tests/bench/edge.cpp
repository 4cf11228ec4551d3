// One edge from inputs that emit numbers as fast as they can to outputs that only count them.
#include <millrace/millrace.h>

#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

using namespace millrace;

namespace {

enum class Way { Plain, Direct, Acked };

template <Way Kind>
class Numbers : public IInput {
 public:
  explicit Numbers(std::int64_t count) : count_(count) {}

  void declareOutputFields(FieldsDeclarer& declarer) override {
    Kind == Way::Direct ? declarer.declareDirect({"number"}) : declarer.declare({"number"});
  }
  void declareState(StateDeclarer& state) override {
    if (Kind == Way::Acked) return state.reliable();
    state.position("next", next_);
  }
  void start(const Config& /*config*/, StreamChannel& /*out*/) override { targets_ = context().taskIdsOf("sink"); }
  void nextTuple() override {
    if (next_ == count_) return channel().emitEnd();
    if constexpr (Kind == Way::Plain) channel().emit(next_);
    if constexpr (Kind == Way::Direct) channel().emitDirect(next_ % 2 == 0 ? targets_.front() : targets_.back(), next_);
    if constexpr (Kind == Way::Acked) channel().withId(next_).emit(next_);
    ++next_;
  }
  void ack(const MessageId& /*id*/) override { ++acked_; }
  void end() override { std::cout << "acked " << acked_ << '\n'; }

 private:
  std::int64_t count_;
  std::int64_t next_ = 0;
  std::int64_t acked_ = 0;
  std::vector<int> targets_;
};

class Sink : public IOutput {
 public:
  void declareState(StateDeclarer& /*state*/) override {}
  void execute(const Tuple& /*tuple*/) override { ++received_; }
  void end() override { std::cout << "received " << received_ << '\n'; }

 private:
  std::int64_t received_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  std::string kind;
  std::int64_t count = 0;
  CommandLine flags("Sends numbers over one edge, from two tasks to two tasks, one for each call of nextTuple.");
  flags.require("edge", kind, "shuffle, fields, global, direct, or acked (a shuffle with message ids)")
      .require("count", count, "how many tuples in all")
      .parse(argc, argv);

  TopologyBuilder builder(Mode::Local, "edge");
  if (kind == "direct") {
    builder.setInput<Numbers<Way::Direct>>("numbers", 2, count / 2);
  } else if (kind == "acked") {
    builder.setInput<Numbers<Way::Acked>>("numbers", 2, count / 2);
  } else {
    builder.setInput<Numbers<Way::Plain>>("numbers", 2, count / 2);
  }
  UnitDefinition& sink = builder.setOutput<Sink>("sink", 2);
  if (kind == "shuffle" || kind == "acked") sink.shuffleGrouping("numbers");
  if (kind == "fields") sink.fieldsGrouping("numbers");
  if (kind == "global") sink.globalGrouping("numbers");
  if (kind == "direct") sink.directGrouping("numbers");
  return TopologySubmitter::submit(builder, flags);
}
