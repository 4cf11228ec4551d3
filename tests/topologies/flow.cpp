#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iomanip>

#include "tests/topologies/scenario.h"

namespace millrace::scenarios {
namespace {

class Branch : public IOutput {
 public:
  explicit Branch(bool isSlow) : isSlow_(isSlow) {}
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"number"}); }
  void execute(const Tuple& tuple) override {
    if (isSlow_ && tuple.getInt("number") % 500 == 0) std::this_thread::sleep_for(5ms);
    channel().emit(tuple);
  }
  void end() override {
    std::cout << "end " << getName() << '\n';
    channel().emit(0);
  }

 private:
  bool isSlow_;
};

class Flood : public IInput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"number", "padding"}); }
  void nextTuple() override {
    for (int number = 0; number < 600000; ++number) channel().emit(number, padding_);
    channel().emitEnd();
  }
  void end() override {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    std::cout << "peak_mb=" << usage.ru_maxrss / 1024 << '\n';
  }

 private:
  std::string padding_ = std::string(2000, 'x');
};

class Blocker : public Total {
 public:
  void execute(const Tuple& tuple) override {
    if (tuple.getInt(0) % 200000 == 1000) std::this_thread::sleep_for(2500ms);
    Total::execute(tuple);
  }
};

/// Stays in one callback, in its own code, until its tuple has been answered; and does that several times.
class Sleeper : public IInput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"path"}); }
  void start(const Config& config, StreamChannel& /*out*/) override { directory_ = config.getString("dir"); }
  void nextTuple() override {
    for (int round = 0; round < 40; ++round) {
      const std::string path = directory_ + "/" + std::to_string(round);
      channel().emit(path);
      for (int waited = 0; !std::filesystem::exists(path); ++waited) {
        if (waited == 100000) throw Error("the tuple never arrived");
        std::this_thread::sleep_for(200us);
      }
      // Meets the flusher in each of its states.
      std::this_thread::sleep_for(round * 150us);
    }
    channel().emitEnd();
  }

 private:
  std::string directory_;
};

class Toucher : public IOutput {
 public:
  void execute(const Tuple& tuple) override { std::ofstream(std::string(tuple.getString(0))) << "here"; }
};

class Printer : public IOutput {
 public:
  void execute(const Tuple& tuple) override {
    std::cout << "line " << tuple.getInt(0) << std::flush << " of " << 'a' << " task, " << 1.5 << " times" << '\n'
              << std::flush;
  }
  void end() override { std::cout << "no line feed"; }
};

List awkwardValues() {
  using namespace std::string_literals;
  return {"tab\tline\nfeed\r",
          "nul\0byte"s,
          "\xff\xfe invalid \xc3",
          "",
          std::string(127, 'a'),
          std::string(128, 'b'),
          std::string(240, 'c'),
          std::string(20 << 20, 'z'),
          nullptr,
          true,
          INT64_MIN,
          -0.5,
          Bytes{"\0\1"s},
          Timestamp(-1us),
          List{1, List{}, "x"},
          Map{{"k", Map{{"", nullptr}}}}};
}

class ValueSource : public IInput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"index", "value"}); }
  void nextTuple() override {
    int index = 0;
    for (const Value& value : awkwardValues()) channel().emit(index++, value);
    channel().emitEnd();
  }
};

class ValueCheck : public IOutput {
 public:
  void execute(const Tuple& tuple) override { kept_.push_back(tuple.copy()); }
  void end() override {
    const List expected = awkwardValues();
    for (const Tuple& tuple : kept_) {
      std::cout << (tuple.getValue("value") == expected.at(static_cast<std::size_t>(tuple.getInt(0))) ? "same\n"
                                                                                                      : "differs\n");
    }
  }

 private:
  std::vector<OwnedTuple> kept_;
};

/// Each task emits the same keys, as another C++ type and by another path through `emit`.
class KeySource : public IInput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"key"}); }
  void nextTuple() override {
    for (int key = -100; key < 100; ++key) {
      if (context().taskIndex() == 0) channel().emit(key);
      if (context().taskIndex() == 1) channel().emit(std::int64_t{key});
      if (context().taskIndex() == 2) channel().emitValues(List{static_cast<std::int16_t>(key)});
    }
    channel().emitEnd();
  }
};

class KeyCount : public IOutput {
 public:
  void execute(const Tuple& tuple) override { ++counts_[tuple.getInt(0)]; }
  void end() override {
    for (const auto& [key, count] : counts_) std::cout << count << '\n';
  }

 private:
  std::map<std::int64_t, int> counts_;
};

