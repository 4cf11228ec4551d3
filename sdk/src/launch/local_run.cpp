#include "launch/local_run.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/fail.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "client/cluster_location.h"
#include "client/package.h"
#include "control/failure.h"
#include "control/view.h"
#include "launch/last_words.h"
#include "launch/runners.h"
#include "launch/worker_contract.h"
#include "runtime/task_printing.h"
#include "storage/savepoint.h"
#include "topology/guarantee.h"

namespace millrace {
namespace {

/// `NAME:DIRECTORY` in a process that has crashed in topology NAME, and has executed its program anew.
constexpr const char* kCrashedIn = "MILLRACE_CRASHED_IN";
using worker_contract::kCrashFile;

}  // namespace

std::string crashedTopology() {
  const std::string crashedIn = environmentValue(kCrashedIn);
  return crashedIn.substr(0, crashedIn.find(':'));
}

LocalRun::LocalRun(const TopologyBuilder& builder, const pb::Plan& plan, Console& console,
                   std::optional<Rigging> rigging, const RunOptions& options)
    : layout_(std::make_shared<Layout>(plan)),
      runId_(randomHex(kRunIdDigits)),
      console_(console),
      narrator_(console),
      rigging_(std::move(rigging)),
      lifecycle_(layout_, openState(options)),
      store_(directory_ ? StateDirectory::piecesIn(directory_->path()) : "", !scratch_),
      lateStore_(lateDirectory(), true, true),
      crashReporter_(std::bind_front(&LocalRun::onCrash, this)) {
  allowManyDescriptors();
  setup_.builder = &builder;
  setup_.layout = layout_;
  setup_.workerOfTask.assign(layout_->taskCount(), 0);
  setup_.id.set_run_id(runId_);
  setup_.store = &store_;
  setup_.lateStore = &lateStore_;
  setup_.cache = &cache_;
  setup_.resources = findResources(builder);
  if (rigging_) setup_.crashTestQuotas = rigging_->quotas;
  if (!options.servesDashboard) return;
  dashboard_ = std::make_unique<LocalDashboard>(runId_, cache_, wakeup_);
  console.tell("the dashboard is at " + dashboard_->link());
}

RunStart LocalRun::openState(const RunOptions& options) {
  const pb::Plan& plan = layout_->plan();
  std::optional<Savepoint> savepoint;
  if (!options.savepoint.empty() && crashedTopology().empty())
    savepoint.emplace(options.savepoint, plan, options.dropped);
  if (!storesState(plan)) return freshStart(runId_);
  const std::string crashedIn = environmentValue(kCrashedIn);
  const bool hasCrashed = !crashedIn.empty();
  if (plan.state_dir().empty() && hasCrashed) scratch_.emplace(crashedIn.substr(plan.name().size() + 1));
  if (plan.state_dir().empty() && !hasCrashed) scratch_.emplace();
  directory_.emplace(scratch_ ? scratch_->path() : fs::path(plan.state_dir()), !scratch_);
  if (savepoint) savepoint->copyTo(*directory_);
  if (!hasCrashed) return startFrom(*directory_, plan, runId_);

  ::unsetenv(kCrashedIn);
  crash_ = readLastWords(File(directory_->path() / kCrashFile, O_RDONLY).fd());
  discard(directory_->path() / kCrashFile);
  const std::optional<pb::SavedRun> saved = directory_->load();
  if (!saved || !crash_) fail("the process crashed, and left no record of it in '{}'", directory_->path().string());
  narrator_.skipNotices(saved->record().notices());
  return {saved->record(), saved->has_discoveries() ? std::optional(saved->discoveries()) : std::nullopt};
}

fs::path LocalRun::lateDirectory() const {
  if (rigging_) return directory_->path() / lateFolder({});
  const bool hasHome = !environmentValue("MILLRACE_HOME").empty() || !environmentValue("HOME").empty();
  return (hasHome ? millraceHome() : fs::temp_directory_path() / "millrace") /
         lateFolder(lifecycle_.record().lineage());
}

pb::TopologyView LocalRun::conclude() {
  pb::TopologyView view = describeRun(lifecycle_);
  view.set_late_folder(lateStore_.directory());
  std::vector<std::string> kept = lateObjectsOf(view);
  std::ranges::sort(kept);
  for (const fs::path& file : listDirectory(lateStore_.directory())) {
    if (!std::ranges::binary_search(kept, file.filename().string())) discard(file);
  }
  return view;
}

void LocalRun::onCrash(const pb::Failure& failure) {
  const pb::Plan& plan = layout_->plan();
  // The process is its own worker. For a tuple to reach the dead letters, it must become a new one.
  if (directory_ && !rigging_ && !failure.tuple_digest().empty() && layout_->hasDeadLetters(failure.unit())) {
    leaveLastWords(File(directory_->path() / kCrashFile, O_WRONLY | O_CREAT).fd(), &failure);
    executeAnew({{kCrashedIn, fmt::format("{}:{}", plan.name(), directory_->path().string())}});
  }
  logging::tell(fmt::format("{} failed: {}", plan.name(), failure.message()));
  if (scratch_) discard(scratch_->path());
}

const Lifecycle& LocalRun::run() {
  if (crash_) lifecycle_.onGone(0, *crash_, Clock::now());
  while (!lifecycle_.isOver()) {
    if (lifecycle_.wantsPlacement(Clock::now())) {
      startAttempt();
    } else if (lifecycle_.record().phase() == pb::RunRecord::STOPPING) {
      stopAttempt();
    } else {
      awaitEvent();
      if (engine_) step();
    }
    if (!rigging_) narrator_.update(describeRun(lifecycle_));
    if (!dashboard_) continue;
    monitor_.observe(lifecycle_, Clock::now(), unixMillis());
    dashboard_->serve(lifecycle_, monitor_);
  }
  storeChanges();
  return lifecycle_;
}

bool LocalRun::storeChanges() {
  const Lifecycle::Changes changes = lifecycle_.takeChanges();
  if (changes.record && directory_ && directoryWorks_) directoryWorks_ = saveOrAbandon(*directory_, runId_, lifecycle_);
  return changes.directives;
}

void LocalRun::startAttempt() {
  lifecycle_.place(placeInOneWorker(*layout_));
  storeChanges();
  setup_.id.set_attempt(lifecycle_.record().attempt());
  setup_.briefing = lifecycle_.briefingFor(0);
  engine_.emplace(setup_, nullptr, wakeup_);
}

void LocalRun::awaitEvent() {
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
}

void LocalRun::step() {
  lifecycle_.onReport(0, engine_->report(), Clock::now());
  if (rigging_ && lifecycle_.record().phase() == pb::RunRecord::RUNNING && rigging_->shouldCrash(lifecycle_.record())) {
    pb::WorkerReport report;
    *report.mutable_failure() = makeFailure(pb::Failure::LOSS, "the crash test forced a restore");
    lifecycle_.onReport(0, report, Clock::now());
  }
  if (storeChanges()) engine_->apply(lifecycle_.directiveFor(0));
}

void LocalRun::stopAttempt() {
  const pb::RunRecord& record = lifecycle_.record();
  const bool willRestart = record.outcome() == pb::RunRecord::UNDECIDED;
  const Time deadline = Clock::now() + (willRestart ? 30s : 2s);
  bool stopped = !engine_;
  do {
    stopped = stopped || engine_->stop(200ms);
  } while (!stopped && Clock::now() < deadline && !record.forced() && interrupts_ == signals_.count());
  if (!stopped && willRestart)
    lifecycle_.abandon("a task is stuck in a callback, so the topology cannot be restarted in this process");
  lifecycle_.onGone(0, {}, Clock::now());
  if (stopped) return engine_.reset();
  // A thread cannot be taken out of the user's code, and it may use anything that `main` owns.
  const int status = narrator_.conclude(describeRun(lifecycle_));
  console_.tell("a task is still in a callback, so the process ends here");
  scratch_.reset();
  std::_Exit(status);
}

int runLocally(const TopologyBuilder& builder, const pb::Plan& plan, const RunOptions& options) {
  Console console;
  std::atomic<LocalDashboard*> dashboard = nullptr;
  const TaskPrinting printing([&](std::string_view text) {
    const Activity* const activity = currentActivity();
    if (activity != nullptr && dashboard != nullptr) dashboard.load()->keepLog(false, activity->unit, text);
    return console.print(text);
  });
  LocalRun local(builder, plan, console, std::nullopt, options);
  dashboard = local.dashboard();
  local.narrator().showStatusAtEnd(options.showStatus);
  local.run();
  return local.narrator().conclude(local.conclude());
}

}  // namespace millrace
