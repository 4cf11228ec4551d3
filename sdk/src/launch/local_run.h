#pragma once

#include <functional>
#include <optional>

#include "base/stop_signals.h"
#include "cache/public_cache.h"
#include "client/narrator.h"
#include "control/lifecycle.h"
#include "launch/local_dashboard.h"
#include "launch/run_options.h"
#include "runtime/crash_reporter.h"
#include "runtime/engine.h"
#include "storage/scratch_directory.h"

namespace millrace {

/// A run in this process: the master's life cycle and one worker's engine, joined directly.
class LocalRun {
 public:
  /// What a crash test changes.
  struct Rigging {
    std::vector<std::uint64_t> quotas;
    /// Is asked after every event. True ends the attempt as if its worker had died.
    std::function<bool(const pb::RunRecord&)> shouldCrash;
  };

  LocalRun(const TopologyBuilder& builder, const pb::Plan& plan, Console& console,
           std::optional<Rigging> rigging = std::nullopt, const RunOptions& options = {});

  /// Returns when the run is over.
  const Lifecycle& run();
  Narrator& narrator() { return narrator_; }
  /// Null without `--ui`.
  LocalDashboard* dashboard() { return dashboard_.get(); }
  /// For a run that is over: also removes the late tuples of attempts that were undone.
  pb::TopologyView conclude();

 private:
  RunStart openState(const RunOptions& options);
  fs::path lateDirectory() const;
  void startAttempt();
  void awaitEvent();
  void step();
  void stopAttempt();
  /// Returns whether the directives have changed.
  bool storeChanges();
  void onCrash(const pb::Failure& failure);

  const std::shared_ptr<const Layout> layout_;
  const std::string runId_;
  Console& console_;
  Narrator narrator_;
  std::optional<Rigging> rigging_;

  /// Holds the checkpoints of a run without a state directory.
  std::optional<ScratchDirectory> scratch_;
  std::optional<StateDirectory> directory_;
  /// What ended this process's previous image.
  std::optional<pb::Failure> crash_;
  Lifecycle lifecycle_;
  DirectoryPieceStore store_;
  DirectoryPieceStore lateStore_;
  MemoryCache cache_;
  bool directoryWorks_ = true;
  EngineSetup setup_;

  StopSignals signals_;
  int interrupts_ = 0;
  CrashReporter crashReporter_;
  Wakeup wakeup_;
  Monitor monitor_;
  std::unique_ptr<LocalDashboard> dashboard_;
  std::optional<Engine> engine_;
};

}  // namespace millrace
