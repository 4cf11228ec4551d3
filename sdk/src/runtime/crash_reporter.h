#pragma once

#include <csignal>
#include <functional>
#include <vector>

#include "proto/worker.pb.h"

namespace millrace {

/// While it lives, a fatal signal, or `exit` called by a task, is described to `report` before the process ends. That
/// is best effort, since the process is already broken. At most one may exist.
class CrashReporter {
 public:
  using Report = std::function<void(const pb::Failure& failure)>;

  explicit CrashReporter(Report report);
  CrashReporter(const CrashReporter&) = delete;
  CrashReporter& operator=(const CrashReporter&) = delete;
  ~CrashReporter();

 private:
  static void onSignal(int number, siginfo_t* info, void* context);
  static void onExit();

  Report report_;
  std::vector<struct sigaction> previous_;
};

/// Gives the calling thread a stack for signal handlers, so that overflowing its own can be reported.
class SignalStack {
 public:
  SignalStack();
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack();

 private:
  stack_t own_{};
  stack_t previous_{};
};

}  // namespace millrace
