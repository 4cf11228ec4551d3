#pragma once

#include <millrace/topology_builder.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "metrics/tap.h"
#include "proto/worker.pb.h"
#include "runtime/exchange.h"
#include "runtime/trail.h"
#include "topology/time_graph.h"

namespace millrace {

class Checkpointer;
struct Flushers;
class PieceStore;
class PublicCache;

/// In a test, the engine has no threads, and time stands still unless it is moved.
struct ManualDrive {
  Time now;
  std::function<void(const Tuple&)> onEmit;
};

/// One worker's share of one attempt.
struct EngineSetup {
  const TopologyBuilder* builder = nullptr;
  std::shared_ptr<const Layout> layout;
  std::vector<std::uint32_t> workerOfTask;
  pb::WorkerId id;
  pb::Briefing briefing;
  PieceStore* store = nullptr;
  PieceStore* lateStore = nullptr;
  PublicCache* cache = nullptr;
  ManualDrive* manual = nullptr;
  std::optional<ClusterAccess> cluster;
  bool bundlesSmallStates = false;
  /// Null where nobody would read it.
  Trail::Leave leaveTrail;
  /// Paths by name.
  std::map<std::string, std::string, std::less<>> resources;
  /// Present in a crash test. By unit: how many tuples each task of an input emits between checkpoints, or 0 for any.
  std::optional<std::vector<std::uint64_t>> crashTestQuotas;
};

/// What the chains of one worker share.
struct Environment {
  const EngineSetup setup;
  Exchange& exchange;
  /// Null in a test.
  Flushers* flushers;
  Checkpointer& checkpointer;
  Trail& trail;
  /// Records the first failure and cancels every chain. For any thread.
  std::function<void(pb::Failure)> fail;
  /// Says that a chain's progress has changed. For any thread.
  std::function<void()> notify;
  /// By unit. Filled before the order to start.
  std::vector<std::string> discoveries{};
  TapBuffer tapped{};
  const TimeGraph timeGraph{*setup.layout};
  /// Nothing more is sent: the run has its last checkpoint, or is about to be cancelled.
  std::atomic<bool> muted{false};
  std::atomic<bool> cancelled{false};

  const Layout& layout() const { return *setup.layout; }
  Time now() const { return setup.manual != nullptr ? setup.manual->now : Clock::now(); }
  bool isCancelled() const { return cancelled.load(std::memory_order_relaxed); }
};

}  // namespace millrace
