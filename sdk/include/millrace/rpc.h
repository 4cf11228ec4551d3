#pragma once

#include <millrace/unit.h>

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

// Distributed RPC: a topology serves a function, from a request input to a reply output.
namespace millrace {

/// Emits each call to a function as the fields `request`, which stands for the call, and `arguments`.
class RequestInput : public IInput {
 public:
  explicit RequestInput(std::string function);
  ~RequestInput() override;

  void declareOptions(OptionDeclarer& options) override;
  void resolveOptions() override;
  void declareOutputFields(FieldsDeclarer& declarer) override;
  void declareState(StateDeclarer& state) override;
  void start(const Config& config, StreamChannel& out) override;
  void nextTuple() override;

 private:
  struct Serving;

  std::string function_;
  std::unique_ptr<Serving> serving_;
};

/// Answers the call in each tuple's field `request` with its field `result`, as text. A call takes its first answer.
class ReplyOutput : public IOutput {
 public:
  ReplyOutput();
  ~ReplyOutput() override;

  void declareState(StateDeclarer& /*state*/) override {}
  void start(const Config& config, StreamChannel& out) override;
  void execute(const Tuple& tuple) override;

 private:
  struct Replying;

  std::unique_ptr<Replying> replying_;
};

/// Calls functions, one at a time. For one thread.
class RpcClient {
 public:
  /// Finds the cluster as the commands do. Unless `master` is given, a function that a local run of the same user
  /// serves comes first.
  explicit RpcClient(std::string master = {}, std::string keyFile = {});
  /// For a task: its own cluster, or in a local run other local runs.
  explicit RpcClient(const TaskContext& context);
  ~RpcClient();

  /// Throws `Error` if nothing serves the function, or no answer comes in time.
  std::string call(const std::string& function, std::string_view arguments,
                   std::chrono::milliseconds timeout = std::chrono::seconds(30));

 private:
  friend class ReplyOutput;
  struct Brokers;

  std::unique_ptr<Brokers> brokers_;
};

}  // namespace millrace
