#include "windows/fields.h"
#include "windows/slice_queue.h"
#include "windows/window_store.h"

namespace millrace {
namespace {

using detail::CurrentKey;

/// Tumbling and sliding windows by time. A tuple is added to one slice, whose scope is its last microsecond.
class TimeStore final : public WindowStore {
 public:
  TimeStore(const Window& window, const StateLayout& layout, OnResult onResult)
      : WindowStore(window, layout, std::move(onResult)),
        slice_(sliceOf(window)),
        slices_(layout.ops()),
        scratch_(layout, 1) {}

  void declare(StateDeclarer& state) override {
    state.table("slices", slices_.table, form(), layout_.codec());
    state.member("closed", closedUpTo_, [this](std::int64_t& /*own*/, std::int64_t former, const FormerTask& task) {
      formerlyClosed_.resize(static_cast<std::size_t>(task.count), detail::kNoTime);
      formerlyClosed_[static_cast<std::size_t>(task.index)] = former;
    });
  }
  detail::KeyedTable& table() override { return slices_.table; }

  Place place(const CurrentKey& key, std::int64_t time, std::int64_t /*last*/) override {
    if (time < latest_.start || time >= latest_.start + slice_)
      latest_ = {floorTo(time, slice_, window_.offset), firstEndAfter(time),
                 floorTo(time, window_.slide, window_.offset) + window_.length};
    // With a slide that is longer than the window, a tuple can fall between two.
    if (time >= latest_.lastEnd) return {};
    const bool isLate = latest_.firstEnd <= closedUpTo_;
    if (latest_.lastEnd <= closedUpTo_) return {nullptr, true};
    if (isLate && queues_.find(key) != nullptr) queueOf(key).forgetFolds();
    const std::int64_t scope = latest_.start + slice_ - 1;
    if (!isLate)
      open_ = {static_cast<std::uint64_t>(latest_.start),
               static_cast<std::uint64_t>(slice_),
               scope,
               CurrentKey::hashOfScope(scope),
               &key,
               &slices_.table};
    return {slices_.obtain(key, scope), isLate};
  }

  void attach(IOutput& /*unit*/, TaskContext& /*context*/) override { slices_.rebuildAgenda(); }

  /// After a rescale, gives out the windows that only some of the former tasks had.
  void resume() override {
    if (formerlyClosed_.empty()) return;
    const auto [least, most] = std::ranges::minmax(formerlyClosed_);
    closedUpTo_ = least;
    while (nextDue() < most) runNext();
    closeUpTo(most);
    formerlyClosed_.clear();
  }

  std::int64_t nextDue() const override {
    if (window_.length == window_.slide) return slices_.agenda.next();
    if (queues_.size() == 0 && slices_.agenda.size() == 0) return detail::kEndOfTime;
    return firstEndAfter(queues_.size() > 0 ? closedUpTo_ : std::max(closedUpTo_, slices_.agenda.next())) - 1;
  }

  void runNext() override {
    const std::int64_t end = nextDue() + 1;
    closeUpTo(end);
    if (window_.length != window_.slide) return slideTo(end);
    slices_.takeNext([&](const CurrentKey& key) {
      onResult_(key, end - window_.length, end, slices_.table.find(key));
      slices_.table.erase(key);
    });
  }

 private:
  /// A slice, and the ends of the first and the last window that it is in.
  struct Slice {
    std::int64_t start = kFurthestTime;
    std::int64_t firstEnd = 0;
    std::int64_t lastEnd = 0;
  };

  std::int64_t firstEndAfter(std::int64_t time) const {
    return floorTo(time, window_.slide, window_.offset + window_.length) + window_.slide;
  }
  SliceQueue& queueOf(const CurrentKey& key) { return *static_cast<SliceQueue*>(queues_.obtain(key.at(0))); }

  void slideTo(std::int64_t end) {
    while (slices_.agenda.next() < end) slices_.takeNext([&](const CurrentKey& key) { queueOf(key).add(key.scope); });
    queues_.visitKeys([&](const CurrentKey& key, void* value) {
      const auto formerTasks = static_cast<std::uint32_t>(formerlyClosed_.size());
      if (formerTasks > 0 && formerlyClosed_[detail::ownerOf(detail::keyGroupOf(key.hash), formerTasks)] >= end) return;
      SliceQueue& queue = *static_cast<SliceQueue*>(value);
      onResult_(key, end - window_.length, end, queue.fold(layout_, slices_.table, key, scratch_));
      queue.dropBefore(end + window_.slide - window_.length, slices_.table, key);
      if (queue.isEmpty()) queues_.erase(key);
    });
    queues_.trim();
    slices_.table.trim();
  }

  const std::int64_t slice_;
  /// Those on its agenda are in no queue yet.
  detail::TimedTable slices_;
  detail::KeyedTable queues_{detail::ValueLayout<SliceQueue>::ops()};
  States scratch_;
  Slice latest_;
  std::vector<std::int64_t> formerlyClosed_;
};

}  // namespace

std::unique_ptr<WindowStore> makeTimeStore(const Window& window, const StateLayout& layout,
                                           WindowStore::OnResult onResult) {
  return std::make_unique<TimeStore>(window, layout, std::move(onResult));
}

}  // namespace millrace
