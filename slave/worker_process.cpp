#include "slave/worker_process.h"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/fail.h"
#include "base/process.h"
#include "client/package.h"
#include "control/failure.h"
#include "launch/last_words.h"
#include "launch/worker_contract.h"

namespace millrace {
namespace {

SpawnOptions commandOf(const pb::WorkerSetup& setup) {
  const pb::Submission& submission = setup.launch().submission();
  const fs::path directory = setup.directory();
  SpawnOptions options;
  options.command.push_back(directory / submission.package().files(0).path());
  options.command.insert(options.command.end(), submission.arguments().begin(), submission.arguments().end());
  options.environment["LD_LIBRARY_PATH"] = libraryPathOf(directory);
  options.environment[worker_contract::kVariable] = std::to_string(::getpid());
  options.directory = directory;
  return options;
}

}  // namespace

WorkerProcess::WorkerProcess(const pb::WorkerSetup& setup, const std::optional<WorkerUser>& user, fs::path logFile,
                             OnOutput onOutput)
    : lastWords_(fs::path(setup.directory()) / worker_contract::kCrashFile, O_RDWR | O_CREAT | O_EXCL),
      log_(std::move(logFile)),
      onOutput_(std::move(onOutput)),
      marks_(setup.id().run_id()) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    failWithErrno("cannot create a socket pair");
  control_.emplace(Descriptor(ends[0]));
  const Descriptor workerEnd(ends[1]);
  Pipe output;
  Pipe errors;
  SpawnOptions options = commandOf(setup);
  if (user) user->wrap(options);
  static_assert(worker_contract::kControlDescriptor == 3 && worker_contract::kCrashDescriptor == 4);
  options.descriptors = {-1, output.writeEnd.get(), errors.writeEnd.get(), workerEnd.get(), lastWords_.fd()};
  pid_ = spawn(options);
  exit_ = Descriptor(static_cast<int>(::syscall(SYS_pidfd_open, pid_, 0)));
  pipes_ = {std::move(output.readEnd), std::move(errors.readEnd)};
  for (const Descriptor& pipe : pipes_) setNonBlocking(pipe.get());
  control_->send(setup);
}

WorkerProcess::~WorkerProcess() {
  if (reaped_) return;
  kill();
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

void WorkerProcess::kill() const { ::kill(-pid_, SIGKILL); }

void WorkerProcess::addPollDescriptors(std::vector<pollfd>& descriptors, bool wantsOutput) const {
  if (exit_) descriptors.push_back({exit_.get(), POLLIN, 0});
  if (!control_->isClosed()) {
    descriptors.push_back({control_->fd(), static_cast<short>(POLLIN | (control_->hasUnsent() ? POLLOUT : 0)), 0});
  }
  for (const Descriptor& pipe : pipes_) {
    if (pipe && wantsOutput) descriptors.push_back({pipe.get(), POLLIN, 0});
  }
}

void WorkerProcess::readOutput() {
  constexpr std::size_t kTailBytes = 2000;
  for (Descriptor& pipe : pipes_) {
    int available = 0;
    if (!pipe || ::ioctl(pipe.get(), FIONREAD, &available) != 0) continue;
    std::string text(static_cast<std::size_t>(std::max(available, 1)), '\0');
    const ssize_t count = TEMP_FAILURE_RETRY(::read(pipe.get(), text.data(), text.size()));
    if (count == 0) pipe.reset();
    if (count < 0) continue;
    text.resize(static_cast<std::size_t>(count));
    const bool isStderr = &pipe == &pipes_.back();
    const auto take = [&](std::string_view unit, std::string_view part) {
      log_.append(part);
      onOutput_(isStderr, part, unit);
    };
    if (!isStderr) marks_.read(text, take);
    if (!isStderr || text.empty()) continue;
    errorTail_ += text;
    errorTail_.erase(0, errorTail_.size() - std::min(errorTail_.size(), kTailBytes));
    take({}, text);
  }
}

std::optional<pb::WorkerReport> WorkerProcess::nextReport() {
  control_->flush();
  pb::WorkerReport report;
  if (!control_->receive(report)) return std::nullopt;
  hasReported_ = true;
  return report;
}

std::optional<pb::Failure> WorkerProcess::reap(const std::string& slave) {
  // The process stays a zombie for now, so that its group's id cannot be anyone else's when the rest is killed.
  siginfo_t ended{};
  if (::waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid == 0)
    return std::nullopt;
  kill();
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid_, &status, 0));
  reaped_ = true;
  readOutput();
  return explainExit(slave, status);
}

pb::Failure WorkerProcess::explainExit(const std::string& slave, int status) const {
  if (std::optional<pb::Failure> failure = readLastWords(lastWords_.fd())) return std::move(*failure);
  std::string message = fmt::format("the worker on slave {} (pid {}) {}", slave, pid_, describeExit(status));
  if (!hasReported_) message += " before it reached TopologySubmitter::submit";
  if (!errorTail_.empty())
    message += "; its last errors:\n" + errorTail_.substr(0, errorTail_.find_last_not_of('\n') + 1);
  const bool gaveUp = !hasReported_ && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
  return makeFailure(gaveUp ? pb::Failure::SETUP : pb::Failure::UNEXPLAINED, std::move(message));
}

}  // namespace millrace
