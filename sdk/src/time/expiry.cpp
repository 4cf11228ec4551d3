#include <millrace/expiring_state.h>
#include <millrace/task_context.h>

#include "base/fail.h"

namespace millrace::detail {
namespace {

std::int64_t deadlineOf(const void* value) { return *static_cast<const std::int64_t*>(value); }

}  // namespace

Expiry::Expiry(KeyedTable& table, std::chrono::microseconds lifetime, TimeDomain domain)
    : Scheduled(domain), table_(table), lifetime_(lifetime.count()) {
  if (lifetime_ <= 0) fail("expiring state needs a lifetime above 0");
}

std::int64_t Expiry::now() const {
  if (context_ == nullptr)
    fail("keyed state was used without being named in declareState; add state.keyed(\"name\", member)");
  // The watermark moves only between callbacks, and erases as it goes.
  return domain() == TimeDomain::Event ? kNoTime : microsOf(context_->now());
}

std::int64_t Expiry::nowForRenewal() const {
  if (domain() == TimeDomain::Event) fail("state that expires in event time needs the tuple's time: call value(time)");
  return now();
}

void Expiry::renew(std::int64_t& deadline, std::int64_t from) {
  const bool isNew = deadline == kNoTime;
  deadline = std::max(deadline, saturatingAdd(from, lifetime_));
  if (isNew) agenda_.add(deadline, table_.currentKey());
  if (isNew && agenda_.isStale(table_.size())) rebuildAgenda();
}

void Expiry::rebuildAgenda() {
  agenda_.clear();
  table_.visitKeys([this](const CurrentKey& key, void* value) { agenda_.add(deadlineOf(value), key); });
}

void Expiry::attach(IOutput& /*unit*/, TaskContext& context) {
  context_ = &context;
  rebuildAgenda();
}

// A key is on the agenda once, however often it is renewed, and is put back if it has been.
void Expiry::runNext() {
  agenda_.takeNext(due_);
  for (const auto& [time, held] : due_) {
    const CurrentKey key = held.view();
    const void* const value = table_.find(key);
    if (value != nullptr) deadlineOf(value) <= time ? void(table_.erase(key)) : agenda_.add(deadlineOf(value), key);
  }
  table_.trim();
}

}  // namespace millrace::detail
