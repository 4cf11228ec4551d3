#pragma once

#include <millrace/config.h>
#include <millrace/event_time.h>
#include <millrace/fields_declarer.h>
#include <millrace/grouping.h>
#include <millrace/metrics.h>
#include <millrace/value.h>

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// What it takes to talk to a cluster's master.
struct ClusterAccess {
  std::string master;
  std::string secretKey;
};

/// Writes lines with the time and the task's name to standard error, which `millrace logs` shows.
class Logger {
 public:
  Logger(std::string task, bool isDebug) : task_(std::move(task)), isDebug_(isDebug) {}

  /// Only with `setDebug(true)`.
  void debug(std::string_view message) const;
  void info(std::string_view message) const;
  void warn(std::string_view message) const;
  void error(std::string_view message) const;

  bool isDebug() const { return isDebug_; }

 private:
  std::string task_;
  bool isDebug_;
};

/// What a task may know about its place in the topology, and the services that it has there. Use it only from the
/// task's own callbacks.
class TaskContext {
 public:
  TaskContext(const TaskContext&) = delete;
  TaskContext& operator=(const TaskContext&) = delete;

  virtual const std::string& topologyName() const = 0;
  virtual const std::string& unitName() const = 0;
  /// `unit-index`.
  virtual const std::string& taskName() const = 0;
  /// Tells this task from all others of the topology, counting from 1.
  virtual int taskId() const = 0;
  /// From 0 to `taskCount() - 1`.
  virtual int taskIndex() const = 0;
  virtual int taskCount() const = 0;

  virtual std::vector<std::string> unitNames() const = 0;
  /// In the order of their indexes. These two throw for an unknown unit or task.
  virtual std::vector<int> taskIdsOf(std::string_view unit) const = 0;
  virtual const std::string& unitOfTask(int taskId) const = 0;
  /// The edges out of this unit, and those into it.
  virtual std::vector<EdgeInfo> consumers() const = 0;
  virtual std::vector<EdgeInfo> sources() const = 0;

  /// Hexadecimal digits that tell this run of the topology from every other. Resuming a run keeps them.
  virtual const std::string& runId() const = 0;
  /// 1 at first, and higher after each restart of the run.
  virtual std::uint32_t attempt() const = 0;
  /// Whether the declared state was restored from a checkpoint before `start`.
  virtual bool isRestored() const = 0;

  /// What this input's `discover` returned. Available from `start` on.
  virtual const std::string& discovered() const = 0;
  /// Where this task finds a file that was given to `TopologyBuilder::addResource`, by its name there.
  virtual std::string resourcePath(std::string_view name) const = 0;
  virtual std::vector<std::string> resourceNames() const = 0;
  /// The settings without this unit's own.
  virtual Config topologyConfig() const = 0;
  /// 0 for a unit without ticks.
  virtual std::chrono::nanoseconds tickPeriod() const = 0;
  /// The streams that this unit declares.
  virtual std::vector<FieldsDeclarer::Declaration> streams() const = 0;

  /// The system's time, or the manual clock's in a `TestRun`.
  virtual Timestamp now() const = 0;
  /// `Timestamp::min()` until there is one.
  virtual Timestamp watermark() const = 0;
  /// For an input whose data comes in splits.
  virtual std::unique_ptr<SplitClock> openSplit() = 0;
  /// For an output: counts a tuple that came too late for it. Unless something reads its stream `kLateTuples`, keeps
  /// what `describe` returns, one line, for `millrace late`, and returns false.
  virtual bool noteLate(const std::function<std::string()>& describe) = 0;

  /// Sends what was emitted, then sleeps. Returns false, early, when the task is being stopped or an input paused.
  virtual bool sleepFor(std::chrono::nanoseconds duration) = 0;
  /// For an input: puts off the next `nextTuple` by `duration`, and returns at once. Acks, ticks and checkpoints go on
  /// meanwhile, whereas they wait for a sleep. For an output that `worksInBackground`: has `idle` called again by then.
  virtual void idleFor(std::chrono::nanoseconds duration) = 0;
  /// The same, ending early once `descriptor` is readable.
  virtual void idleFor(std::chrono::nanoseconds duration, int descriptor) = 0;

  /// Logs what keeps the task from working, and shows it in the status until it is replaced. An empty text ends it.
  virtual void setTrouble(const std::string& trouble) = 0;
  /// None in a local run.
  virtual const std::optional<ClusterAccess>& cluster() const = 0;

  /// Standard output with formatting of this task's own. All tasks share the flags and the width of `std::cout`.
  virtual std::ostream& output() = 0;
  virtual const Logger& logger() const = 0;

  /// The task's metric of that name, made at the first call. The reference lasts as long as the task.
  virtual Counter& counter(std::string_view name) = 0;
  virtual Gauge& gauge(std::string_view name) = 0;
  virtual Histogram& histogram(std::string_view name) = 0;

  /// The public cache: values by key, shared by all topologies of the cluster and kept by the master. It is outside
  /// checkpoints, so a restart does not undo a write, and may repeat it. Each call is a round trip to the master, and
  /// waits while there is none. A local run has a cache of its own, in memory.
  virtual std::optional<std::string> getPublicCache(std::string_view key) = 0;
  /// No value erases the key.
  virtual void setPublicCache(std::string_view key, std::optional<std::string_view> value) = 0;
  /// Sets the key only if it has the `expected` value, or none, and returns whether it did.
  virtual bool compareAndSetPublicCache(std::string_view key, std::optional<std::string_view> expected,
                                        std::optional<std::string_view> value) = 0;

 protected:
  TaskContext() = default;
  ~TaskContext() = default;
};

}  // namespace millrace
