#include "runtime/task_channel.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"

namespace millrace {

TaskChannel::TaskChannel(const pb::UnitPlan& plan, TaskId task, Tracker& tracker, ChainCommons& chain,
                         std::function<void()> onEmitEnd)
    : plan_(plan), tracker_(tracker), chain_(chain), onEmitEnd_(std::move(onEmitEnd)) {
  for (const pb::StreamPlan& stream : plan.streams()) {
    all_.push_back(&streams_.emplace_back(plan, stream, task, tracker));
    if (stream.name() == kDefaultStream) defaultStream_ = all_.back();
  }
}

Stream& TaskChannel::stream(std::string_view name) {
  if (const auto found = std::ranges::find(all_, name, &OutStream::name); found != all_.end()) return **found;
  std::vector<std::string_view> declared(all_.size());
  std::ranges::transform(all_, declared.begin(), &OutStream::name);
  millrace::fail("unit '{}' has no stream '{}'; its declareOutputFields declares {}", plan_.name(), name,
                 declared.empty() ? "none" : join(declared));
}

void TaskChannel::emitWatermark(Timestamp watermark) {
  if (!plan_.has_event_time() || plan_.event_time().is_absent())
    millrace::fail("emitWatermark is for an input that was given eventTime, which '{}' is not", plan_.name());
  chain_.inputClock->emitWatermark(detail::microsOf(watermark));
}

void TaskChannel::connect(const std::type_info* /*unitClass*/, std::string_view /*unit*/, std::string_view /*stream*/) {
  millrace::fail("addOutputTo works only within toOutput");
}

}  // namespace millrace
