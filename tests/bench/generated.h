#pragma once

#include <millrace/millrace.h>

#include <algorithm>
#include <cstdint>
#include <iostream>

// An input that makes tuples from their numbers, and an output that adds up a number for each.
namespace millrace::bench {

/// A number below `bound` that looks random.
inline std::uint64_t scattered(std::int64_t number, std::uint64_t bound) {
  std::uint64_t bits = static_cast<std::uint64_t>(number) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 29)) * 0xBF58476D1CE4E5B9;
  return (bits >> 32) * bound >> 32;
}

/// Calls `emit(number, channel)` for each number below `count`, in all its tasks together.
template <class Emit>
class Generated final : public IInput {
 public:
  Generated(std::vector<std::string> fields, std::int64_t count, std::int64_t perCall, Emit emit)
      : fields_(std::move(fields)), count_(count), perCall_(perCall), emit_(std::move(emit)) {}

  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare(fields_); }
  void declareState(StateDeclarer& state) override {
    state.position("call", call_);
    state.bounded();
  }
  void start(const Config& /*config*/, StreamChannel& /*out*/) override {
    tasks_ = context().taskCount();
    index_ = context().taskIndex();
  }
  [[gnu::flatten]] void nextTuple() override {
    const std::int64_t first = (call_++ * tasks_ + index_) * perCall_;
    const std::int64_t end = std::min(first + perCall_, count_);
    StreamChannel& out = channel();
    if (first >= end) return out.emitEnd();
    for (std::int64_t number = first; number < end; ++number) emit_(number, out);
  }

 private:
  const std::vector<std::string> fields_;
  const std::int64_t count_;
  const std::int64_t perCall_;
  Emit emit_;
  std::int64_t call_ = 0;
  std::int64_t tasks_ = 1;
  std::int64_t index_ = 0;
};

template <class Emit>
UnitDefinition& generate(TopologyBuilder& builder, int tasks, std::vector<std::string> fields, std::int64_t count,
                         Emit emit, std::int64_t perCall = 100) {
  return builder.setInput<Generated<Emit>>("source", tasks, std::move(fields), count, perCall, std::move(emit));
}

/// Equal for equal results, in any order. The lines that tasks print add up.
struct Digest {
  void add(std::uint64_t number) {
    ++rows;
    sum += number;
  }
  void print() const { std::cout << rows << ' ' << sum << '\n'; }

  std::uint64_t rows = 0;
  std::uint64_t sum = 0;
};

template <class Weigh>
class Digesting final : public IOutput {
 public:
  explicit Digesting(Weigh weigh) : weigh_(std::move(weigh)) {}

  void declareState(StateDeclarer& state) override { state.member("digest", digest_); }
  void execute(const Tuple& tuple) override { digest_.add(weigh_(tuple)); }
  void end() override { digest_.print(); }

 private:
  Weigh weigh_;
  Digest digest_;
};

template <class Weigh>
UnitDefinition& digest(TopologyBuilder& builder, int tasks, Weigh weigh) {
  return builder.setOutput<Digesting<Weigh>>("digest", tasks, std::move(weigh));
}

}  // namespace millrace::bench
