#pragma once

#include "base/clock.h"

// What a slave and the workers that it starts agree on, beside their messages.
namespace millrace::worker_contract {

/// Set to the slave's pid in a worker's environment.
inline constexpr const char* kVariable = "MILLRACE_WORKER_OF";
/// A stream socket. The worker stops when the slave closes it.
inline constexpr int kControlDescriptor = 3;
/// A file that takes a `Failure` when the worker crashes.
inline constexpr int kCrashDescriptor = 4;
inline constexpr const char* kCrashFile = ".millrace-crash";

/// A worker reports at least this often.
inline constexpr Duration kReportPeriod = 500ms;
/// How long a worker that is told to stop waits for its tasks' callbacks.
inline constexpr Duration kStopPatience = 400ms;

}  // namespace millrace::worker_contract
