#pragma once

#include <millrace/detail/keyed_table.h>
#include <millrace/event_time.h>

#include <cstdint>
#include <utility>
#include <vector>

namespace millrace {
class IOutput;
class TaskContext;
}  // namespace millrace

// Times are microseconds since 1970 here.
namespace millrace::detail {

inline constexpr std::int64_t kNoTime = INT64_MIN;
inline constexpr std::int64_t kEndOfTime = INT64_MAX;

inline std::int64_t microsOf(Timestamp time) { return time.time_since_epoch().count(); }
inline Timestamp timeAt(std::int64_t micros) { return Timestamp(Timestamp::duration(micros)); }

inline std::int64_t saturatingAdd(std::int64_t time, std::int64_t span) {
  std::int64_t sum = 0;
  return !__builtin_add_overflow(time, span, &sum) ? sum : span > 0 ? kEndOfTime : kNoTime;
}

/// A copy of a key.
class HeldKey {
 public:
  HeldKey() = default;
  explicit HeldKey(const CurrentKey& key);
  HeldKey(HeldKey&& other) noexcept { *this = std::move(other); }
  HeldKey& operator=(HeldKey&& other) noexcept {
    std::swap(low_, other.low_);
    std::swap(high_, other.high_);
    std::swap(hash_, other.hash_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~HeldKey() {
    if (isLong()) delete[] std::bit_cast<char*>(low_);
  }

  /// It lasts until this one is moved.
  CurrentKey view() const {
    if (isLong()) return {0, 0, hash_, {std::bit_cast<const char*>(low_), size_}};
    return {low_, high_, hash_, {reinterpret_cast<const char*>(this) + CurrentKey::kInlineBytes - size_, size_}};
  }

 private:
  bool isLong() const { return size_ > CurrentKey::kInlineBytes; }

  std::uint64_t low_ = 0;
  std::uint64_t high_ = 0;
  std::uint32_t hash_ = 0;
  std::uint32_t size_ = 0;
};

/// Keys in the order of their times. It is an index into a table, and so is no part of a checkpoint.
class Agenda {
 public:
  struct Entry {
    std::int64_t time;
    HeldKey key;
  };

  void add(std::int64_t time, const CurrentKey& key);
  /// `kEndOfTime` if it is empty.
  std::int64_t next() const { return heap_.empty() ? kEndOfTime : heap_.front().time; }
  /// Replaces `entries` with a few dozen of those at the next time.
  void takeNext(std::vector<Entry>& entries);

  std::size_t size() const { return heap_.size(); }
  /// Whether most entries no longer stand for one of the table's `keys`.
  bool isStale(std::size_t keys) const { return heap_.size() > 2 * keys + 1024; }
  void clear() { heap_ = std::vector<Entry>(); }

 private:
  std::vector<Entry> heap_;
};

/// Part of an output's state that has things to do at times. The engine does them in order, between other callbacks.
class Scheduled {
 public:
  explicit Scheduled(TimeDomain domain) : domain_(domain) {}
  Scheduled(const Scheduled&) = delete;
  Scheduled& operator=(const Scheduled&) = delete;
  virtual ~Scheduled() = default;

  TimeDomain domain() const { return domain_; }

  /// After a restore, before `start`.
  virtual void attach(IOutput& unit, TaskContext& context) = 0;
  /// After `start`, so it may emit.
  virtual void resume() {}
  /// It is due once the clock is past this. `kEndOfTime` is never.
  virtual std::int64_t nextDue() const = 0;
  /// Does some of what is due at that time.
  virtual void runNext() = 0;
  /// The stream has ended after so many tuples, so all that `nextDue` gives from now on is run.
  virtual void finish(std::uint64_t /*tuples*/) {}

 private:
  TimeDomain domain_;
};

/// Values by key and time, with their agenda.
class TimedTable {
 public:
  explicit TimedTable(ValueOps ops) : table(std::move(ops)) {}

  void* obtain(const CurrentKey& key, std::int64_t time) {
    const std::size_t before = table.size();
    void* const value = table.obtain(key.at(time));
    if (table.size() > before) agenda.add(time, key);
    return value;
  }

  /// Calls `take(key)` for a few dozen of the keys at the agenda's next time, with that time as their scope.
  template <class Take>
  void takeNext(Take take) {
    agenda.takeNext(due_);
    for (const Agenda::Entry& entry : due_) table.prefetchExactly(entry.key.view().at(entry.time).hash);
    for (const Agenda::Entry& entry : due_) take(entry.key.view().at(entry.time));
    table.trim();
  }

  /// From the table.
  void rebuildAgenda();

  KeyedTable table;
  Agenda agenda;

 private:
  std::vector<Agenda::Entry> due_;
};

}  // namespace millrace::detail
