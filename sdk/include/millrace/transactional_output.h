#pragma once

#include <millrace/unit.h>

#include <cstdint>
#include <string>

namespace millrace {

/// An output whose effects become visible in steps that all tasks of the topology take together. `execute` stages its
/// effects out of sight, `prepare` makes them durable, and `commit` shows them.
class ITransactionalOutput : public IOutput {
 public:
  /// Makes everything staged since the last call durable, and returns a handle from which `commit` can show it, even in
  /// another process. An empty handle means that there is nothing to commit.
  virtual std::string prepare(std::uint64_t checkpoint) = 0;

  /// Shows what `handle` stands for. It may be called again for the same handle, and must then change nothing.
  virtual void commit(const std::string& handle) = 0;

  /// Runs after a restart, once the checkpoint's handles are committed. Discards whatever else this task staged in
  /// attempts lower than `context().attempt()`, and nothing of a higher one.
  virtual void abort() = 0;

  /// Runs after the last commit of every task, and only if the inputs ended by themselves. It too may be repeated.
  virtual void complete() {}

  /// For `--crash-test`, in the submitter: changes the values of the options so that all effects become files in
  /// `directory`, and returns whether it could.
  virtual bool redirect(Config& /*options*/, const std::string& /*directory*/) { return false; }
};

}  // namespace millrace
