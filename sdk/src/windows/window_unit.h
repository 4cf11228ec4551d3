#pragma once

#include <millrace/topology_builder.h>

#include "windows/time_unit.h"
#include "windows/window_store.h"

namespace millrace {

/// Puts tuples into windows. What is kept of them, and what becomes of that, is up to the class that derives from it.
class WindowUnit : public TimeUnit {
 public:
  void declareState(StateDeclarer& state) override;
  void onWatermark(Timestamp watermark) override { store_->closeUpTo(detail::microsOf(watermark)); }

 protected:
  WindowUnit(Window window, const std::vector<Aggregate>& aggregates);

  /// `key` has the values of the window's keys.
  virtual void onResult(Views key, const detail::ValueView& start, const detail::ValueView& end, const void* state) = 0;

  /// The time of a tuple whose event time, if the window has one, is in `field`.
  std::int64_t timeIn(const Tuple& tuple, std::size_t field) const;

  /// The last time that a window with this end holds, which is never late for the next unit.
  detail::ValueView lastTimeBefore(const detail::ValueView& end) const {
    return {end.type, end.word - (window_.kind == Window::Kind::Session ? 0 : 1)};
  }

  /// Calls `add(state)` for the tuples of the current key from `first` to `last`. Returns false if they are too late.
  template <class Add>
  bool addAt(std::int64_t first, std::int64_t last, Add add) {
    const detail::CurrentKey& key = window_.keys.empty() ? onlyKey_ : store_->table().currentKey();
    const WindowStore::Place place = store_->place(key, first, last);
    if (place.state == nullptr) return !place.isLate;
    if (place.isLate) context().counter(kPartlyLate).add();
    add(place.state);
    store_->afterAdding(key);
    return true;
  }

  void* findOpen(std::int64_t time) const { return store_->findOpen(time); }

  const Window window_;
  StateLayout layout_;

 private:
  const std::string onlyKeyBytes_;
  const detail::CurrentKey onlyKey_;
  const std::unique_ptr<WindowStore> store_;
  std::vector<detail::ValueView> keyValues_;
};

/// Subscribes by `keys`, or if there are none sends all to the first task.
UnitDefinition& readByKeys(UnitDefinition& unit, const Source& source, const std::vector<std::string>& keys);

}  // namespace millrace
