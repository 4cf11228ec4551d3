#pragma once

#include <map>
#include <string>

#include "master/run.h"
#include "storage/state_directory.h"

namespace millrace {

/// The state directories of the active runs that have one. Each gets its run's record before the master's own store
/// does.
class StateDirectories {
 public:
  /// `fence` throws unless this master still leads.
  explicit StateDirectories(std::function<void()> fence) : fence_(std::move(fence)) {}

  /// Claims the submission's directory, if it has one, and says what the run starts from. Throws for the client.
  RunStart open(const pb::Submission& submission);

  /// For a master that starts, or takes over. Fails the run if another has taken its directory in the meantime.
  void reclaim(Run& run);

  /// Returns false if it could not, and has failed the run for that.
  bool save(Run& run);

 private:
  void hold(const std::string& run, StateDirectory directory);

  std::function<void()> fence_;
  std::map<std::string, StateDirectory> held_;
};

}  // namespace millrace
