#pragma once

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

namespace millrace {

/// What a task may know about its place in the topology.
class TaskContext {
 public:
  TaskContext(const TaskContext&) = delete;
  TaskContext& operator=(const TaskContext&) = delete;

  virtual const std::string& unitName() const = 0;
  /// `unit-index`.
  virtual const std::string& taskName() const = 0;
  /// From 0 to `taskCount() - 1`.
  virtual int taskIndex() const = 0;
  virtual int taskCount() const = 0;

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

  /// Sends what was emitted, then sleeps. Returns false, early, when the task is being stopped.
  virtual bool sleepFor(std::chrono::nanoseconds duration) = 0;
  /// For an input: puts off the next `nextTuple` by `duration`, and returns at once. Checkpoints go on meanwhile, whereas
  /// they wait for a sleep.
  virtual void idleFor(std::chrono::nanoseconds duration) = 0;

  /// Standard output with formatting of this task's own. All tasks share the flags and the width of `std::cout`.
  virtual std::ostream& output() = 0;

 protected:
  TaskContext() = default;
  ~TaskContext() = default;
};

}  // namespace millrace
