#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "client/console.h"
#include "client/master_client.h"

namespace millrace {

/// Follows one run at the master: its state, and what its workers print.
class Follower {
 public:
  enum class Output {
    None,
    /// What the master still has.
    Stored,
    /// Everything: the workers wait for this follower.
    Lossless,
  };

  /// `topology` is a run's id, or a name, which stands for the newest run at the first `poll`.
  Follower(MasterClient& master, Console& console, std::string topology, Output output);

  /// Waits up to half a second for news, and prints whole lines of output. Once it has reached the master, it waits out
  /// any outage.
  const pb::TopologyView& poll();

  /// Whether all output up to the last `poll` was printed.
  bool isCaughtUp() const { return caughtUp_; }
  /// The same up to the first `poll`, which a topology that never stops printing cannot put off.
  bool hasPassedFirstEnd() const { return request_.watch().next_entry() >= firstEnd_; }
  bool missedOutput() const { return missedOutput_; }
  /// Prints the lines that never got their line feed.
  void finishLines();

 private:
  pb::Reply watch();
  void print(const pb::OutputEntry& entry);
  void write(bool isError, std::string_view lines);

  MasterClient& master_;
  Console& console_;
  pb::Request request_;
  pb::TopologyView view_;
  std::optional<std::uint64_t> firstEnd_;
  bool caughtUp_ = false;
  bool missedOutput_ = false;
  /// By attempt, worker and whether it is standard error.
  std::map<std::tuple<std::uint32_t, std::uint32_t, bool>, std::string> unfinishedLines_;
};

}  // namespace millrace
