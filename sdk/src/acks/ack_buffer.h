#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "runtime/exchange.h"

namespace millrace {

/// A message's tuples form a tree. Each tuple has a random number, which is XORed into the message's sum once when the
/// tuple is made and once when it is acked; so the sum is 0 exactly when every tuple is acked.
///
/// This is a tuple's share in one tree, and in the same form an ack or a fail on its way to the input.
struct Anchor {
  /// From the top: whether this is a fail (1 bit), the input task (12), the generation (27) and slot (24) of the
  /// message.
  std::uint64_t root;
  std::uint64_t value;

  static constexpr std::uint64_t kFail = std::uint64_t{1} << 63;
  static constexpr unsigned kTaskShift = 51;
  static constexpr unsigned kSlotBits = 24;

  TaskId input() const { return static_cast<TaskId>((root & ~kFail) >> kTaskShift); }
};

/// Collects a chain's acks, to send them to each input task in batches.
class AckBuffer {
 public:
  explicit AckBuffer(Exchange& exchange) : exchange_(exchange) {}

  void add(const Anchor& ack) {
    if (latest_ == nullptr || latestInput_ != ack.input()) {
      latestInput_ = ack.input();
      latest_ = &byInput_[latestInput_];
    }
    latest_->append(reinterpret_cast<const char*>(&ack), sizeof ack);
    if (latest_->size() >= kBatchBytes) flush();
  }

  void flush() {
    if (std::exchange(latest_, nullptr) == nullptr) return;
    for (auto& [input, acks] : byInput_) {
      if (!acks.empty()) exchange_.acknowledge(input, acks);
      acks.clear();
    }
  }

 private:
  static constexpr std::size_t kBatchBytes = 32 << 10;

  Exchange& exchange_;
  std::map<TaskId, std::string> byInput_;
  /// Null while all are empty.
  std::string* latest_ = nullptr;
  TaskId latestInput_ = 0;
};

}  // namespace millrace
