#pragma once

#include <millrace/detail/agenda.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace millrace {

/// The watermark of a task that is fed only by inputs without event time.
inline constexpr std::int64_t kTimeless = detail::kEndOfTime - 1;

/// What a task says of its event time.
struct Mark {
  std::int64_t watermark = detail::kNoTime;
  bool isIdle = false;

  bool operator==(const Mark&) const = default;
};

/// Makes one mark of several: the least of the active ones, or if all are idle the greatest.
class MarkFold {
 public:
  void add(Mark mark) {
    if (mark.isIdle) idle_ = std::max(idle_, mark.watermark);
    if (!mark.isIdle) active_ = std::min(active_, mark.watermark);
    hasActive_ |= !mark.isIdle;
  }
  Mark result() const { return {hasActive_ ? active_ : idle_, !hasActive_}; }

 private:
  bool hasActive_ = false;
  std::int64_t active_ = detail::kEndOfTime;
  std::int64_t idle_ = detail::kNoTime;
};

/// A task's mark from those of its channels. One that has ended or is timeless counts for nothing, so that it does not
/// make the tuples of an idle one late.
class WatermarkMerger {
 public:
  explicit WatermarkMerger(std::size_t channels) : channels_(channels) {}

  void update(std::size_t channel, Mark mark) { channels_[channel].mark = mark; }
  void end(std::size_t channel) { channels_[channel].hasEnded = true; }

  /// Its watermark may be below an earlier one.
  Mark merged() const {
    MarkFold fold;
    bool hasTime = false;
    for (const Channel& channel : channels_) {
      if (channel.hasEnded || channel.mark.watermark == kTimeless) continue;
      fold.add(channel.mark);
      hasTime = true;
    }
    return hasTime ? fold.result() : Mark{kTimeless, true};
  }

 private:
  struct Channel {
    Mark mark;
    bool hasEnded = false;
  };

  std::vector<Channel> channels_;
};

}  // namespace millrace
