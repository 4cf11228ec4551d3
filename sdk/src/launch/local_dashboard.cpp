#include "launch/local_dashboard.h"

#include <unistd.h>

#include "base/fail.h"
#include "base/log.h"
#include "client/master_client.h"
#include "control/view.h"

namespace millrace {
namespace {

constexpr std::size_t kLogBytes = 1 << 20;
constexpr std::size_t kEntryOverhead = 200;

}  // namespace

LocalDashboard::LocalDashboard(std::string runId, MemoryCache& cache, const Wakeup& wakeup)
    : runId_(std::move(runId)), cache_(cache), wakeup_(wakeup) {
  const Address anyPort{"127.0.0.1", 0};
  server_ = std::make_unique<web::Server>(
      web::Options{anyPort, {}, randomHex(64), true},
      [this](pb::Request request, const std::atomic<bool>& /*isStopping*/) { return ask(std::move(request)); });
  logging::listenToTasks([this](std::string_view line) { keepLog(true, {}, line); });
}

LocalDashboard::~LocalDashboard() {
  logging::listenToTasks(nullptr);
  const std::lock_guard lock(mutex_);
  isClosed_ = true;
  for (Question& question : questions_)
    question.reply.set_exception(std::make_exception_ptr(Unreachable("the run has ended")));
}

pb::Reply LocalDashboard::ask(pb::Request request) {
  std::unique_lock lock(mutex_);
  if (isClosed_) throw Unreachable("the run has ended");
  std::future<pb::Reply> reply = questions_.emplace_back(Question{std::move(request), {}}).reply.get_future();
  lock.unlock();
  wakeup_.signal();
  return reply.get();
}

void LocalDashboard::serve(Lifecycle& run, Monitor& monitor) {
  std::unique_lock lock(mutex_);
  std::deque<Question> questions = std::exchange(questions_, {});
  lock.unlock();
  for (Question& question : questions) {
    try {
      question.reply.set_value(answer(question.request, run, monitor));
    } catch (const Error&) {
      question.reply.set_exception(std::current_exception());
    }
  }
  // So that the run passes on what was asked of it.
  if (!questions.empty()) wakeup_.signal();
}

pb::Reply LocalDashboard::answer(const pb::Request& request, Lifecycle& run, Monitor& monitor) {
  pb::Reply reply;
  if (request.has_list_slaves()) return reply;
  if (request.has_cache()) {
    *reply.mutable_cache() = cache_.apply(request.cache());
    return reply;
  }
  const std::string topology = request.status() + request.inspect() + request.watch().topology() +
                               request.pause().topology() + request.kill().topology() + request.tap().topology();
  if ((topology.empty() && !request.has_list_topologies()) || request.kill().savepoint())
    fail("that needs a cluster, and this is a local run");
  if (!topology.empty() && topology != runId_ && topology != run.layout().plan().name())
    fail("there is no topology named '{}'", topology);
  if (request.has_pause()) run.pause(request.pause().pause());
  if (request.has_kill()) run.kill(request.kill().force());
  if (request.has_tap()) monitor.tap(run, request.tap(), Clock::now(), reply);
  if (request.has_watch()) readLog(request.watch().next_entry(), reply);
  pb::TopologyView& view = *reply.add_topologies() = describeRun(run);
  view.set_run_id(runId_);
  view.set_submitted_unix_ms(startedUnixMs_);
  view.clear_late_objects();
  monitor.describe(run, view);
  if (request.has_inspect()) monitor.inspect(run, view);
  pb::WorkerView& worker = *view.add_workers();
  worker.set_slave("local");
  worker.set_pid(::getpid());
  for (TaskId task = 0; task < run.layout().taskCount(); ++task) worker.add_tasks(run.layout().taskName(task));
  return reply;
}

void LocalDashboard::keepLog(bool isError, std::string_view unit, std::string_view lines) {
  const std::lock_guard lock(mutex_);
  pb::OutputEntry& entry = log_.emplace_back();
  entry.set_number(logEnd_++);
  entry.mutable_chunk()->set_is_stderr(isError);
  entry.mutable_chunk()->set_unit(std::string(unit));
  entry.mutable_chunk()->set_text(std::string(lines));
  for (logBytes_ += lines.size() + kEntryOverhead; logBytes_ > kLogBytes; log_.pop_front())
    logBytes_ -= log_.front().chunk().text().size() + kEntryOverhead;
}

void LocalDashboard::readLog(std::uint64_t next, pb::Reply& reply) {
  const std::lock_guard lock(mutex_);
  for (const pb::OutputEntry& entry : log_) {
    if (entry.number() >= next) *reply.add_output() = entry;
  }
  reply.set_output_end(logEnd_);
}

}  // namespace millrace
