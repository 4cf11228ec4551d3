#pragma once

#include <deque>
#include <map>

#include "control/lifecycle.h"
#include "proto/master.pb.h"

namespace millrace {

/// Watches one run for those who operate it: loads, their history, and taps. It keeps all in memory, within bounds, and
/// has no clock of its own.
class Monitor {
 public:
  static constexpr std::size_t kKeptMoments = 300;
  static constexpr std::size_t kKeptCheckpoints = 30;

  /// Call after events, and several times a second.
  void observe(Lifecycle& run, Time now, std::int64_t unixMillis);
  /// When the run's graph has changed.
  void forgetUnits(const Layout& before, const Layout& after);

  /// Adds the loads and the diagnosis to a view of the same run.
  void describe(const Lifecycle& run, pb::TopologyView& view) const;
  /// The same with all details.
  void inspect(const Lifecycle& run, pb::TopologyView& view) const;

  /// Keeps the tap on a unit open for a few seconds, and answers with what it has caught.
  void tap(Lifecycle& run, const pb::TapRequest& request, Time now, pb::Reply& reply);

 private:
  /// A task's counts at one time.
  struct Reading {
    std::uint64_t tuples = 0;
    std::uint64_t busy = 0;
    std::uint64_t blocked = 0;
    std::uint64_t total = 0;
  };
  using Readings = std::vector<Reading>;
  struct Caught {
    std::pair<UnitId, std::uint32_t> stream;
    pb::TappedTuple tuple;
  };

  static Readings read(const Lifecycle& run);
  /// By task. Empty unless it is running.
  static std::vector<pb::Load> loadsSince(const Readings& earlier, const Lifecycle& run);
  void collectSamples(const Lifecycle& run);
  void applyTaps(Lifecycle& run) const;

  std::uint32_t attempt_ = 0;
  /// One a second, for the last few of this attempt.
  std::deque<Readings> readings_;
  Time nextMoment_;
  std::deque<pb::Moment> history_;
  std::deque<pb::CheckpointView> checkpoints_;

  /// When each unit's tap closes.
  std::map<UnitId, Time> taps_;
  /// By worker.
  std::vector<std::uint64_t> lastSamples_;
  std::deque<Caught> caught_;
  std::uint64_t lastCaught_ = 0;
};

}  // namespace millrace
