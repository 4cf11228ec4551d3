#include <absl/container/flat_hash_map.h>

#include "tests/bench/generated.h"

using namespace millrace;
using namespace millrace::bench;
using namespace std::chrono_literals;

namespace {

struct Job {
  std::int64_t tuples = 50000000;
  std::int64_t keys = 10000;
  std::chrono::milliseconds length = 10s;
  std::chrono::milliseconds slide{0};

  std::int64_t keyOf(std::int64_t number) const { return static_cast<std::int64_t>(scattered(number, keys)); }
  static std::int64_t valueOf(std::int64_t number) { return number & 1023; }
  static std::chrono::milliseconds timeOf(std::int64_t number) { return std::chrono::milliseconds(number / 1000); }
};

std::uint64_t weigh(std::chrono::milliseconds start, std::int64_t key, std::int64_t sum) {
  return static_cast<std::uint64_t>(sum) * static_cast<std::uint64_t>(key + 3 * start.count() + 1);
}

/// One thread and no engine, for tumbling windows whose tuples are in order.
void sumPlainly(const Job& job) {
  absl::flat_hash_map<std::int64_t, std::int64_t> sums;
  Digest digest;
  std::chrono::milliseconds start{0};
  const auto close = [&] {
    for (const auto& [key, sum] : sums) digest.add(weigh(start, key, sum));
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
  generate(builder, kTasks, {"key", "value", "time"}, job.tuples, [job](std::int64_t number, StreamChannel& out) {
    out.emit(job.keyOf(number), Job::valueOf(number), Timestamp(Job::timeOf(number)));
  }).eventTime({"time"});
  builder.window("sums", kTasks, "source", window, {Aggregate::sum("value")});
  digest(builder, kTasks, [](const Tuple& row) {
    return weigh(std::chrono::floor<std::chrono::milliseconds>(row.getTimestamp(0).time_since_epoch()), row.getInt(2),
                 row.getInt(3));
  }).localOrShuffleGrouping("sums");
  return TopologySubmitter::submit(builder, flags);
}
