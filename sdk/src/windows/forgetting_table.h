#pragma once

#include <millrace/detail/agenda.h>

namespace millrace {

/// Values by key and time, each of which is erased once the clock is past that time.
template <class T>
class ForgettingTable : public detail::Scheduled {
 public:
  explicit ForgettingTable(TimeDomain domain) : Scheduled(domain) {}

  void attach(IOutput& /*unit*/, TaskContext& /*context*/) override { rows.rebuildAgenda(); }
  std::int64_t nextDue() const override { return rows.agenda.next(); }
  void runNext() override {
    rows.takeNext([this](const detail::CurrentKey& key) { rows.table.erase(key); });
  }

  detail::TimedTable rows{detail::ValueLayout<T, true>::ops()};
};

}  // namespace millrace
