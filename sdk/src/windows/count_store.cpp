#include "windows/slice_queue.h"
#include "windows/window_store.h"

namespace millrace {
namespace {

using detail::CurrentKey;

/// Windows by count. A slice's scope is the number of its key's tuples before it.
class CountStore final : public WindowStore {
 public:
  CountStore(const Window& window, const StateLayout& layout, OnResult onResult)
      : WindowStore(window, layout, std::move(onResult)),
        slice_(sliceOf(window)),
        slices_(layout.ops()),
        scratch_(layout, 1) {}

  void declare(StateDeclarer& state) override {
    const auto write = [](detail::ByteWriter& out, void* value) { detail::writeState(out, of(value).tuples); };
    const auto read = [](detail::ByteReader& in, void* value) {
      of(value).tuples = detail::readState<std::int64_t>(in);
    };
    state.table("counts", keys_, "int64", {write, read});
    state.table("slices", slices_, form(), layout_.codec());
  }
  detail::KeyedTable& table() override { return keys_; }

  Place place(const CurrentKey& key, std::int64_t /*first*/, std::int64_t /*last*/) override {
    current_ = &of(keys_.obtain(key));
    const std::int64_t before = current_->tuples++;
    if (before % window_.slide >= window_.slide - window_.length)
      return {slices_.obtain(key.at(before - before % slice_))};
    return {};
  }

  void afterAdding(const CurrentKey& key) override {
    if (current_->tuples % window_.slide == 0) giveOut(key, *current_, current_->tuples);
  }

  void attach(IOutput& /*unit*/, TaskContext& /*context*/) override {}
  std::int64_t nextDue() const override { return detail::kEndOfTime; }
  void runNext() override {}

  /// The window that each key was in the middle of.
  void finish(std::uint64_t /*tuples*/) override {
    keys_.visitKeys([this](const CurrentKey& key, void* value) {
      const std::int64_t past = of(value).tuples % window_.slide;
      if (past > std::max<std::int64_t>(0, window_.slide - window_.length))
        giveOut(key, of(value), of(value).tuples - past + window_.slide);
    });
  }

 private:
  struct Counted {
    std::int64_t tuples = 0;
    SliceQueue queue;
  };

  static Counted& of(void* value) { return *static_cast<Counted*>(value); }

  void giveOut(const CurrentKey& key, Counted& counted, std::int64_t end) {
    SliceQueue& queue = counted.queue;
    const std::int64_t start = std::max<std::int64_t>(0, end - window_.length);
    for (std::int64_t slice = queue.isEmpty() ? start : queue.newest() + slice_; slice < counted.tuples;
         slice += slice_)
      queue.add(slice);
    onResult_(key, start, counted.tuples, queue.fold(layout_, slices_, key, scratch_));
    queue.dropBefore(end + window_.slide - window_.length, slices_, key);
  }

  const std::int64_t slice_;
  detail::KeyedTable keys_{detail::ValueLayout<Counted>::ops()};
  detail::KeyedTable slices_;
  States scratch_;
  Counted* current_ = nullptr;
};

}  // namespace

std::unique_ptr<WindowStore> makeCountStore(const Window& window, const StateLayout& layout,
                                            WindowStore::OnResult onResult) {
  return std::make_unique<CountStore>(window, layout, std::move(onResult));
}

}  // namespace millrace
