#include "runtime/out_edge.h"

#include <algorithm>

#include "base/fail.h"
#include "values/key.h"

namespace millrace {

OutEdge::OutEdge(ChainCommons& chain, EdgeId id, TaskId sender)
    : environment_(chain.environment),
      plan_(environment_.layout().edge(id)),
      sender_(sender),
      grouping_(plan_.grouping()) {
  const Layout& layout = environment_.layout();
  const Layout::Receivers receivers = layout.receivers(id, sender, environment_.setup.workerOfTask);
  for (const TaskId receiver : receivers.ofMarkersOnly) chain.outbox.writer(sender, receiver);
  for (const TaskId receiver : receivers.ofTuples) {
    targets_.push_back(&chain.outbox.writer(sender, receiver));
    targetIds_.push_back(publicId(receiver));
  }
  const std::vector<EdgeId>& incoming = layout.edgesInto(plan_.to_unit());
  const bool hasChoice = targets_.size() > 1;
  route_.targets = targets_.data();
  route_.targetCount = static_cast<std::uint32_t>(targets_.size());
  route_.nextTarget = layout.indexOf(sender) % route_.targetCount;
  route_.firstTask = publicId(receivers.ofTuples.front());
  route_.edgeAtReceiver = static_cast<std::uint8_t>(std::ranges::find(incoming, id) - incoming.begin());
  route_.byKey = grouping_ == pb::FIELDS && hasChoice;
  route_.leans =
      (grouping_ == pb::SHUFFLE || grouping_ == pb::LOCAL_OR_SHUFFLE || grouping_ == pb::NO_GROUPING) && hasChoice;
  route_.hashSize = layout.unit(plan_.to_unit()).has_keyed_state() ? sizeof(std::uint32_t) : 0;
  if (grouping_ == pb::PARTIAL_KEY) sent_.resize(targets_.size());
  if (route_.byKey || route_.hashSize > 0 || !sent_.empty()) keys_.assign(plan_.keys().begin(), plan_.keys().end());
  if (keys_.size() == 1) route_.soleKey = keys_.front();
}

void OutEdge::prepareCustomGrouping() {
  if (!isCustom()) return;
  const Layout& layout = environment_.layout();
  for (const auto& subscription : environment_.setup.builder->unit(layout.unit(plan_.to_unit()).name()).subscriptions) {
    if (subscription.unit != layout.unit(plan_.from_unit()).name() ||
        subscription.stream != layout.streamOf(plan_).name())
      continue;
    custom_ = subscription.makeCustom();
    custom_->prepare(publicId(sender_), targetIds_);
  }
}

std::optional<detail::Route> OutEdge::inlineRoute() const {
  const bool isPlain = keys_.size() <= 1 && grouping_ != pb::ALL && grouping_ != pb::PARTIAL_KEY && !isCustom();
  return isPlain ? std::optional(route_) : std::nullopt;
}

bool OutEdge::chooseTask(int task) {
  const bool isOwn = route_.targetOfTask(task) < route_.targetCount;
  chosen_.assign(isOwn ? 1 : 0, task);
  return isOwn;
}

void OutEdge::askCustomGrouping(const Tuple& tuple) {
  chosen_.clear();
  custom_->chooseTasks(tuple, targetIds_, chosen_);
  for (const int task : chosen_) {
    if (route_.targetOfTask(task) < route_.targetCount) continue;
    fail("the custom grouping of unit '{}' chose task {}, but its tasks have the ids {} to {}",
         environment_.layout().unit(plan_.to_unit()).name(), task, targetIds_.front(), targetIds_.back());
  }
}

void OutEdge::fixTurn(std::uint32_t number) {
  route_.nextTarget = number % route_.targetCount;
  route_.leans = false;
  // What a partial-key grouping has sent is not restored either.
  for (std::size_t target = 0; target < sent_.size(); ++target) sent_[target] = detail::hashWord(number + target);
}

std::uint32_t OutEdge::lessLoadedOfTwo(std::uint32_t hash) {
  const std::uint32_t count = route_.targetCount;
  const std::uint32_t first = detail::ownerOf(detail::keyGroupOf(hash), count);
  const std::uint32_t second = count == 1 ? 0 : (first + 1 + (hash & 0xFFFFF) % (count - 1)) % count;
  const std::uint32_t target = sent_[second] < sent_[first] ? second : first;
  ++sent_[target];
  return target;
}

void OutEdge::send(std::span<const detail::ValueView> values, std::size_t size, Tracker* tracker,
                   std::vector<int>* receivers) {
  const std::uint32_t hash = keys_.empty() ? 0 : detail::hashKey(values, keys_, keyBytes_);
  const auto sendTo = [&](std::uint32_t target) {
    write(target, values, size, hash, tracker);
    if (receivers != nullptr) receivers->push_back(targetIds_[target]);
  };
  if (grouping_ == pb::ALL) {
    for (std::uint32_t target = 0; target < route_.targetCount; ++target) sendTo(target);
  } else if (grouping_ == pb::DIRECT || isCustom()) {
    for (const int task : chosen_) sendTo(route_.targetOfTask(task));
  } else {
    sendTo(grouping_ == pb::PARTIAL_KEY ? lessLoadedOfTwo(hash) : route_.choose(hash));
  }
}

void OutEdge::write(std::uint32_t target, std::span<const detail::ValueView> values, std::size_t size,
                    std::uint32_t hash, Tracker* tracker) {
  if (tracker != nullptr) {
    const std::string_view anchors = tracker->mint();
    withAnchors_.clear();
    for (const detail::ValueView& value : values) withAnchors_.push_back(value);
    size += detail::packedSize(withAnchors_.emplace_back(detail::viewOf(anchors)));
    values = withAnchors_;
  }
  route_.write(target, values, size, hash, tracker != nullptr);
}

}  // namespace millrace
