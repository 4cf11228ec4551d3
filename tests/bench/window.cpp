#include <absl/container/flat_hash_map.h>
#include <millrace/millrace.h>

#include <iostream>

using namespace millrace;
using namespace std::chrono_literals;

namespace {

struct Job {
  std::int64_t tuples = 50000000;
  std::int64_t keys = 10000;
  std::chrono::milliseconds length = 10s;
  std::chrono::milliseconds slide{0};

  std::int64_t keyOf(std::int64_t number) const {
    std::uint64_t bits = static_cast<std::uint64_t>(number) * 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 29)) * 0xBF58476D1CE4E5B9;
    return static_cast<std::int64_t>((bits >> 32) * static_cast<std::uint64_t>(keys) >> 32);
  }
  static std::int64_t valueOf(std::int64_t number) { return number & 1023; }
  static std::chrono::milliseconds timeOf(std::int64_t number) { return std::chrono::milliseconds(number / 1000); }
};

/// Equal for equal results, in any order.
struct Digest {
  void add(std::chrono::milliseconds start, std::int64_t key, std::int64_t sum) {
    ++rows;
    mixed += static_cast<std::uint64_t>(sum) * static_cast<std::uint64_t>(key + 3 * start.count() + 1);
  }
  void print() const { std::cout << rows << ' ' << mixed << '\n'; }

  std::int64_t rows = 0;
  std::uint64_t mixed = 0;
};

class Numbers : public IInput {
 public:
  explicit Numbers(const Job& job) : job_(job) {}
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"key", "value", "time"}); }
  void declareState(StateDeclarer& state) override {
    state.position("block", block_);
    state.bounded();
  }
  void start(const Config& /*config*/, StreamChannel& /*out*/) override {
    tasks_ = context().taskCount();
    index_ = context().taskIndex();
  }
  void nextTuple() override {
    constexpr std::int64_t kBlock = 100;
    const std::int64_t first = (block_++ * tasks_ + index_) * kBlock;
    StreamChannel& out = channel();
    if (first >= job_.tuples) return out.emitEnd();
    for (std::int64_t number = first; number < std::min(first + kBlock, job_.tuples); ++number)
      out.emit(job_.keyOf(number), Job::valueOf(number), Timestamp(Job::timeOf(number)));
  }

 private:
  const Job job_;
  std::int64_t block_ = 0;
  std::int64_t tasks_ = 1;
  std::int64_t index_ = 0;
};

class Digests : public IOutput {
 public:
  void declareState(StateDeclarer& state) override { state.member("digest", digest_); }
  void execute(const Tuple& row) override {
    digest_.add(std::chrono::floor<std::chrono::milliseconds>(row.getTimestamp(0).time_since_epoch()), row.getInt(2),
                row.getInt(3));
  }
  void end() override { digest_.print(); }

 private:
  Digest digest_;
};

/// One thread and no engine, for tumbling windows whose tuples are in order.
void sumPlainly(const Job& job) {
  absl::flat_hash_map<std::int64_t, std::int64_t> sums;
  Digest digest;
  std::chrono::milliseconds start{0};
  const auto close = [&] {
    for (const auto& [key, sum] : sums) digest.add(start, key, sum);
    sums.clear();
    start += job.length;
  };
  for (std::int64_t number = 0; number < job.tuples; ++number) {
    if (Job::timeOf(number) >= start + job.length) close();
    sums[job.keyOf(number)] += Job::valueOf(number);
  }
  close();
  digest.print();
}

}  // namespace

int main(int argc, char** argv) {
  Job job;
  bool isPlain = false;
  bool combines = true;
  CommandLine flags(
      "Sums values by key and window, at 1,000 tuples to the millisecond. Prints each task's rows and their digest.");
  flags.add("tuples", job.tuples, "how many")
      .add("keys", job.keys, "how many")
      .add("length", job.length, "of the windows")
      .add("slide", job.slide, "by default their length")
      .add("combining", combines, "combine before the keyed edge")
      .add("plain", isPlain, "run the plain loop, and no engine")
      .parse(argc, argv);
  if (isPlain) {
    sumPlainly(job);
    return 0;
  }
  constexpr int kTasks = 2;
  Window window = Window::sliding(job.length, job.slide > 0ms ? job.slide : job.length).on("time").by({"key"});
  window.combines = combines;
  TopologyBuilder builder(Mode::Local, "window");
  builder.setInput<Numbers>("numbers", kTasks, job).eventTime({"time"});
  builder.window("sums", kTasks, "numbers", window, {Aggregate::sum("value")});
  builder.setOutput<Digests>("digests", kTasks).localOrShuffleGrouping("sums");
  return TopologySubmitter::submit(builder, flags);
}
