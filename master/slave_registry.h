#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "proto/slave.pb.h"

namespace millrace {

/// Which slaves are alive, judged by their heartbeats and their connections.
class SlaveRegistry {
 public:
  /// How long a slave whose connection closed has to come back. A cut is mended in that time; a dead process is not.
  static constexpr Duration kReconnectGrace = 400ms;

  struct Slave {
    std::uint64_t incarnation = 0;
    std::uint64_t sequence = 0;
    std::string host;
    int pid = 0;
    std::uint32_t capacity = 0;
    std::vector<std::string> labels;
    /// Heard from since the master started and since its connection last closed, so it can be given work.
    bool reachable = false;
    bool disconnected = false;
    Time deadline;
    bool draining = false;
  };
  struct Loss {
    std::string id;
    std::string reason;
  };
  enum class Heard { Stale, Again, Joined, Restarted };

  explicit SlaveRegistry(Duration timeout) : timeout_(timeout) {}

  /// A slave that had workers when the master last ran. It has the usual time to be heard from.
  void expect(const std::string& id, std::uint64_t incarnation, Time now);
  Heard hear(const pb::Heartbeat& heartbeat, Time now);
  void onDisconnect(const std::string& id, Time now);
  /// Call often. Removes the slaves that are overdue.
  std::vector<Loss> expire(Time now);

  const std::map<std::string, Slave>& slaves() const { return slaves_; }

 private:
  Duration timeout_;
  std::map<std::string, Slave> slaves_;
  std::optional<Time> lastExpiry_;
};

}  // namespace millrace
