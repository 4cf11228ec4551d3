#pragma once

#include <millrace/task_context.h>

#include <csignal>
#include <deque>

#include "base/process.h"
#include "connectors/multilang/message_splitter.h"

namespace millrace {

/// A shell command that exchanges messages over its standard streams. Nothing here waits unless it is given a time.
/// The command, and all that it has started, ends with this object or this process.
class ChildProcess {
 public:
  ChildProcess(const std::string& command, fs::path directory, std::map<std::string, std::string> environment,
               const Logger& logger);
  ChildProcess(const ChildProcess&) = delete;
  ~ChildProcess();

  void send(std::string_view json);
  /// Writes what the pipe has room for.
  void flush();
  bool hasUnsent() const { return !unsent_.empty(); }
  void closeInput();

  /// Takes in what the child has written, after waiting up to `timeout` for it to write.
  void read(Duration timeout);
  std::optional<Value> nextMessage() { return messages_.next(); }
  /// Readable when `read` has something to do.
  int descriptor() const { return events_.get(); }

  bool hasClosedOutput() const { return !output_; }
  /// After that: such as `exited with status 1`.
  std::string describeEnd();
  /// The end of its standard error.
  const std::string& lastErrors() const { return lastErrors_; }

 private:
  void logErrors(std::string_view text, bool isLast);
  std::optional<siginfo_t> awaitExit(Duration patience);

  const Logger& logger_;
  /// The read end stays open here, so that a write never raises SIGPIPE.
  Pipe input_;
  Descriptor output_;
  Descriptor errors_;
  Descriptor lifeline_;
  Descriptor events_;
  pid_t pid_ = 0;

  /// Whole messages, in pieces that the pipe takes at once.
  std::deque<std::string> unsent_;
  /// Of the first.
  std::size_t written_ = 0;
  MessageSplitter messages_;
  std::string buffer_ = std::string(64 << 10, '\0');
  std::string errorLine_;
  std::string lastErrors_;
};

}  // namespace millrace
