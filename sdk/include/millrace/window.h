#pragma once

#include <millrace/aggregate.h>
#include <millrace/fields_declarer.h>
#include <millrace/stream_channel.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

// What `TopologyBuilder::window`, the joins and `deduplicate` are told.
namespace millrace {

/// A stream to read: `"unit"`, or `{"unit", "stream"}`.
struct Source {
  Source(const char* unitName) : unit(unitName) {}
  Source(std::string unitName, std::string streamName = std::string(kDefaultStream))
      : unit(std::move(unitName)), stream(std::move(streamName)) {}

  std::string unit;
  std::string stream{kDefaultStream};
};

/// How tuples are cut into windows. One by time needs `on` or `onProcessingTime`. It starts at a multiple of its slide
/// since 1970, and holds the times from its start to before its end.
struct Window {
  enum class Kind { ByTime, Session, Count };
  using Span = std::chrono::microseconds;

  static Window tumbling(Span length) { return sliding(length, length); }
  static Window sliding(Span length, Span slide) { return {Kind::ByTime, length.count(), slide.count()}; }
  /// Ends `gap` after its last tuple. Tuples that are just that far apart are in one session.
  static Window session(Span gap) { return {Kind::Session, gap.count(), gap.count()}; }
  /// By the order in which a key's tuples arrive. Its bounds count those from 0.
  static Window tumblingCount(std::int64_t tuples) { return slidingCount(tuples, tuples); }
  /// After each `slide` tuples, the last `tuples` of them.
  static Window slidingCount(std::int64_t tuples, std::int64_t slide) { return {Kind::Count, tuples, slide}; }

  /// By event time, which is this field.
  Window& on(std::string field) {
    timeField = std::move(field);
    return *this;
  }
  Window& onProcessingTime() {
    isByProcessingTime = true;
    return *this;
  }
  /// A window for each value of these fields. Without keys, one task does all the work.
  Window& by(std::vector<std::string> fields) {
    keys = std::move(fields);
    return *this;
  }
  /// Moves the starts, such as days that begin at midnight in another zone.
  Window& shiftedBy(Span shift) {
    offset = shift.count();
    return *this;
  }
  /// Sends every tuple across the keyed edge by itself.
  Window& withoutCombining() {
    combines = false;
    return *this;
  }

  Kind kind;
  /// In microseconds, or in tuples.
  std::int64_t length;
  std::int64_t slide;
  std::int64_t offset = 0;
  std::string timeField{};
  bool isByProcessingTime = false;
  std::vector<std::string> keys{};
  bool combines = true;
};

/// All that was in one window. It lasts for the call that gets it.
struct WindowContents {
  /// Has no fields if the window has no keys.
  const Tuple& key;
  /// Timestamps, or for a window by count integers.
  Value start;
  Value end;
  /// By event time if the window is, and else as they arrived.
  std::span<const OwnedTuple> tuples;
};
using WindowFunction = std::function<void(const WindowContents&, StreamChannel&)>;

/// One of the two streams of a join. Tuples match if their `keys` are equal, and none is null.
struct JoinSide {
  Source source;
  std::vector<std::string> keys;
  /// The field with its event time. A table join needs none.
  std::string time{};
};

/// What a table join does with a tuple whose key is not in the table.
enum class Unmatched { KeepWithNulls, Drop };

/// For how long a key counts as seen.
struct Deduplication {
  std::vector<std::string> keys;
  /// After the tuple that was let through. 0 is for ever.
  std::chrono::microseconds within{0};
  /// The field with the event time that `within` is in. If empty, it is in processing time.
  std::string time{};
};

}  // namespace millrace
