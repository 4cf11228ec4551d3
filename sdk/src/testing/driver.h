#pragma once

#include <millrace/testing.h>

#include <map>
#include <optional>

#include "cache/public_cache.h"
#include "control/lifecycle.h"
#include "runtime/chain.h"
#include "runtime/engine.h"
#include "runtime/task_printing.h"
#include "testing/stand_ins.h"

namespace millrace {

/// A life cycle and an engine, with the calling thread taking every step.
class TestRun::Driver {
 public:
  Driver(const TopologyBuilder& builder, const std::vector<std::string>& replaced, bool testsOneUnit);

  /// Takes steps until there are none to take at this time. Throws a unit's failure.
  void settle();
  /// One call of `nextTuple` for each input task. Returns whether any emitted.
  bool step();
  /// Moves to the next moment at which something is due, unless that is after `limit`. Returns whether there was one.
  bool advanceToNext(Time limit);
  /// When the first input that has called `idleFor` is ready again.
  std::optional<Time> nextWake() const;
  void setNow(Time now) { manual_.now = std::max(manual_.now, now); }
  Time now() const { return manual_.now; }
  /// Advances until `isDone`, and throws if that takes unreasonably long.
  void advanceUntil(const std::function<bool()>& isDone, std::string_view waitingFor);
  void restart(bool takesCheckpoint);

  Task& task(std::string_view unit, int index);
  void runInCallback(std::string_view unit, const std::function<void(StreamChannel&)>& action, int index = 0);
  void endInputs();

  Lifecycle& lifecycle() { return lifecycle_; }
  PublicCache& cache() { return cache_; }
  UnitId unitNamed(std::string_view name) const;
  std::string keptLate();
  const Answers& answersOf(std::string_view input) const;
  TupleRows emitted(std::string_view unit, std::string_view stream) const;
  const std::string& printed() const { return printed_; }

 private:
  TopologyBuilder withStandIns(const TopologyBuilder& builder, const std::vector<std::string>& replaced);
  void startAttempt();

  std::map<std::string, Answers, std::less<>> answers_;
  std::map<std::pair<std::string, std::string>, TupleRows> emitted_;
  std::string printed_;
  const std::shared_ptr<const Layout> layout_;
  const TopologyBuilder builder_;
  Lifecycle lifecycle_;
  ManualDrive manual_;
  MemoryPieceStore store_;
  MemoryPieceStore lateStore_;
  MemoryCache cache_;
  EngineSetup setup_;
  TaskPrinting printing_;
  Wakeup wakeup_;
  std::optional<Engine> engine_;
};

}  // namespace millrace
