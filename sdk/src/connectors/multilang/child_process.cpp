#include "connectors/multilang/child_process.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <thread>

#include "base/fail.h"

namespace millrace {
namespace {

/// Runs the command `$0` beside a process that kills their group once descriptor 3 is closed, as it is when the worker
/// dies in any way.
constexpr const char* kGuarded = R"(( (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & ); exec /bin/sh -c "$0" 3<&-)";

}  // namespace

ChildProcess::ChildProcess(const std::string& command, fs::path directory,
                           std::map<std::string, std::string> environment, const Logger& logger)
    : logger_(logger),
      events_(::epoll_create1(EPOLL_CLOEXEC)),
      messages_([&logger](std::string_view line) { logger.info(fmt::format("stdout: {}", line)); }) {
  Pipe output;
  Pipe errors;
  Pipe lifeline;
  for (const int fd : {output.readEnd.get(), errors.readEnd.get()}) {
    epoll_event event{EPOLLIN, {.fd = fd}};
    if (::epoll_ctl(events_.get(), EPOLL_CTL_ADD, fd, &event) != 0) failWithErrno("cannot watch a pipe");
  }
  setNonBlocking(input_.writeEnd.get());
  pid_ = spawn({{"/bin/sh", "-c", kGuarded, command},
                std::move(environment),
                {input_.readEnd.get(), output.writeEnd.get(), errors.writeEnd.get(), lifeline.readEnd.get()},
                std::move(directory)});
  output_ = std::move(output.readEnd);
  errors_ = std::move(errors.readEnd);
  lifeline_ = std::move(lifeline.writeEnd);
}

ChildProcess::~ChildProcess() {
  closeInput();
  awaitExit(200ms);
  // It is a zombie at least, so its group's id is no one else's.
  ::kill(-pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

void ChildProcess::send(std::string_view json) {
  constexpr std::string_view kEnd = "\nend\n";
  if (!input_.writeEnd) return;
  if (unsent_.empty() || unsent_.back().size() + json.size() + kEnd.size() > PIPE_BUF) unsent_.emplace_back();
  unsent_.back().append(json).append(kEnd);
}

void ChildProcess::flush() {
  // Some clients lose a message that comes in two writes. Up to PIPE_BUF a write is whole; more needs an empty pipe.
  while (!unsent_.empty()) {
    std::string& piece = unsent_.front();
    int unread = 0;
    if (piece.size() > PIPE_BUF && written_ == 0 && ::ioctl(input_.readEnd.get(), FIONREAD, &unread) == 0 && unread > 0)
      return;
    const ssize_t count = TEMP_FAILURE_RETRY(::write(input_.writeEnd.get(), &piece[written_], piece.size() - written_));
    if (count < 0 && errno != EAGAIN) failWithErrno("cannot write to a child");
    written_ += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    if (written_ < piece.size()) return;
    unsent_.pop_front();
    written_ = 0;
  }
}

void ChildProcess::closeInput() {
  unsent_.clear();
  input_.writeEnd.reset();
}

void ChildProcess::read(Duration timeout) {
  if (hasUnsent() && timeout > 0s) {
    std::array<pollfd, 2> either{{{events_.get(), POLLIN, 0}, {input_.writeEnd.get(), POLLOUT, 0}}};
    // Nothing signals that a pipe has become empty.
    const bool needsEmptyPipe = unsent_.front().size() > PIPE_BUF && written_ == 0;
    waitForDescriptors(std::span(either).first(needsEmptyPipe ? 1 : 2), needsEmptyPipe ? 1ms : timeout);
    timeout = 0s;
  }
  std::array<epoll_event, 2> events{};
  const int ready = ::epoll_wait(events_.get(), events.data(), events.size(), static_cast<int>(timeout / 1ms));
  for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(std::max(ready, 0)))) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(event.data.fd, buffer_.data(), buffer_.size()));
    if (count < 0) failWithErrno("cannot read from a child");
    const std::string_view text(buffer_.data(), static_cast<std::size_t>(count));
    const bool isOutput = event.data.fd == output_.get();
    isOutput ? messages_.add(text) : logErrors(text, count == 0);
    if (count > 0) continue;
    // Another task's new child may hold a copy for a moment, so closing it would not be enough.
    ::epoll_ctl(events_.get(), EPOLL_CTL_DEL, event.data.fd, nullptr);
    (isOutput ? output_ : errors_).reset();
  }
}

void ChildProcess::logErrors(std::string_view text, bool isLast) {
  constexpr std::size_t kTailBytes = 2000;
  constexpr std::size_t kLongestLine = 16 << 10;
  lastErrors_ += text;
  lastErrors_.erase(0, lastErrors_.size() - std::min(lastErrors_.size(), kTailBytes));
  for (const char c : isLast ? "\n" : text) {
    if (c != '\n') errorLine_ += c;
    if ((c == '\n' && !errorLine_.empty()) || errorLine_.size() >= kLongestLine)
      logger_.info("stderr: " + std::exchange(errorLine_, {}));
  }
}

std::optional<siginfo_t> ChildProcess::awaitExit(Duration patience) {
  for (const Time deadline = Clock::now() + patience; Clock::now() < deadline; std::this_thread::sleep_for(1ms)) {
    siginfo_t ended{};
    if (::waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOHANG | WNOWAIT) != 0) break;
    if (ended.si_pid != 0) return ended;
  }
  return std::nullopt;
}

std::string ChildProcess::describeEnd() {
  messages_.finish();
  for (const Time deadline = Clock::now() + 1s; errors_ && Clock::now() < deadline;) read(10ms);
  const std::optional<siginfo_t> ended = awaitExit(1s);
  if (!ended) return "closed its standard output";
  return describeExit(ended->si_code == CLD_EXITED ? W_EXITCODE(ended->si_status, 0) : ended->si_status);
}

}  // namespace millrace
