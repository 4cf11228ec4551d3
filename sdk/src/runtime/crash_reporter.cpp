#include "runtime/crash_reporter.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "control/failure.h"
#include "runtime/activity.h"
#include "runtime/stack.h"

namespace millrace {
namespace {

constexpr std::array kFatalSignals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
/// Describing a crash allocates, and the crash may have left the allocator locked.
constexpr unsigned kSecondsToReport = 3;

// A signal handler can reach nothing but globals.
std::atomic<CrashReporter*> installed{nullptr};
std::atomic<pid_t> reportingThread{0};

/// Lets the first thread that crashes report, and parks any other.
bool claimReport() {
  pid_t reporter = 0;
  if (reportingThread.compare_exchange_strong(reporter, ::gettid())) {
    static_cast<void>(std::signal(SIGALRM, SIG_DFL));
    ::alarm(kSecondsToReport);
    return true;
  }
  while (reporter != ::gettid()) ::pause();
  return false;
}

}  // namespace

CrashReporter::CrashReporter(Report report) : report_(std::move(report)), previous_(kFatalSignals.size()) {
  [[maybe_unused]] static const int registered = std::atexit(onExit);
  installed = this;
  struct sigaction action{};
  action.sa_sigaction = onSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (std::size_t i = 0; i < kFatalSignals.size(); ++i) ::sigaction(kFatalSignals[i], &action, &previous_[i]);
}

CrashReporter::~CrashReporter() {
  for (std::size_t i = 0; i < kFatalSignals.size(); ++i) ::sigaction(kFatalSignals[i], &previous_[i], nullptr);
  installed = nullptr;
}

void CrashReporter::onSignal(int number, siginfo_t* info, void* /*context*/) {
  const CrashReporter& self = *installed.load();
  if (claimReport()) {
    const std::string cause = fmt::format("{} (SIG{})", ::sigdescr_np(number), ::sigabbrev_np(number));
    const std::string stack = stackOfSignal();
    const Activity* activity = currentActivity();
    self.report_(activity != nullptr
                     ? activity->describeFault("crashed", cause, stack)
                     : makeFailure(pb::Failure::FAULT, fmt::format("the process crashed outside any task: {}{}{}",
                                                                   cause, kStackPart, stack)));
    ::alarm(0);
  }
  // Whatever was there before, a sanitizer or the core dump, has the last word. A fault comes again by itself.
  for (std::size_t i = 0; i < kFatalSignals.size(); ++i) ::sigaction(kFatalSignals[i], &self.previous_[i], nullptr);
  if (info->si_code <= 0 || number == SIGTRAP) static_cast<void>(std::raise(number));
}

void CrashReporter::onExit() {
  const CrashReporter* self = installed.load();
  const Activity* activity = currentActivity();
  if (self == nullptr || activity == nullptr) return;
  if (claimReport()) self->report_(activity->describeFault("ended the process", "it called exit", {}));
  std::_Exit(EXIT_FAILURE);
}

SignalStack::SignalStack() {
  own_.ss_size = std::size_t{512} << 10;
  own_.ss_sp = ::mmap(nullptr, own_.ss_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (own_.ss_sp != MAP_FAILED) ::sigaltstack(&own_, &previous_);
}

SignalStack::~SignalStack() {
  if (own_.ss_sp == MAP_FAILED) return;
  ::sigaltstack(&previous_, nullptr);
  ::munmap(own_.ss_sp, own_.ss_size);
}

}  // namespace millrace
