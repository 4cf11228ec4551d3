#pragma once

#include <millrace/detail/keyed_table.h>
#include <millrace/tuple.h>

#include <cstddef>
#include <map>

#include <vector>

namespace millrace {

class StateDeclarer;

/// One `T` for each key, held by the engine, which fetches it into the cache before `execute` needs it. Make it a
/// member of an output and name it in `declareState`. The key is that of the incoming fields grouping; behind another
/// grouping it is the stream's declared key, and each task sees only its own share of the tuples.
///
/// `value`, `find` and `erase` work on the key of the tuple being executed, so only within `execute`, or on
/// that of the timer within `onTimer`. A reference into
/// the state lasts for one callback.
template <class T>
class KeyedValue {
 public:
  /// The current key's value. A new key starts as `T()`.
  [[gnu::always_inline]] T& value() { return *static_cast<T*>(table_.obtain<Layout::kOffset, Layout::kStride>()); }
  /// The current key's value, or null if it has none.
  const T* find() const { return static_cast<const T*>(table_.find(table_.currentKey())); }
  void erase() { table_.erase(table_.currentKey()); }

  /// The number of keys in this task.
  std::size_t size() const { return table_.size(); }

  /// Calls `visit(const Tuple& key, const T& value)` for each key of this task, in no particular order.
  template <class Visit>
  void forEach(Visit visit) const {
    table_.forEach([&](const Tuple& key, const void* value) { visit(key, *static_cast<const T*>(value)); });
  }

  /// Calls `update(const Tuple& key, T& value)` for each key, and erases those for which it returns false.
  template <class Update>
  void updateEach(Update update) {
    table_.updateEach([&](const Tuple& key, void* value) -> bool { return update(key, *static_cast<T*>(value)); });
  }

  void clear() {
    updateEach([](const Tuple&, T&) { return false; });
  }

 private:
  friend class StateDeclarer;

  template <class>
  friend class ExpiringValue;
  using Layout = detail::ValueLayout<T>;

  detail::KeyedTable table_{Layout::ops()};
};

/// A list for each key.
template <class T>
using KeyedList = KeyedValue<std::vector<T>>;

/// A map for each key.
template <class Key, class T>
using KeyedMap = KeyedValue<std::map<Key, T, std::less<>>>;

}  // namespace millrace
