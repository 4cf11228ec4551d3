#pragma once

#include <millrace/shell.h>

#include "connectors/multilang/child_process.h"
#include "connectors/records/time_parser.h"
#include "storage/scratch_directory.h"

namespace millrace {

/// What spouts and bolts have in common: the handshake, emits, logs, errors and metrics, and noticing a child's end.
class Conversation {
 public:
  Conversation(const ShellOptions& options, const fs::path& submittedIn, const Config& config, TaskContext& task,
               StreamChannel& out);
  virtual ~Conversation() = default;

 protected:
  /// Handles the commands that are particular to it, and returns false for others.
  virtual bool obey(const std::string& command, const Map& message) = 0;
  /// Gives an emit its id or anchors.
  virtual Emission address(Stream& stream, const Map& message) = 0;
  virtual bool owesAnswer() const = 0;

  /// The child may log before it has shaken hands, but must be sent nothing more.
  bool hasShakenHands() const { return hasShakenHands_; }
  /// Sends what waits, and obeys what has come or comes within `timeout`. Throws if the child has ended or hangs.
  void serve(Duration timeout);
  /// Closes the child's input, and serves it until it exits or its time is up.
  void takeLeave();

  /// Null if the message lacks it.
  static const Value& member(const Map& message, std::string_view key);
  /// `what` goes on from "the command 'x' ".
  [[noreturn]] void giveUp(const std::string& what) const;

  const ShellOptions& options_;
  TaskContext& task_;
  StreamChannel& out_;

 private:
  const ScratchDirectory scratch_;

 protected:
  ChildProcess child_;

 private:
  /// Returns whether there was any message.
  bool obeyAll();
  void dispatch(const Map& message);
  void emit(const Map& message);
  const List& withTimes(std::string_view stream, const Value& tuple);
  void log(const Map& message) const;
  void record(const std::string& metric, const Value& value);

  bool hasShakenHands_ = false;
  bool isLeaving_ = false;
  Time lastServed_ = Clock::now();
  Duration silence_{};
  std::string lastError_;
  /// Whether each is a counter.
  std::map<std::string, bool> metrics_;
  std::vector<int> receivers_;
  TimeParser times_;
  /// By stream.
  std::map<std::string, std::vector<std::size_t>, std::less<>> timeFields_;
  List converted_;
};

}  // namespace millrace
