#include <millrace/timers.h>
#include <millrace/unit.h>

#include "base/fail.h"

namespace millrace {

Timers::Timers(TimeDomain domain)
    : Scheduled(domain),
      timers_({detail::kScopedOffset, detail::kScopedOffset, [](void* /*nothing*/) {}, nullptr, nullptr, true}) {}

void Timers::set(Timestamp time) {
  const std::int64_t micros = std::min(detail::microsOf(time), detail::kEndOfTime - 1);
  if (isFinishing_ && domain() == TimeDomain::Processing) return;
  if (isFinishing_ && allowance_-- == 0)
    failFatally(
        "its timers keep setting others after the end of the stream; let one that repeats stop if timer.isEarly");
  timers_.obtain(timers_.table.currentKey(), micros);
}

void Timers::cancel(Timestamp time) {
  timers_.table.erase(timers_.table.currentKey().at(std::min(detail::microsOf(time), detail::kEndOfTime - 1)));
  if (timers_.agenda.isStale(size())) timers_.rebuildAgenda();
}

void Timers::attach(IOutput& unit, TaskContext& /*context*/) {
  unit_ = &unit;
  timers_.rebuildAgenda();
}

void Timers::runNext() {
  timers_.takeNext([this](const detail::CurrentKey& key) {
    if (!timers_.table.erase(key)) return;

    const detail::KeyedTable::Visit visit(timers_.table, key.at(0));
    unit_->onTimer(timers_.table.describe(key, keyValues_), {detail::timeAt(key.scope), this, isFinishing_});
  });
}

void Timers::finish(std::uint64_t tuples) {
  isFinishing_ = true;
  allowance_ = 1000000 + 10 * tuples;
}

}  // namespace millrace
