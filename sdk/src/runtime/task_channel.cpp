#include "runtime/task_channel.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"

namespace millrace {

TaskChannel::TaskChannel(const pb::UnitPlan& plan, TaskId task, Tracker& tracker, std::function<void()> onEmitEnd)
    : unit_(plan.name()), tracker_(tracker), onEmitEnd_(std::move(onEmitEnd)) {
  for (const pb::StreamPlan& stream : plan.streams()) {
    all_.push_back(&streams_.emplace_back(plan, stream, task, tracker));
    if (stream.name() == kDefaultStream) defaultStream_ = all_.back();
  }
}

Stream& TaskChannel::stream(std::string_view name) {
  if (const auto found = std::ranges::find(all_, name, &OutStream::name); found != all_.end()) return **found;
  std::vector<std::string_view> declared(all_.size());
  std::ranges::transform(all_, declared.begin(), &OutStream::name);
  millrace::fail("unit '{}' has no stream '{}'; its declareOutputFields declares {}", unit_, name,
                 declared.empty() ? "none" : join(declared));
}

void TaskChannel::connect(const std::type_info* /*unitClass*/, std::string_view /*unit*/, std::string_view /*stream*/) {
  millrace::fail("addOutputTo works only within toOutput");
}

}  // namespace millrace
