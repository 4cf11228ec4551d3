#include <array>
#include <cstdlib>

#include "base/log.h"
#include "base/stop_signals.h"
#include "base/text.h"
#include "client/narrator.h"
#include "client/package.h"
#include "control/view.h"
#include "launch/runners.h"
#include "runtime/crash_reporter.h"
#include "runtime/engine.h"
#include "runtime/task_printing.h"

namespace millrace {
namespace {

/// The master's life cycle and one worker's engine, joined directly.
class LocalRun {
 public:
  LocalRun(const TopologyBuilder& builder, const pb::Plan& plan)
      : layout_(std::make_shared<Layout>(plan)), lifecycle_(layout_, {}, std::nullopt) {
    setup_.builder = &builder;
    setup_.layout = layout_;
    setup_.workerOfTask.assign(layout_->taskCount(), 0);
    setup_.id.set_run_id(randomHex(kRunIdDigits));
    setup_.resources = findResources(builder);
  }

  int run() {
    while (!lifecycle_.isOver()) {
      if (lifecycle_.wantsPlacement()) {
        startAttempt();
      } else if (lifecycle_.record().phase() == pb::RunRecord::STOPPING) {
        stopAttempt();
      } else {
        step();
      }
    }
    return narrator_.conclude(describeRun(lifecycle_));
  }

 private:
  void startAttempt() {
    pb::Placement placement;
    placement.add_workers();
    lifecycle_.place(std::move(placement));
    setup_.id.set_attempt(lifecycle_.record().attempt());
    setup_.discover = !lifecycle_.discoveries();
    engine_.emplace(setup_, nullptr, wakeup_);
  }

  void step() {
    std::array<pollfd, 2> descriptors{{{wakeup_.fd(), POLLIN, 0}, {signals_.fd(), POLLIN, 0}}};
    const Time now = Clock::now();
    waitForDescriptors(descriptors, std::min(lifecycle_.nextDeadline().value_or(Time::max()), now + 500ms) - now);
    wakeup_.clear();
    while (interrupts_ < signals_.count()) {
      narrator_.noteInterrupt(++interrupts_);
      lifecycle_.kill(interrupts_ > 1);
    }
    // Nobody reads what an endless topology prints into a closed pipe.
    if (console_.hasFailed()) lifecycle_.kill(false);
    lifecycle_.onReport(0, engine_->report(), Clock::now());
    if (lifecycle_.takeChanges().directives) engine_->apply(lifecycle_.directiveFor(0));
    narrator_.update(describeRun(lifecycle_));
  }

  void stopAttempt() {
    const bool stopped = engine_->stop(lifecycle_.record().forced() ? 200ms : 2s);
    lifecycle_.onGone(0, {});
    if (stopped) return engine_.reset();
    // A thread cannot be taken out of the user's code, and it may use anything that `main` owns.
    const int status = narrator_.conclude(describeRun(lifecycle_));
    console_.tell("a task is still in a callback, so the process ends here");
    std::_Exit(status);
  }

  std::shared_ptr<const Layout> layout_;
  Lifecycle lifecycle_;
  EngineSetup setup_;
  Console console_;
  Narrator narrator_{console_};
  StopSignals signals_;
  int interrupts_ = 0;
  TaskPrinting printing_{[this](std::string_view text) { return console_.print(text); }};
  CrashReporter crashReporter_{[this](const std::string& description) {
    logging::tell(fmt::format("{} failed: {}", layout_->plan().name(), description));
  }};
  Wakeup wakeup_;
  std::optional<Engine> engine_;
};

}  // namespace

int runLocally(const TopologyBuilder& builder, const pb::Plan& plan) {
  allowManyDescriptors();
  return LocalRun(builder, plan).run();
}

}  // namespace millrace
