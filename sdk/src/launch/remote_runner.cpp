#include <fmt/core.h>

#include <array>
#include <atomic>
#include <thread>

#include "base/stop_signals.h"
#include "base/text.h"
#include "client/follower.h"
#include "client/narrator.h"
#include "launch/errand.h"
#include "launch/handover.h"
#include "launch/runners.h"

namespace millrace {
namespace {

/// Passes Ctrl-C on to the master, and keeps the run attached, also while printing its output blocks.
class Attendant {
 public:
  Attendant(const ClusterLocation& cluster, std::string runId, const StopSignals& signals, Console& console,
            Narrator& narrator)
      : cluster_(cluster),
        runId_(std::move(runId)),
        signals_(signals),
        console_(console),
        narrator_(narrator),
        thread_([this] { run(); }) {}
  ~Attendant() {
    leaving_ = true;
    wakeup_.signal();
    thread_.join();
  }

 private:
  static constexpr Duration kRenewalPeriod = 5s;

  void run() {
    Time nextRenewal = Clock::now() + kRenewalPeriod;
    while (!leaving_) {
      std::array<pollfd, 2> descriptors{{{wakeup_.fd(), POLLIN, 0}, {signals_.fd(), POLLIN, 0}}};
      waitForDescriptors(descriptors, 500ms);
      while (interrupts_ < signals_.count()) narrator_.noteInterrupt(++interrupts_);
      // Nobody reads what an endless topology prints into a closed pipe.
      const int wanted = std::max(std::min(interrupts_, 2), console_.hasFailed() ? 1 : 0);
      if (wanted > killsSent_ && tryCall(killRequest(wanted == 2))) killsSent_ = wanted;
      if (wanted == 2) leave();
      if (Clock::now() < nextRenewal) continue;
      tryCall(renewal());
      nextRenewal = Clock::now() + kRenewalPeriod;
    }
  }

  pb::Request killRequest(bool force) const {
    pb::Request request;
    request.mutable_kill()->set_topology(runId_);
    request.mutable_kill()->set_force(force);
    return request;
  }

  pb::Request renewal() const {
    pb::Request request;
    request.mutable_watch()->set_topology(runId_);
    request.mutable_watch()->set_attached(true);
    return request;
  }

  bool tryCall(const pb::Request& request) {
    try {
      if (!master_) master_.emplace(cluster_);
      master_->setPatience(1s);
      master_->abandonWhen([this] { return leaving_ || signals_.count() > interrupts_; });
      master_->call(request);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  /// After a forced stop, gives the main thread a moment to see the end, and otherwise goes without it.
  void leave() {
    std::array<pollfd, 1> descriptors{{{wakeup_.fd(), POLLIN, 0}}};
    if (killsSent_ == 2) waitForDescriptors(descriptors, 2s);
    if (leaving_) return;
    console_.tell(killsSent_ == 2 ? "the topology is being stopped; the input was not finished"
                                  : "cannot reach the master, so the topology may still be running");
    std::_Exit(exit_status::kInterrupted);
  }

  const ClusterLocation& cluster_;
  const std::string runId_;
  const StopSignals& signals_;
  Console& console_;
  Narrator& narrator_;
  std::optional<MasterClient> master_;
  int interrupts_ = 0;
  int killsSent_ = 0;
  std::atomic<bool> leaving_{false};
  Wakeup wakeup_;
  std::thread thread_;
};

}  // namespace

int runRemotely(const TopologyBuilder& builder, const pb::Plan& plan, const RunOptions& options) {
  Console console;
  Narrator narrator(console);
  narrator.showStatusAtEnd(options.showStatus);
  Handover handover(builder, plan, options);
  if (!options.requestFile.empty()) return handover.save(console);
  MasterClient master(options.cluster);
  if (Errand::current().kind == Errand::Kind::Upgrade)
    return handover.upgrade(master, console, Errand::current().subject);
  const pb::Request request = handover.prepare(master, console);

  const StopSignals signals;
  pb::TopologyView view = master.call(request).topologies().at(0);
  narrator.update(view);
  if (options.detach) {
    console.tell(fmt::format("{0} was submitted; follow it with 'millrace status {0}', 'logs' or 'wait'", plan.name()));
    return exit_status::kSuccess;
  }

  Follower follower(master, console, view.run_id(), Follower::Output::Lossless);
  {
    const Attendant attendant(options.cluster, view.run_id(), signals, console, narrator);
    do {
      view = follower.poll();
      narrator.update(view);
    } while (!view.is_over() || !follower.isCaughtUp());
  }
  follower.finishLines();
  const int status = narrator.conclude(view);
  return status == exit_status::kSuccess && follower.missedOutput() ? exit_status::kFailure : status;
}

}  // namespace millrace
