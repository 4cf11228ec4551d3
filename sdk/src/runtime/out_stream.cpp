#include "runtime/out_stream.h"

#include <millrace/limits.h>

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "runtime/output_task.h"
#include "values/unpacking.h"

namespace millrace {

void Stream::sendValues(std::span<const Value> values, detail::Envelope* envelope) {
  std::vector<std::string> storage(values.size());
  std::vector<detail::ValueView> views(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) views[i] = detail::viewOf(values[i], storage[i]);
  sendAny(views, envelope);
}

void Stream::sendDirect(int task, std::span<const detail::ValueView> values) {
  detail::Envelope envelope;
  envelope.task = task;
  sendAny(values, &envelope);
}

std::shared_ptr<const StreamInfo> describeStream(const pb::UnitPlan& unit, const pb::StreamPlan& stream) {
  auto info = std::make_shared<StreamInfo>();
  info->unit = unit.name();
  info->stream = stream.name();
  info->fields.assign(stream.fields().begin(), stream.fields().end());
  return info;
}

OutStream::OutStream(const pb::UnitPlan& unit, const pb::StreamPlan& stream, TaskId task, Tracker& tracker)
    : info_(describeStream(unit, stream)),
      isDirect_(stream.is_direct()),
      origin_{publicId(task), 0, nullptr},
      tracker_(tracker) {
  const auto time = std::ranges::find(stream.fields(), unit.event_time().field());
  awaitsFirstTime_ = !unit.event_time().field().empty() && time != stream.fields().end();
  if (awaitsFirstTime_) timeField_ = static_cast<std::size_t>(time - stream.fields().begin());
}

void OutStream::findShortcut() {
  struct Unread final : detail::Shortcut {
    bool take(const detail::ValueView* /*values*/) override { return true; }
  };
  // It has no state, so all can share it.
  static Unread unread;
  if (fused_.empty() && edges_.empty() && observers_.empty() && !isDirect_) shortcut_ = &unread;
  if (fused_.size() != 1 || !edges_.empty() || !observers_.empty()) return;
  handover_.consumer = fused_.front();
  handover_.info = info_.get();
  handover_.fields = info_->fields.size();
  handover_.sender = origin_.sender;
  detail::Shortcut* const own = fused_.front()->shortcut();
  shortcut_ = own != nullptr ? own : &handover_;
}

bool OutStream::Handover::take(const detail::ValueView* values) {
  consumer->executeFused(*info, {values, fields}, sender, {});
  return true;
}

void OutStream::noteTime(const detail::ValueView& time) {
  if (time.type != ValueType::Timestamp) {
    refuse(fmt::format("a tuple whose event time, the field '{}', is {} {}: it must be a timestamp",
                       info_->fields[timeField_], toString(time.type), detail::toValue(time).toString().substr(0, 60)));
  }
  latestTime_ = std::max(latestTime_, static_cast<std::int64_t>(time.word));
  if (std::exchange(awaitsFirstTime_, false)) update(closedWhen_);
}

void OutStream::makeRepeatable() {
  observe([this](const Tuple& tuple) {
    const std::string packed = detail::packAll(tuple.views());
    for (OutEdge& edge : edges_) edge.fixTurn(detail::hashBytes(packed.data(), packed.size()));
  });
}

void OutStream::prepare() {
  for (OutEdge& edge : edges_) edge.prepareCustomGrouping();
  if (edges_.size() != 1 || !fused_.empty() || !observers_.empty()) return;
  if (const std::optional<detail::Route> route = edges_.front().inlineRoute()) {
    inlineRoute_ = *route;
    fieldsIfInline_ = info_->fields.size();
  }
}

void OutStream::refuse(const std::string& problem) const {
  fail("unit '{}' cannot emit to stream '{}' {}", info_->unit, info_->stream, problem);
}

std::size_t OutStream::check(std::span<const detail::ValueView> values) const {
  if (closedWhen_ != nullptr) refuse(closedWhen_);
  if (values.size() != info_->fields.size()) {
    refuse(fmt::format("a tuple of {}: it declares {} ({})", counted(values.size(), "value"),
                       counted(info_->fields.size(), "field"), join(info_->fields)));
  }
  std::size_t size = 0;
  for (const detail::ValueView& value : values) size += detail::packedSize(value);
  if (size <= limits::kTupleBytes) return size;
  std::size_t payload = 0;
  for (const detail::ValueView& value : values) payload += value.isScalar() ? sizeof value.word : value.word;
  if (payload > limits::kTupleBytes)
    refuse(fmt::format("a tuple of {} bytes: the limit is {} MiB", payload, limits::kTupleBytes >> 20));
  return size;
}

void OutStream::chooseTask(const detail::Envelope* envelope) {
  if (envelope == nullptr || !envelope->task) refuse("without naming a task: the stream is direct, so use emitDirect");
  if (!isDirect_) refuse("with emitDirect: declare it with declareDirectStream");
  bool isRead = false;
  for (OutEdge& edge : edges_) isRead |= edge.chooseTask(*envelope->task);
  if (!isRead)
    refuse(fmt::format("for task {}, which does not read it; context().consumers() and taskIdsOf say which do",
                       *envelope->task));
}

void OutStream::sendAny(std::span<const detail::ValueView> values, detail::Envelope* envelope) {
  if (envelope == nullptr && values.size() == inlineFields_ && !values.empty() && timeField_ == SIZE_MAX &&
      sendInline<false>(0, values))
    return;
  const std::size_t size = check(values);
  if (timeField_ < values.size()) noteTime(values[timeField_]);
  if (tapped_ > 0) [[unlikely]] {
    tap_(Tuple(*info_, values));
    if (--tapped_ == 0) update(closedWhen_);
  }
  if (shortcutFields_ > 0 && envelope == nullptr && shortcut_->take(values.data())) return emitted_.add();
  // Whatever can throw comes before the tuple is in any tree or batch.
  if (isDirect_ || (envelope != nullptr && envelope->task)) chooseTask(envelope);
  for (OutEdge& edge : edges_) {
    if (edge.isCustom()) edge.askCustomGrouping(Tuple(*info_, values, &origin_));
  }
  Tracker* const tracker =
      (envelope != nullptr || tracker_.isAnchoring()) && tracker_.beginEmit(envelope) ? &tracker_ : nullptr;
  emitted_.add();
  for (const Observer& observer : observers_) observer(Tuple(*info_, values, &origin_));
  std::vector<int>* const receivers = envelope != nullptr ? envelope->receivers : nullptr;
  for (OutEdge& edge : edges_) edge.send(values, size, tracker, receivers);
  if (receivers != nullptr) {
    for (const OutputTask* consumer : fused_) receivers->push_back(publicId(consumer->id()));
  }
  for (OutputTask* consumer : fused_)
    consumer->executeFused(*info_, values, origin_.sender, tracker != nullptr ? tracker->mint() : "");
  if (tracker != nullptr) tracker->endEmit();
}

}  // namespace millrace
