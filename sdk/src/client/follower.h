#pragma once

#include <map>
#include <optional>
#include <string>

#include "client/console.h"
#include "client/log_lines.h"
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

  /// `topology` is a run's id, or a name, which stands for the newest run at the first `poll`. By default
  /// the output goes to the console as it is.
  Follower(MasterClient& master, Console& console, std::string topology, Output output, LogLines::Take take = nullptr);

  /// Waits up to half a second for news, and prints whole lines of output. Once it has reached the master, it waits out
  /// any outage.
  const pb::TopologyView& poll();

  /// Whether all output up to the last `poll` was printed.
  bool isCaughtUp() const { return caughtUp_; }
  /// The same up to the first `poll`, which a topology that never stops printing cannot put off.
  bool hasPassedFirstEnd() const { return request_.watch().next_entry() >= firstEnd_; }
  bool missedOutput() const { return missedOutput_; }
  /// Prints the lines that never got their line feed.
  void finishLines() { lines_.finish(); }
  /// Makes `poll` return as soon as this change is over.
  void awaitChange(const std::string& id) { request_.mutable_watch()->set_known_change(id); }

 private:
  pb::Reply watch();
  /// A master that takes over is offered some chunks again.
  bool isNew(const pb::OutputEntry& entry);

  MasterClient& master_;
  Console& console_;
  pb::Request request_;
  pb::TopologyView view_;
  std::optional<std::uint64_t> firstEnd_;
  /// By attempt and worker.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint64_t> nextChunks_;
  bool caughtUp_ = false;
  bool missedOutput_ = false;
  LogLines lines_;
};

}  // namespace millrace
