#pragma once

#include <millrace/record_options.h>
#include <millrace/unit.h>

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <vector>

// Units in other languages, over Storm's multi-language protocol. Each task runs one child process. A child that exits
// or hangs fails its task.
namespace millrace {

struct ShellOptions {
  /// For `/bin/sh -c`.
  std::string command;
  /// Of the default stream.
  std::vector<std::string> fields{};
  /// Further streams, each with its fields between commas.
  std::map<std::string, std::string> streams{};
  /// The streams that the child emits to with a task id.
  std::vector<std::string> direct{};
  /// The fields, in any stream, whose text or number is to become a timestamp.
  std::vector<std::string> timestamps{};
  ReadOptions::EpochUnit epochUnit = ReadOptions::EpochUnit::Auto;
  std::map<std::string, std::string> environment{};
  /// Where the child runs. By default among the topology's resources, or if it has none where it was submitted.
  std::string directory{};
  /// How long a child may be silent while it owes an answer.
  std::chrono::milliseconds timeout{30000};

  void declare(OptionDeclarer& options);
};

/// What the two units share.
template <class Unit>
class ShellUnit : public Unit {
 public:
  void resolveOptions() override;
  void declareOutputFields(FieldsDeclarer& declarer) override;

 protected:
  explicit ShellUnit(ShellOptions shell) : shell_(std::move(shell)) {}
  void declareShell(OptionDeclarer& options);

  ShellOptions shell_;
  std::string submittedIn_;
};

/// Runs a spout. The child ends the stream with the command `end`, which Storm does not have.
class ShellInput : public ShellUnit<IInput> {
 public:
  struct Options {
    ShellOptions shell;
    /// The child emits again whatever it has not had an ack for, also when it is started anew.
    bool reliable = false;
  };

  explicit ShellInput(Options options);
  ~ShellInput() override;

  void declareOptions(OptionDeclarer& options) override;
  void declareState(StateDeclarer& state) override;
  void start(const Config& config, StreamChannel& out) override;
  void activate() override;
  void deactivate() override;
  void nextTuple() override;
  void ack(const MessageId& id) override;
  void fail(const MessageId& id) override;

 private:
  class Spout;

  bool isReliable_;
  std::unique_ptr<Spout> spout_;
};

/// Runs a bolt, with many tuples in flight. With `tickEvery`, the child gets tick tuples.
class ShellOutput : public ShellUnit<IOutput> {
 public:
  struct Options {
    ShellOptions shell;
    /// The child keeps nothing of a tuple that it has acked. That allows exactly-once: a checkpoint waits for its acks.
    bool stateless = false;
    /// Passes over a tuple that the child never answers, or fails with no input to replay it. Otherwise the task fails.
    bool dropFailed = false;
    /// False for a child that never acks: a tuple is then done once the child has answered the heartbeat behind it.
    bool acks = true;
  };

  explicit ShellOutput(Options options);
  ~ShellOutput() override;

  void declareOptions(OptionDeclarer& options) override;
  void declareState(StateDeclarer& state) override;
  bool acksManually() const override { return true; }
  void start(const Config& config, StreamChannel& out) override;
  void execute(const Tuple& tuple) override;
  void tick() override;
  void idle() override;
  void onWatermark(Timestamp watermark) override;
  void beforeCheckpoint(std::uint64_t checkpoint) override;
  void end() override;

 private:
  class Bolt;

  bool isStateless_;
  bool dropsFailed_;
  bool acks_;
  std::unique_ptr<Bolt> bolt_;
};

}  // namespace millrace
