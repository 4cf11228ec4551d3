#include "master/slave_registry.h"

#include <fmt/core.h>

#include <tuple>

namespace millrace {

void SlaveRegistry::expect(const std::string& id, std::uint64_t incarnation, Time now) {
  Slave& slave = slaves_[id];
  slave.incarnation = std::max(slave.incarnation, incarnation);
  slave.deadline = now + timeout_;
}

SlaveRegistry::Heard SlaveRegistry::hear(const pb::Heartbeat& heartbeat, Time now) {
  const auto [entry, isNew] = slaves_.try_emplace(heartbeat.slave_id());
  Slave& slave = entry->second;
  if (std::pair(heartbeat.incarnation(), heartbeat.sequence()) <= std::pair(slave.incarnation, slave.sequence)) {
    if (isNew) slaves_.erase(entry);
    return Heard::Stale;
  }
  Heard heard = slave.reachable ? Heard::Again : Heard::Joined;
  if (!isNew && heartbeat.incarnation() > slave.incarnation) heard = Heard::Restarted;
  slave = {heartbeat.incarnation(),
           heartbeat.sequence(),
           heartbeat.host(),
           heartbeat.pid(),
           heartbeat.capacity(),
           {heartbeat.labels().begin(), heartbeat.labels().end()},
           true,
           false,
           now + timeout_,
           heartbeat.draining()};
  return heard;
}

void SlaveRegistry::onDisconnect(const std::string& id, Time now) {
  const auto entry = slaves_.find(id);
  if (entry == slaves_.end()) return;
  entry->second.reachable = false;
  entry->second.disconnected = true;
  entry->second.deadline = std::min(entry->second.deadline, now + kReconnectGrace);
}

std::vector<SlaveRegistry::Loss> SlaveRegistry::expire(Time now) {
  // If the master itself was held up, the heartbeats are waiting to be read.
  const Duration pause = now - std::exchange(lastExpiry_, now).value_or(now);
  std::vector<Loss> losses;
  for (auto& [id, slave] : slaves_) {
    if (pause > 2 * kReconnectGrace) slave.deadline = std::max(slave.deadline, now + timeout_ / 2);
    if (now < slave.deadline) continue;
    losses.push_back({id, slave.disconnected ? "its connection closed"
                                             : fmt::format("it was silent for {} s", toSeconds(timeout_))});
  }
  for (const Loss& loss : losses) slaves_.erase(loss.id);
  return losses;
}

}  // namespace millrace
