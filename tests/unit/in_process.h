#pragma once

#include <millrace/millrace.h>

#include <functional>
#include <string>
#include <vector>

#include "tests/support/helpers.h"

// Small topologies that run inside the test's own process.
namespace millrace::test {

/// Runs `script` in its first `nextTuple`, and ends.
class Script : public IInput {
 public:
  using Body = std::function<void(StreamChannel&)>;
  Script(std::vector<std::string> fields, Body body) : fields_(std::move(fields)), body_(std::move(body)) {}
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare(fields_); }
  void nextTuple() override {
    body_(channel());
    channel().emitEnd();
  }

 private:
  std::vector<std::string> fields_;
  Body body_;
};

class Sink : public IOutput {
 public:
  using Body = std::function<void(const Tuple&)>;
  explicit Sink(Body body = [](const Tuple&) {}) : body_(std::move(body)) {}
  void execute(const Tuple& tuple) override { body_(tuple); }

 private:
  Body body_;
};

/// What the run told the user if it did not succeed, and else an empty string.
inline std::string problemsOf(const TopologyBuilder& builder) {
  ::testing::internal::CaptureStderr();
  const int status = TopologySubmitter::submit(builder);
  const std::string told = ::testing::internal::GetCapturedStderr();
  return status == 0 ? "" : "status " + std::to_string(status) + ": " + told;
}

/// Runs `emit` into one task that runs `execute`.
inline std::string runPair(const std::vector<std::string>& fields, const Script::Body& emit,
                           const Sink::Body& execute) {
  TopologyBuilder builder(Mode::Local, "pair");
  builder.setInput<Script>("source", 1, fields, emit);
  builder.setOutput<Sink>("sink", 1, execute).shuffleGrouping("source");
  return problemsOf(builder);
}

}  // namespace millrace::test
