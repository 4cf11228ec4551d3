#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "launch/unit_marks.h"
#include "proto/slave.pb.h"
#include "slave/worker_log.h"
#include "slave/worker_user.h"
#include "transport/message_pipe.h"

namespace millrace {

/// A running worker, and the pipes to it. Nothing blocks.
class WorkerProcess {
 public:
  using OnOutput = std::function<void(bool isStderr, std::string_view text, std::string_view unit)>;

  /// Starts the package that is installed in `setup.directory()`. Call it on a thread that lasts as long as the slave.
  WorkerProcess(const pb::WorkerSetup& setup, const std::optional<WorkerUser>& user, fs::path logFile,
                OnOutput onOutput);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  /// Kills it if it is still there.
  ~WorkerProcess();

  int pid() const { return pid_; }
  void addPollDescriptors(std::vector<pollfd>& descriptors, bool wantsOutput) const;

  /// Reads all that is in the pipes now.
  void readOutput();
  std::optional<pb::WorkerReport> nextReport();
  /// Once the process has ended: why, for the case that it was not asked to.
  std::optional<pb::Failure> reap(const std::string& slave);

  void direct(const pb::Directive& directive) { control_->send(directive); }
  void stop() { control_->closeSending(); }
  /// With any processes that it has started.
  void kill() const;

 private:
  pb::Failure explainExit(const std::string& slave, int status) const;

  int pid_ = 0;
  bool reaped_ = false;
  bool hasReported_ = false;
  /// Readable once the process has ended.
  Descriptor exit_;
  std::optional<MessagePipe> control_;
  File lastWords_;
  /// Standard output and standard error.
  std::array<Descriptor, 2> pipes_;
  std::string errorTail_;
  WorkerLog log_;
  OnOutput onOutput_;
  UnitMarks marks_;
};

}  // namespace millrace
