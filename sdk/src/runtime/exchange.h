#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "base/clock.h"
#include "time/watermark_merger.h"
#include "topology/layout.h"

namespace millrace {

/// Readable bytes before every batch's records, so that a key can be loaded as the 16 bytes that end with it.
inline constexpr std::size_t kBatchHeadroom = 16;

/// What one task sends another: tuples, or a marker that keeps its place among them.
struct Batch {
  enum class Kind : std::uint8_t { Tuples, End, Barrier, Watermark };

  Kind kind = Kind::Tuples;
  TaskId sender = 0;
  /// The sender had to wait for credit first.
  bool starved = false;
  std::uint64_t checkpoint = 0;
  std::string_view records;
  /// Keeps `records` alive.
  std::shared_ptr<const void> memory;
  Mark mark{};
  /// The sender wants the receiver's own, once that has taken in this one.
  bool asksForWatermark = false;
  /// Of the network that it came over.
  Duration roundTrip{};
};

/// From an input task, how far it has got. From an output task, its watermark.
struct TimeNews {
  TaskId from;
  std::int64_t time;
};

/// Carries batches and credit between tasks. Any thread may call it, and no call blocks.
class Exchange {
 public:
  virtual void send(TaskId receiver, Batch batch) = 0;
  /// Lets `sender` send to `receiver` until it has sent `limit` bytes in all.
  virtual void grant(TaskId sender, TaskId receiver, std::uint64_t limit) = 0;
  /// Takes packed `Anchor`s to an input task.
  virtual void acknowledge(TaskId input, std::string_view acks) = 0;
  virtual void tellTime(TaskId task, TimeNews news) = 0;

 protected:
  ~Exchange() = default;
};

}  // namespace millrace