/// Checks that its numbers come in order, and now and then cuts every TCP connection of its process.
class Cutter : public Total {
 public:
  void execute(const Tuple& tuple) override {
    if (tuple.getInt(0) <= std::exchange(last_, tuple.getInt(0))) throw Error("out of order");
    if (++seen_ % 40000 == 0) cutConnections();
    Total::execute(tuple);
  }
  void close() override { std::cout << (cuts_ > 0 ? "cut some\n" : "cut none\n"); }

 private:
  void cutConnections() {
    for (int fd = 0; fd < 256; ++fd) {
      sockaddr_storage peer{};
      socklen_t size = sizeof peer;
      if (::getpeername(fd, reinterpret_cast<sockaddr*>(&peer), &size) != 0 || peer.ss_family != AF_INET) continue;
      if (::shutdown(fd, SHUT_RDWR) == 0) ++cuts_;
    }
  }

  std::int64_t last_ = -1;
  int seen_ = 0;
  int cuts_ = 0;
};

class Introducer : public IOutput {
 public:
  void start(const Config& config, StreamChannel& /*out*/) override {
    std::string resource;
    std::ifstream(context().resourcePath("greeting")) >> resource;
    std::cout << getName() << ' ' << config.getString("a") << config.getString("b") << config.getString("c") << ' '
              << resource << '\n';
  }
  void execute(const Tuple& /*tuple*/) override {}
};

/// Task 0 blocks until the other's numbers, which go on past the first barriers, have all arrived.
class HalfQuiet : public IInput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"path"}); }
  void start(const Config& config, StreamChannel& /*out*/) override { directory_ = config.getString("dir"); }
  void nextTuple() override {
    if (context().taskIndex() == 0) {
      while (!std::filesystem::exists(directory_ + "/99") && context().sleepFor(5ms)) {
      }
      return channel().emitEnd();
    }
    channel().emit(directory_ + "/" + std::to_string(next_));
    context().idleFor(5ms);
    if (++next_ == 100) channel().emitEnd();
  }

 private:
  std::string directory_;
  int next_ = 0;
};

class Hexadecimal : public IOutput {
 public:
  void execute(const Tuple& /*tuple*/) override {
    context().output() << (context().taskIndex() == 0 ? std::hex : std::dec) << std::setw(4) << 255 << '\n';
  }
  void end() override { std::ofstream("report.txt") << "written to a relative path"; }
};

template <class Output, class Input = Numbers>
auto pair(int inputs, int outputs) {
  return [=](TopologyBuilder& builder) {
    builder.setInput<Input>("source", inputs);
    builder.setOutput<Output>("sink", outputs).shuffleGrouping("source");
  };
}

}  // namespace

void addFlowScenarios(Scenarios& scenarios) {
  scenarios["total"] = pair<Total>(2, 1);
  scenarios["blocking"] = pair<Blocker, Flood>(1, 1);
  scenarios["sleeper"] = pair<Toucher, Sleeper>(1, 2);
  scenarios["printing"] = pair<Printer>(1, 4);
  scenarios["values"] = pair<ValueCheck, ValueSource>(1, 1);
  scenarios["cutting"] = [](TopologyBuilder& builder) {
    builder.setInput<Numbers>("source");
    builder.setOutput<Cutter>("sink", 2).allGrouping("source");
  };
  scenarios["half_quiet"] = pair<Toucher, HalfQuiet>(2, 1);
  scenarios["hexadecimal"] = [](TopologyBuilder& builder) {
    builder.setInput<Numbers>("source");
    builder.setOutput<Hexadecimal>("sink", 4).allGrouping("source");
  };
  scenarios["wider"] = [](TopologyBuilder& builder) {
    builder.setInput<Numbers>("source");
    builder.setOutput<Total>("sink", 2).localOrShuffleGrouping("source");
  };
  scenarios["diamond"] = [](TopologyBuilder& builder) {
    builder.setInput<Numbers>("source", 3);
    builder.setOutput<Branch>("fast", 3, false).localOrShuffleGrouping("source");
    builder.setOutput<Branch>("slow", 2, true).fieldsGrouping("source", {"number"});
    builder.setOutput<Total>("sink").shuffleGrouping("fast").localOrShuffleGrouping("slow");
  };
  scenarios["keys"] = [](TopologyBuilder& builder) {
    builder.setInput<KeySource>("source", 3);
    builder.setOutput<KeyCount>("sink", 5).fieldsGrouping("source");
  };
  scenarios["settings"] = [](TopologyBuilder& builder) {
    if (!isWorker()) std::ofstream("greeting.txt") << "hello";
    builder.addResource("greeting.txt", "greeting");
    for (const char* key : {"a", "b", "c", "count"}) builder.put(key, isWorker() ? 9 : 1);
    builder.setInput<Numbers>("source");
    builder.setOutput<Introducer>("sink", isWorker() ? 7 : 2).shuffleGrouping("source").put("c", 3);
  };
}

}  // namespace millrace::scenarios
