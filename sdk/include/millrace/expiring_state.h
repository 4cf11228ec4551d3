#pragma once

#include <millrace/detail/agenda.h>
#include <millrace/keyed_state.h>

#include <chrono>
#include <tuple>

namespace millrace {

namespace detail {

/// Erases the entries of a table whose values start with a time that has passed.
class Expiry final : public Scheduled {
 public:
  Expiry(KeyedTable& table, std::chrono::microseconds lifetime, TimeDomain domain);

  /// What is before it has expired, though it may not be erased yet.
  std::int64_t now() const;
  /// The same for processing time, and an error for event time.
  std::int64_t nowForRenewal() const;
  /// `deadline` is the current key's, which is new if it is `kNoTime`.
  void renew(std::int64_t& deadline, std::int64_t from);

 private:
  void attach(IOutput& unit, TaskContext& context) override;
  std::int64_t nextDue() const override { return isFinished_ ? kEndOfTime : agenda_.next(); }
  void runNext() override;
  void finish(std::uint64_t /*tuples*/) override { isFinished_ = true; }
  void rebuildAgenda();

  KeyedTable& table_;
  const std::int64_t lifetime_;
  TaskContext* context_ = nullptr;
  Agenda agenda_;
  std::vector<Agenda::Entry> due_;
  bool isFinished_ = false;
};

}  // namespace detail

/// A `KeyedValue` whose keys are erased once they have not been written for `lifetime`. That frees their memory, and
/// takes them out of the checkpoints. The end of the stream erases nothing, so `end` sees what is left.
template <class T>
class ExpiringValue {
 public:
  explicit ExpiringValue(std::chrono::microseconds lifetime, TimeDomain domain = TimeDomain::Processing)
      : expiry_(entries_.table_, lifetime, domain) {}

  /// The current key's value, which now lives for `lifetime` more. A new or expired key starts as `T()`.
  T& value() { return value(detail::timeAt(expiry_.nowForRenewal())); }
  /// The same, living until at least `lifetime` after `time`. For event time, pass the tuple's.
  T& value(Timestamp time) {
    Entry& entry = entries_.value();
    if (entry.deadline != detail::kNoTime && entry.deadline < expiry_.now()) entry.value = T();
    expiry_.renew(entry.deadline, detail::microsOf(time));
    return entry.value;
  }
  /// Null if it has none. It does not prolong the key's life.
  const T* find() const {
    const Entry* entry = entries_.find();
    return entry != nullptr && entry->deadline >= expiry_.now() ? &entry->value : nullptr;
  }
  void erase() { entries_.erase(); }

  /// The number of keys in this task.
  std::size_t size() const { return entries_.size(); }

  /// Calls `visit(const Tuple& key, const T& value)` for each key of this task.
  template <class Visit>
  void forEach(Visit visit) const {
    entries_.forEach([&, now = expiry_.now()](const Tuple& key, const Entry& entry) {
      if (entry.deadline >= now) visit(key, entry.value);
    });
  }

 private:
  friend class StateDeclarer;

  struct Entry {
    std::int64_t deadline = detail::kNoTime;
    T value{};

    auto stateFields() { return std::tie(deadline, value); }
  };

  KeyedValue<Entry> entries_;
  detail::Expiry expiry_;
};

}  // namespace millrace
