#pragma once

#include <millrace/error.h>
#include <millrace/task_context.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

namespace millrace {

/// A service that a unit needs is away, and may be back.
class Unavailable : public Error {
 public:
  using Error::Error;
};

/// Spaces out a task's tries while a service is down, from 50 ms to 2 s apart, and shows the reason in the status.
class Outage {
 public:
  explicit Outage(TaskContext& context) : context_(context) {}

  /// Returns how long to wait before the next try. An input passes that to `idleFor`.
  std::chrono::milliseconds note(const std::string& reason) {
    context_.setTrouble(reason);
    delay_ = std::clamp(2 * delay_, std::chrono::milliseconds(50), std::chrono::milliseconds(2000));
    return delay_;
  }

  bool isOn() const { return delay_.count() > 0; }
  void end() {
    if (std::exchange(delay_, {}).count() > 0) context_.setTrouble({});
  }

  /// Calls `attempt` until it no longer throws `Unavailable`. Gives up, by throwing that, only if the task is stopped.
  template <class Attempt>
  void retry(Attempt attempt) {
    while (true) {
      try {
        attempt();
        return end();
      } catch (const Unavailable& error) {
        if (!context_.sleepFor(note(error.what()))) throw;
      }
    }
  }

 private:
  TaskContext& context_;
  std::chrono::milliseconds delay_{0};
};

}  // namespace millrace
