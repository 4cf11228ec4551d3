#pragma once

#include <optional>

#include "acks/ack_buffer.h"
#include "metrics/time_split.h"
#include "runtime/activity.h"
#include "runtime/environment.h"
#include "runtime/inbox.h"
#include "runtime/outbox.h"
#include "time/input_clock.h"

namespace millrace {

/// What the tasks of one chain share.
struct ChainCommons final : Outbox::Listener {
  explicit ChainCommons(Environment& shared)
      : environment(shared),
        outbox(shared.exchange, shared.flushers, shared.muted, *this),
        acks(shared.exchange),
        trail(shared.trail) {}

  /// Whether a loop over callbacks should return to the chain, which has something else to do.
  bool shouldYield() const { return isCalledBack() || (yieldAt && isPast(*yieldAt)); }
  /// The same where there is no `yieldAt`.
  bool isCalledBack() const { return mustYield || inbox.needsAttention(); }
  /// Sends all that waits, before the thread does.
  void flush() {
    outbox.flush();
    acks.flush();
  }
  void needsSettling() { unsettled = mustYield = true; }

  void onWaiting(bool isWaiting) override {
    if (isWaiting) acks.flush();
    time.enter(isWaiting ? TimeSplit::kBlocked : TimeSplit::kBusy);
    // The receiver needs its turn to earn the credit.
    trail.show(isWaiting ? nullptr : current.load(std::memory_order_relaxed));
  }
  void onOverdraft() override { mustYield = true; }

  Environment& environment;
  Inbox inbox;
  Outbox outbox;
  AckBuffer acks;
  CurrentActivity current{nullptr};
  Trail::Walker trail;
  TimeSplit time;

  /// For an input at the head.
  std::optional<InputClock> inputClock;
  /// No receiver's watermark is past both this and the chain's own.
  std::int64_t safeFrom = detail::kNoTime;

  bool mustYield = false;
  std::optional<Time> yieldAt;
  /// When to ask the input at the head for tuples again, or to call the `idle` of an output there.
  std::optional<Time> idleUntil;
  /// Or sooner, once this is readable.
  int idleDescriptor = -1;
  /// Some task's `settle` has work to do.
  bool unsettled = false;

 private:
  /// The exact clock costs as much as a small callback, so it is read only when the coarse one is close.
  bool isPast(Time deadline) const {
    return environment.setup.manual != nullptr || (coarseNow() + kCoarseness >= deadline && Clock::now() >= deadline);
  }
};

}  // namespace millrace
