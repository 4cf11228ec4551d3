#pragma once

#include <algorithm>
#include <deque>
#include <optional>

#include "base/clock.h"
#include "proto/frame.pb.h"

namespace millrace {

/// One end of the connection between two workers. ZeroMQ loses and reorders messages when it reconnects, so frames are
/// numbered, kept until they are acknowledged, and sent again from the first that is missing. Credit bounds how many.
template <class Frame>
class ReliableLink {
 public:
  static constexpr Duration kPatience = 15s;

  struct Verdict {
    /// The frame is the next in order: deliver it.
    bool accept = false;
    /// The peer found a gap: send all of `unacknowledged` again.
    bool resend = false;
    /// Send `status` now.
    bool answer = false;
  };

  /// The header for the next frame, which must then be given to `keep`.
  pb::LinkHeader stamp() {
    pb::LinkHeader header = baseHeader();
    header.set_sequence(++lastSent_);
    return header;
  }
  void keep(Frame frame) { unacknowledged_.push_back(std::move(frame)); }
  std::deque<Frame>& unacknowledged() { return unacknowledged_; }

  Verdict receive(const pb::LinkHeader& header) {
    Verdict verdict;
    silence_ = Duration::zero();
    while (!unacknowledged_.empty() && lastSent_ - unacknowledged_.size() < header.acknowledged()) {
      unacknowledged_.pop_front();
    }
    if (header.gap_in_round() == round_) {
      ++round_;
      verdict.resend = true;
    }
    verdict.accept = header.sequence() == received_ + 1;
    if (verdict.accept) ++received_;
    const bool isProbe = header.last_sent() > 0;
    owesAcknowledgement_ |= header.sequence() > 0 || isProbe;
    // The frames behind a gap would all report it; a probe does so again in case that report was lost.
    if (std::max(header.sequence(), header.last_sent()) > received_ && (isProbe || header.round() > gapReportedIn_)) {
      gapToReport_ = header.round();
      gapReportedIn_ = std::max(gapReportedIn_, header.round());
      verdict.answer = true;
    }
    return verdict;
  }

  /// Call regularly, with the time since the last call. Returns whether to send `status`.
  bool tick(Duration elapsed) {
    silence_ = unacknowledged_.empty() ? Duration::zero() : silence_ + elapsed;
    return owesAcknowledgement_ || !unacknowledged_.empty();
  }

  /// A header without a frame: an acknowledgement, and a probe that shows the peer whether it missed the newest frames.
  pb::LinkHeader status() {
    pb::LinkHeader header = baseHeader();
    if (!unacknowledged_.empty()) header.set_last_sent(lastSent_);
    header.set_gap_in_round(std::exchange(gapToReport_, 0));
    return header;
  }

  bool isBroken() const { return silence_ > kPatience; }

 private:
  pb::LinkHeader baseHeader() {
    pb::LinkHeader header;
    header.set_acknowledged(received_);
    header.set_round(round_);
    owesAcknowledgement_ = false;
    return header;
  }

  std::deque<Frame> unacknowledged_;
  std::uint64_t lastSent_ = 0;
  std::uint64_t round_ = 1;
  Duration silence_{};

  std::uint64_t received_ = 0;
  bool owesAcknowledgement_ = false;
  std::uint64_t gapToReport_ = 0;
  std::uint64_t gapReportedIn_ = 0;
};

}  // namespace millrace
