#include "time/input_clock.h"

namespace millrace {

using detail::kEndOfTime;
using detail::kNoTime;
using detail::saturatingAdd;

bool Lead::isTooLarge(std::int64_t time, std::uint64_t emitted, std::int64_t slowest, std::int64_t mostTime) {
  if (mostTime == 0) return false;
  if (history_.empty() || history_.back().first < time) history_.emplace_back(time, emitted);
  if (time <= slowest) history_.back().second = emitted;
  for (; !history_.empty() && history_.front().first <= slowest; history_.pop_front())
    emittedAtSlowest_ = history_.front().second;
  return time > saturatingAdd(slowest, mostTime) && emitted - emittedAtSlowest_ > kMostTuples;
}

class InputClock::Split final : public SplitClock {
 public:
  explicit Split(InputClock& clock) : clock_(clock) { clock.splits_.insert(this); }
  Split(const Split&) = delete;
  ~Split() override {
    if (clock_.selected_ == this) {
      clock_.collect();
      clock_.selected_ = nullptr;
    }
    clock_.splits_.erase(this);
  }

  void select() override {
    if (clock_.selected_ == this) return;
    clock_.collect();
    clock_.selected_ = this;
  }
  void setCaughtUp(bool now) override { isCaughtUp = now; }
  bool isAhead() override {
    return lead_.isTooLarge(latest, emitted, std::min(clock_.slowest_, clock_.progress_), clock_.mostLead_);
  }

  std::int64_t latest = kNoTime;
  std::uint64_t emitted = 0;
  bool hasEmitted = false;
  bool isCaughtUp = false;
  Duration quiet{};

 private:
  InputClock& clock_;
  Lead lead_;
};

InputClock::InputClock(const pb::EventTimePlan& plan, std::function<Emitted()> takeEmitted)
    : disorder_(plan.disorder_micros()),
      idleAfter_(std::chrono::milliseconds(plan.idle_millis())),
      mostLead_(plan.lead_millis() * 1000),
      takeEmitted_(std::move(takeEmitted)),
      whole_(std::make_unique<Split>(*this)) {
  selected_ = *splits_.begin();
  whole_->setCaughtUp(true);
}

InputClock::~InputClock() { selected_ = nullptr; }

std::unique_ptr<SplitClock> InputClock::openSplit() {
  whole_.reset();
  return std::make_unique<Split>(*this);
}

void InputClock::emitWatermark(std::int64_t watermark) {
  if (selected_ == nullptr) return;
  selected_->latest = std::max(selected_->latest, saturatingAdd(watermark, disorder_));
  selected_->hasEmitted = true;
}

void InputClock::collect() {
  const auto [latest, tuples] = takeEmitted_();
  const std::uint64_t added = tuples - std::exchange(emitted_, tuples);
  if (selected_ == nullptr || added == 0) return;
  selected_->latest = std::max(selected_->latest, latest);
  selected_->emitted += added;
  selected_->hasEmitted = true;
}

Mark InputClock::advance(Duration listened) {
  collect();
  // A task that has emitted may have spent the time waiting for those downstream, and that is no idleness.
  constexpr Duration kLongestBusyRound = 20ms;
  if (std::exchange(emittedAtAdvance_, emitted_) != emitted_) listened = std::min(listened, kLongestBusyRound);
  MarkFold fold;
  untilIdle_.reset();
  for (Split* split : splits_) {
    split->quiet = std::exchange(split->hasEmitted, false) || !split->isCaughtUp ? 0s : split->quiet + listened;
    const bool mayIdle = idleAfter_ > 0s && split->isCaughtUp;
    const bool isIdle = mayIdle && split->quiet >= idleAfter_;
    if (mayIdle && !isIdle) untilIdle_ = std::min(untilIdle_.value_or(idleAfter_), idleAfter_ - split->quiet);
    fold.add({std::min(split->latest, kEndOfTime - 2), isIdle});
  }
  const Mark latest = fold.result();
  progress_ = latest.isIdle ? kEndOfTime : latest.watermark;
  return {saturatingAdd(latest.watermark, -disorder_), latest.isIdle};
}

bool InputClock::isAhead(std::int64_t slowest) {
  slowest_ = slowest;
  return progress_ != kEndOfTime && lead_.isTooLarge(progress_, emitted_, slowest, mostLead_);
}

}  // namespace millrace
