#pragma once

#include <map>
#include <string>
#include <vector>

#include "proto/slave.pb.h"

namespace millrace {

/// The receipts for printed output that slaves are yet to get. A slave keeps what it has no receipt for.
class Receipts {
 public:
  void give(const std::string& slave, pb::OutputReceipt receipt) { due_[slave].push_back(std::move(receipt)); }
  /// Holds it back until the run's submitter has the entries before `end`, since a standby has none of them.
  void hold(const std::string& slave, pb::OutputReceipt receipt, std::uint64_t end);
  /// Gives those that waited for the entries before `delivered`, and returns their slaves.
  std::vector<std::string> release(const std::string& run, std::uint64_t delivered);
  void forget(const std::string& run) { held_.erase(run); }

  void addTo(pb::Assignment& assignment, const std::string& slave);

 private:
  struct Held {
    std::string slave;
    pb::OutputReceipt receipt;
    std::uint64_t end;
  };

  std::map<std::string, std::vector<pb::OutputReceipt>> due_;
  /// By run, and then by attempt and worker.
  std::map<std::string, std::map<std::pair<std::uint32_t, std::uint32_t>, Held>> held_;
};

}  // namespace millrace
