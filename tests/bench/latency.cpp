// Tuples at a steady rate over one shuffle, from two tasks to two. Both ends must be on one host, since they share a
// clock.
#include <millrace/millrace.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <vector>

using namespace millrace;
using namespace std::chrono_literals;

namespace {

using Clock = std::chrono::steady_clock;

class Paced final : public IInput {
 public:
  Paced(std::int64_t count, Clock::duration gap) : count_(count), gap_(gap) {}

  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"number", "intended", "sent"}); }
  void declareState(StateDeclarer& state) override { state.position("next", next_); }
  void start(const Config& /*config*/, StreamChannel& /*out*/) override { due_ = Clock::now(); }
  void nextTuple() override {
    if (next_ == count_) return channel().emitEnd();
    const Clock::time_point now = Clock::now();
    if (now < due_) return;
    channel().emit(next_++, due_.time_since_epoch().count(), now.time_since_epoch().count());
    due_ += gap_;
  }

 private:
  const std::int64_t count_;
  const Clock::duration gap_;
  std::int64_t next_ = 0;
  Clock::time_point due_;
};

/// Prints a line for each microsecond of delay that it saw: that, and the tuples by each of the two measures.
class Delays final : public IOutput {
 public:
  explicit Delays(std::int64_t skipped) : skipped_(skipped) {}

  void declareState(StateDeclarer& /*state*/) override {}
  void start(const Config& /*config*/, StreamChannel& /*out*/) override {
    neighbour_ = context().taskIdsOf("source").at(context().taskIndex());
  }
  void execute(const Tuple& tuple) override {
    // Task n of each unit is on slave n, so a tuple from the other input has crossed between them.
    if (tuple.getInt(0) < skipped_ || tuple.sourceTask() == neighbour_) return;
    const Clock::duration now = Clock::now().time_since_epoch();
    const auto at = [&](int field) -> auto& {
      return counts_[std::min<std::size_t>((now - Clock::duration(tuple.getInt(field))) / 1us, counts_.size() - 1)];
    };
    ++at(2).first;
    ++at(1).second;
  }
  void end() override {
    for (std::size_t micros = 0; micros < counts_.size(); ++micros) {
      const auto [sinceSent, sinceIntended] = counts_[micros];
      if (sinceSent + sinceIntended > 0) std::cout << micros << ' ' << sinceSent << ' ' << sinceIntended << '\n';
    }
  }

 private:
  const std::int64_t skipped_;
  int neighbour_ = 0;
  std::vector<std::pair<int, int>> counts_{100000};
};

}  // namespace

int main(int argc, char** argv) {
  constexpr int kTasks = 2;
  std::int64_t rate = 100000;
  std::int64_t seconds = 10;
  CommandLine flags("Measures the delay of tuples over one edge, after a first second that is not counted.");
  flags.add("rate", rate, "tuples a second, in all").add("seconds", seconds, "to measure for").parse(argc, argv);
  const std::int64_t perTask = rate / kTasks;
  TopologyBuilder builder(Mode::Local, "latency");
  builder.setInput<Paced>("source", kTasks, (seconds + 1) * perTask, Clock::duration(1s) / perTask);
  builder.setOutput<Delays>("delays", kTasks, perTask).shuffleGrouping("source");
  return TopologySubmitter::submit(builder, flags);
}
