#pragma once

#include <millrace/millrace.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <thread>

// The topologies that tests run as real processes: `scenario NAME [FLAG]...`.
namespace millrace::scenarios {

using namespace std::chrono_literals;

using Scenarios = std::map<std::string, std::function<void(TopologyBuilder&)>>;

void addFlowScenarios(Scenarios& scenarios);
void addFaultScenarios(Scenarios& scenarios);
void addRecoveryScenarios(Scenarios& scenarios);
void addStormScenarios(Scenarios& scenarios);

inline void setOption(IUnit& unit, const std::string& name, const std::string& value) {
  OptionDeclarer options;
  unit.declareOptions(options);
  Config config;
  config.put(name, value);
  options.load(config);
}

/// Emits the numbers below the setting `count`, or all of them for ever, divided among its tasks.
class Numbers : public IInput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"number"}); }
  void start(const Config& config, StreamChannel& /*out*/) override {
    count_ = config.getInt("count", INT64_MAX);
    next_ = context().taskIndex();
  }
  void nextTuple() override {
    if (next_ >= count_) return channel().emitEnd();
    channel().emit(next_);
    next_ += context().taskCount();
  }

 private:
  std::int64_t count_ = 0;
  std::int64_t next_ = 0;
};

/// Prints `started`, and at the end how many numbers it got and their sum.
class Total : public IOutput {
 public:
  void execute(const Tuple& tuple) override {
    if (++count_ == 1) std::cout << "started\n";
    sum_ += static_cast<std::uint64_t>(tuple.getInt(0));
  }
  void end() override { std::cout << "count=" << count_ << " sum=" << sum_ << '\n'; }

 protected:
  std::int64_t count_ = 0;
  std::uint64_t sum_ = 0;
};

}  // namespace millrace::scenarios
