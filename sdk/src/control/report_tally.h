#pragma once

#include <cstdint>
#include <map>

#include "proto/worker.pb.h"

namespace millrace {

/// The least and the most of one number over all workers, kept so that a report costs the same however many they are.
class Extremes {
 public:
  explicit Extremes(std::size_t workers) : workersAt_{{0, workers}} {}

  void move(std::uint64_t from, std::uint64_t to) {
    if (from == to) return;
    ++workersAt_[to];
    if (--workersAt_[from] == 0) workersAt_.erase(from);
  }
  std::uint64_t least() const { return workersAt_.begin()->first; }
  std::uint64_t most() const { return workersAt_.rbegin()->first; }

 private:
  std::map<std::uint64_t, std::size_t> workersAt_;
};

struct ReportTally {
  void replace(const pb::WorkerReport& before, const pb::WorkerReport& after) {
    stage.move(before.stage(), after.stage());
    checkpoint.move(before.checkpoint().id(), after.checkpoint().id());
    committed.move(before.committed(), after.committed());
    wantedCheckpoint.move(before.wanted_checkpoint(), after.wanted_checkpoint());
    paused.move(before.paused() ? 1 : 0, after.paused() ? 1 : 0);
    active.move(before.active() ? 1 : 0, after.active() ? 1 : 0);
    awaitsCommit.move(before.awaits_commit() ? 1 : 0, after.awaits_commit() ? 1 : 0);
  }

  std::size_t workers = 0;
  Extremes stage{workers};
  Extremes checkpoint{workers};
  Extremes committed{workers};
  Extremes wantedCheckpoint{workers};
  Extremes paused{workers};
  Extremes active{workers};
  Extremes awaitsCommit{workers};
};

}  // namespace millrace
