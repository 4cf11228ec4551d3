// Loads many keys into keyed state, then changes 1% of them a second until it is stopped. At the end the input prints
// what it sent and each task what it holds, as `sent|held KEYS TOTAL DIGEST`; the tasks' lines must add up to the
// input's. After a restore the input prints `last T` and each task `first T`: when the flow stopped and went on.
#include <millrace/millrace.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ostream>
#include <utility>

using namespace millrace;

namespace {

/// Sums that wrap around. The digest tells whether each amount is under its own key.
struct Audit {
  std::uint64_t total = 0;
  std::uint64_t digest = 0;

  void add(std::int64_t key, std::int64_t amount) {
    const std::uint64_t spread = static_cast<std::uint64_t>(key + 1) * 0x9E3779B97F4A7C15;
    total += static_cast<std::uint64_t>(amount);
    digest += static_cast<std::uint64_t>(amount) * (spread ^ (spread >> 29));
  }
  void print(std::ostream& out, const char* what, std::size_t keys) const {
    out << what << ' ' << keys << ' ' << total << ' ' << digest << '\n';
  }
};

std::int64_t unixMicros() { return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1); }

class Changes : public IInput {
 public:
  explicit Changes(std::int64_t keys) : keys_(keys) {}

  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"key", "amount"}); }
  void declareState(StateDeclarer& state) override {
    state.position("next", next_);
    state.member("emitted-at", emittedAt_);
  }

  void nextTuple() override {
    if (std::exchange(isFresh_, false) && emittedAt_ > 0) context().output() << "last " << emittedAt_ << '\n';
    emittedAt_ = unixMicros();
    const bool isLoading = next_ < keys_;
    for (const std::int64_t stop = next_ + keys_ / 100 / kStepsPerSecond; next_ < stop; ++next_)
      channel().emit(keyOf(next_), amountOf(next_));
    if (isLoading) return;
    // Time spent blocked is made up for only briefly, so that no burst follows it.
    const Clock::time_point now = Clock::now();
    due_ = std::max(due_, now - 10 * kStep) + kStep;
    if (due_ > now) context().idleFor(due_ - now);
  }

  void end() override {
    Audit audit;
    for (std::int64_t number = 0; number < next_; ++number) audit.add(keyOf(number), amountOf(number));
    audit.print(context().output(), "sent", static_cast<std::size_t>(std::min(next_, keys_)));
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int kStepsPerSecond = 100;
  static constexpr std::chrono::milliseconds kStep{1000 / kStepsPerSecond};

  std::int64_t keyOf(std::int64_t number) const { return number % keys_; }
  static std::int64_t amountOf(std::int64_t number) { return 1 + number % 7; }

  std::int64_t keys_;
  std::int64_t next_ = 0;
  std::int64_t emittedAt_ = 0;
  bool isFresh_ = true;
  Clock::time_point due_;
};

class Sums : public IOutput {
 public:
  void declareState(StateDeclarer& state) override { state.keyed("sums", sums_); }
  void execute(const Tuple& tuple) override {
    if (std::exchange(isFresh_, false)) context().output() << "first " << unixMicros() << '\n';
    sums_.value() += tuple.getInt(1);
  }
  void end() override {
    Audit audit;
    sums_.forEach([&](const Tuple& key, std::int64_t sum) { audit.add(key.getInt(0), sum); });
    audit.print(context().output(), "held", sums_.size());
  }

 private:
  KeyedValue<std::int64_t> sums_;
  bool isFresh_ = true;
};

}  // namespace

int main(int argc, char** argv) {
  constexpr std::int64_t kFewestKeys = 10'000;
  std::int64_t keys = 10'000'000;
  int tasks = 2;
  CommandLine flags("Loads keyed state, then changes 1% of it a second until it is stopped.");
  flags.add("keys", keys, "the number of keys; fewer than 10000 count as 10000")
      .add("parallelism", tasks, "the number of tasks that hold them")
      .parse(argc, argv);

  TopologyBuilder builder(Mode::Local, "large-state");
  builder.setGuarantee(Guarantee::ExactlyOnce);
  builder.setInput<Changes>("changes", 1, std::max(keys, kFewestKeys));
  builder.setOutput<Sums>("sums", tasks).fieldsGrouping("changes", {"key"});
  return TopologySubmitter::submit(builder, flags);
}
