#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "tests/topologies/scenario.h"

namespace millrace::scenarios {

// Outside the anonymous namespace and not inlined, so that stacks name them.
[[gnu::noinline]] void throwDeepInside() { throw std::out_of_range("thirteen is unlucky"); }

[[gnu::noinline]] void crashDeepInside() {
  static_cast<void>(std::raise(SIGSEGV));
  std::cout << "survived\n";
}

namespace {

/// Fails at the number 13, in the way that the setting `fault` names.
class Faulty : public IOutput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"number"}); }
  void start(const Config& config, StreamChannel& /*out*/) override {
    fault_ = config.getString("fault");
    if (fault_ == "start") throwDeepInside();
  }
  void execute(const Tuple& tuple) override {
    if (tuple.getInt(0) == 13) misbehave(tuple);
    channel().emit(tuple);
  }
  void end() override {
    if (fault_ == "end") throwDeepInside();
  }
  void close() override {
    if (fault_ == "close") throwDeepInside();
  }

 private:
  void misbehave(const Tuple& tuple) {
    if (fault_ == "throw") throwDeepInside();
    if (fault_ == "segfault") crashDeepInside();
    if (fault_ == "exit") std::exit(0);
    if (fault_ == "type") tuple.getString(0);
    if (fault_ == "arity") channel().emit(1, 2);
    if (fault_ == "size") channel().emit(std::string(limits::kTupleBytes + 1, 'x'));
    if (fault_ == "memory") {
      const std::string ballast(std::size_t{400} << 20, 'x');
      std::this_thread::sleep_for(10min);
      channel().emit(ballast);
    }
    if (fault_ == "none")
      std::cout << "user " << ::getuid() << " groups " << ::getgroups(0, nullptr) << ' '
                << (std::ofstream("own") << 1).good() << '\n';
    if (fault_ != "hang") return;
    std::cout << "hanging\n";
    std::this_thread::sleep_for(10min);
  }

  std::string fault_;
};

}  // namespace

void addFaultScenarios(Scenarios& scenarios) {
  scenarios["faulty"] = [](TopologyBuilder& builder) {
    builder.put("count", 1000);
    builder.setInput<Numbers>("source", 2);
    builder.setOutput<Faulty>("middle", 2).localOrShuffleGrouping("source");
    builder.setOutput<Total>("sink").shuffleGrouping("middle");
  };
  scenarios["cycle"] = [](TopologyBuilder& builder) {
    builder.setInput<Numbers>("source");
    builder.setOutput<Faulty>("ping").shuffleGrouping("source").shuffleGrouping("pong");
    builder.setOutput<Faulty>("pong").shuffleGrouping("ping");
  };
  scenarios["two_faced"] = [](TopologyBuilder& builder) {
    builder.setInput<Numbers>("source");
    builder.setOutput<Total>(isWorker() ? "other" : "sink").shuffleGrouping("source");
  };
}

}  // namespace millrace::scenarios
