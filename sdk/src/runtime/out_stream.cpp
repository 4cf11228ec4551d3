#include "runtime/out_stream.h"

#include <millrace/limits.h>

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "runtime/task.h"
#include "values/key.h"
#include "values/unpacking.h"

namespace millrace {

void Stream::emitValues(std::span<const Value> values) {
  std::vector<std::string> storage(values.size());
  std::vector<detail::ValueView> views(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) views[i] = detail::viewOf(values[i], storage[i]);
  sendAny(views);
}

std::shared_ptr<const StreamInfo> describeStream(const pb::UnitPlan& unit, const pb::StreamPlan& stream) {
  auto info = std::make_shared<StreamInfo>();
  info->unit = unit.name();
  info->stream = stream.name();
  info->fields.assign(stream.fields().begin(), stream.fields().end());
  return info;
}

void OutStream::addEdge(const Layout& layout, EdgeId id, std::vector<detail::BatchCursor*> targets,
                        std::uint32_t firstTurn) {
  const pb::EdgePlan& plan = layout.edge(id);
  const std::vector<EdgeId>& incoming = layout.edgesInto(plan.to_unit());
  Edge& edge = edges_.emplace_back();
  edge.targets = std::move(targets);
  detail::Route& route = edge.route;
  route.targets = edge.targets.data();
  route.targetCount = static_cast<std::uint32_t>(edge.targets.size());
  route.nextTarget = firstTurn % route.targetCount;
  route.edgeAtReceiver = static_cast<std::uint8_t>(std::ranges::find(incoming, id) - incoming.begin());
  route.byKey = plan.grouping() == pb::FIELDS && route.targetCount > 1;
  route.carriesHash = layout.unit(plan.to_unit()).has_keyed_state();
  if (route.byKey || route.carriesHash) edge.keys.assign(plan.keys().begin(), plan.keys().end());
  if (edge.keys.size() == 1) route.soleKey = edge.keys.front();
}

void OutStream::open() {
  closedWhen_ = nullptr;
  if (tally_ != nullptr || edges_.size() != 1 || !fused_.empty() || edges_.front().keys.size() > 1) return;
  inlineRoute_ = edges_.front().route;
  inlineFields_ = info_->fields.size();
}

void OutStream::close(const char* when) {
  if (closedWhen_ == nullptr) closedWhen_ = when;
  inlineFields_ = 0;
}

void OutStream::refuse(const std::string& problem) const {
  fail("unit '{}' cannot emit to stream '{}' {}", info_->unit, info_->stream, problem);
}

void OutStream::sendAny(std::span<const detail::ValueView> values) {
  if (closedWhen_ != nullptr) refuse(closedWhen_);
  if (values.size() != info_->fields.size()) {
    refuse(fmt::format("{}: it declares {} ({})", "a tuple of " + counted(values.size(), "value"),
                       counted(info_->fields.size(), "field"), join(info_->fields)));
  }
  std::size_t size = 0;
  std::size_t payload = 0;
  for (const detail::ValueView& value : values) {
    size += detail::packedSize(value);
    payload += value.isScalar() ? sizeof value.word : value.word;
  }
  if (payload > limits::kTupleBytes) {
    refuse(fmt::format("a tuple of {} bytes: the limit is {} MiB", payload, limits::kTupleBytes >> 20));
  }
  emitted_.add(1);
  if (tally_ != nullptr) [[unlikely]] {
    const std::string packed = detail::packAll(values);
    tally_->add(name() + packed);
    for (Edge& edge : edges_)
      edge.route.nextTarget = detail::hashBytes(packed.data(), packed.size()) % edge.route.targetCount;
  }
  for (Edge& edge : edges_) {
    edge.route.write(values, size, edge.keys.empty() ? 0 : detail::hashKey(values, edge.keys, keyBytes_));
  }
  for (Task* consumer : fused_) consumer->executeFused(Tuple(*info_, values));
}

}  // namespace millrace
