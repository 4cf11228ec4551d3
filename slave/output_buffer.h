#pragma once

#include <cstdint>
#include <deque>
#include <string_view>

#include "proto/slave.pb.h"

namespace millrace {

/// What one worker has printed that the master has not confirmed yet, as numbered chunks.
class OutputBuffer {
 public:
  static constexpr std::size_t kCapacity = std::size_t{4} << 20;

  void append(bool isStderr, std::string_view text, std::string_view unit = {});
  void dropExcess();

  void confirm(std::uint64_t nextChunk);

  /// Adds the oldest chunks to `status`.
  void offer(pb::WorkerStatus& status);
  /// Whether there are chunks to offer, and no offer is waiting for its receipt.
  bool wantsToSend() const { return !chunks_.empty() && first_ >= offeredEnd_; }

  bool isFull() const { return bytes_ >= kCapacity; }
  std::uint64_t first() const { return first_; }
  std::uint64_t end() const { return first_ + chunks_.size(); }

 private:
  void popFront();

  std::deque<pb::OutputChunk> chunks_;
  std::uint64_t first_ = 0;
  std::uint64_t offeredEnd_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace millrace
