#include "base/stop_signals.h"

#include <atomic>
#include <cerrno>

namespace millrace {
namespace {

constexpr std::array kSignals{SIGINT, SIGTERM, SIGPIPE};

// A signal handler can reach nothing but globals.
std::atomic<int> received{0};
std::atomic<const Wakeup*> listener{nullptr};

void onSignal(int number) {
  if (number == SIGPIPE) return;
  const int savedErrno = errno;
  ++received;
  if (const Wakeup* wakeup = listener.load()) wakeup->signal();
  errno = savedErrno;
}

}  // namespace

StopSignals::StopSignals() {
  received = 0;
  listener = &wakeup_;
  struct sigaction action{};
  action.sa_handler = onSignal;
  action.sa_flags = SA_RESTART;
  for (std::size_t i = 0; i < kSignals.size(); ++i) ::sigaction(kSignals[i], &action, &previous_[i]);
}

StopSignals::~StopSignals() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) ::sigaction(kSignals[i], &previous_[i], nullptr);
  listener = nullptr;
}

int StopSignals::count() const {
  wakeup_.clear();
  return received;
}

}  // namespace millrace
