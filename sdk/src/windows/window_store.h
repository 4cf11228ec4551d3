#pragma once

#include <millrace/state_declarer.h>
#include <millrace/window.h>

#include <functional>
#include <memory>

#include "windows/state_layout.h"

namespace millrace {

/// Holds the open windows of one task, and says when each is over.
class WindowStore : public detail::Scheduled {
 public:
  /// The state lasts for the call.
  using OnResult =
      std::function<void(const detail::CurrentKey& key, std::int64_t start, std::int64_t end, const void* state)>;

  /// Where tuples of one key go.
  struct Place {
    /// Null if they are in no window that is open.
    void* state = nullptr;
    /// They have missed some window.
    bool isLate = false;
  };

  /// `window` and `layout` must outlive it.
  static std::unique_ptr<WindowStore> make(const Window& window, const StateLayout& layout, OnResult onResult);

  virtual void declare(StateDeclarer& state) = 0;
  /// The table that the engine tells the current key.
  virtual detail::KeyedTable& table() = 0;

  /// For tuples from the time `first` to `last`, which are in one slice.
  virtual Place place(const detail::CurrentKey& key, std::int64_t first, std::int64_t last) = 0;
  /// What `place` would return for a tuple of the current key, where that is no more than a look-up; and else null.
  [[gnu::always_inline]] void* findOpen(std::int64_t time) const {
    if (static_cast<std::uint64_t>(time) - open_.from >= open_.length) return nullptr;
    const detail::CurrentKey& key = *open_.key;
    return open_.table->findReady({key.low, key.high, key.hash + open_.scopeHash, {}, open_.scope});
  }
  /// After a tuple has been added there.
  virtual void afterAdding(const detail::CurrentKey& /*key*/) {}

  /// What ends by then has been given out.
  std::int64_t closedUpTo() const { return closedUpTo_; }
  void closeUpTo(std::int64_t time) {
    closedUpTo_ = std::max(closedUpTo_, time);
    open_.length = 0;
  }

 protected:
  WindowStore(const Window& window, const StateLayout& layout, OnResult onResult);

  /// Says what the stored states mean.
  std::string form() const;

  const Window& window_;
  const StateLayout& layout_;
  const OnResult onResult_;
  std::int64_t closedUpTo_ = detail::kNoTime;
  /// A slice in which no tuple is late. `key` is where the current key is kept.
  struct {
    std::uint64_t from = 0;
    std::uint64_t length = 0;
    std::int64_t scope = 0;
    std::uint32_t scopeHash = 0;
    const detail::CurrentKey* key = nullptr;
    const detail::KeyedTable* table = nullptr;
  } open_;
};

/// The stretch of time, or the number of tuples, that no window's bounds cut through.
std::int64_t sliceOf(const Window& window);

/// Throws, going on from "unit 'name' ", for a window that cannot be.
void checkWindow(const Window& window);

std::unique_ptr<WindowStore> makeTimeStore(const Window& window, const StateLayout& layout,
                                           WindowStore::OnResult onResult);
std::unique_ptr<WindowStore> makeSessionStore(const Window& window, const StateLayout& layout,
                                              WindowStore::OnResult onResult);
std::unique_ptr<WindowStore> makeCountStore(const Window& window, const StateLayout& layout,
                                            WindowStore::OnResult onResult);

}  // namespace millrace
