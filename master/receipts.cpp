#include "master/receipts.h"

namespace millrace {

void Receipts::hold(const std::string& slave, pb::OutputReceipt receipt, std::uint64_t end) {
  const pb::WorkerId id = receipt.id();
  // An earlier one stays, or a worker that never stops printing would never get any.
  held_[id.run_id()].try_emplace({id.attempt(), id.index()}, Held{slave, std::move(receipt), end});
}

std::vector<std::string> Receipts::release(const std::string& run, std::uint64_t delivered) {
  std::vector<std::string> slaves;
  std::erase_if(held_[run], [&](const auto& entry) {
    const Held& held = entry.second;
    if (held.end > delivered) return false;
    give(slaves.emplace_back(held.slave), held.receipt);
    return true;
  });
  return slaves;
}

void Receipts::addTo(pb::Assignment& assignment, const std::string& slave) {
  if (const auto due = due_.extract(slave))
    assignment.mutable_receipts()->Add(due.mapped().begin(), due.mapped().end());
}

}  // namespace millrace
