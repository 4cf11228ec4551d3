#include <filesystem>
#include <fstream>
#include <set>

#include "tests/topologies/scenario.h"

namespace millrace::scenarios {
namespace {

/// Prints its name, how many tuples it got, and from which tasks.
class Census : public IOutput {
 public:
  void execute(const Tuple& tuple) override {
    ++count_;
    if (context().unitOfTask(tuple.sourceTask()) != tuple.sourceUnit()) throw Error("the source task is wrong");
    senders_.insert(tuple.sourceTask());
  }
  void end() override { std::cout << getName() << ' ' << count_ << " from " << senders_.size() << '\n'; }

 private:
  int count_ = 0;
  std::set<int> senders_;
};

class Dealer : public IInput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override {
    declarer.declare({"number"});
    declarer.declareDirectStream("aimed", {"number"});
  }
  void toOutput(StreamChannel& out) override { out.addOutputTo("direct", "aimed"); }
  void nextTuple() override {
    const std::vector<int> targets = context().taskIdsOf("direct");
    for (int number = 0; number < 600; ++number) {
      channel().emit(number);
      channel().stream("aimed").emitDirect(targets[number % 6 == 0 ? 0 : 2], number);
    }
    channel().emitEnd();
  }
};

/// Multiples of 3 go to the first two tasks, and the rest nowhere.
class Thirds : public CustomGrouping {
 public:
  void chooseTasks(const Tuple& tuple, const std::vector<int>& targets, std::vector<int>& chosen) override {
    if (tuple.getInt(0) % 3 == 0) chosen = {targets[0], targets[1]};
  }
};

class SlowFirst : public Census {
 public:
  void execute(const Tuple& tuple) override {
    if (context().taskIndex() == 0) std::this_thread::sleep_for(5ms);
    Census::execute(tuple);
  }
};

/// Counts by key within its task, and emits the counts at the end.
class PartialCount : public IOutput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"key", "count"}, {0}); }
  void declareState(StateDeclarer& state) override { state.keyed("counts", counts_); }
  void execute(const Tuple& /*tuple*/) override { ++counts_.value(); }
  void end() override {
    counts_.forEach([this](const Tuple& key, int count) {
      if (key.getInt(0) == 0) std::cout << "hot share " << count << '\n';
      channel().emit(key.getInt(0), count);
    });
  }

 private:
  KeyedValue<int> counts_;
};

class Merge : public IOutput {
 public:
  void declareState(StateDeclarer& state) override { state.keyed("counts", counts_); }
  void execute(const Tuple& tuple) override { counts_.value() += tuple.getInt("count"); }
  void end() override {
    counts_.forEach([](const Tuple& key, std::int64_t count) { std::cout << key.getInt(0) << '=' << count << '\n'; });
  }

 private:
  KeyedValue<std::int64_t> counts_;
};

/// Emits the numbers below the setting `count` with ids, and replays what fails.
class Reliable : public IInput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"number"}); }
  void declareState(StateDeclarer& state) override { state.reliable(); }
  void start(const Config& config, StreamChannel& /*out*/) override { count_ = config.getInt("count"); }
  void nextTuple() override {
    if (next_ == count_) return channel().emitEnd();
    channel().withId(next_).emit(next_);
    mostPending_ = std::max(mostPending_, ++next_ - acked_);
  }
  void ack(const MessageId& /*id*/) override { ++acked_; }
  void fail(const MessageId& id) override {
    ++failed_;
    channel().withId(id).emit(id);
  }
  void end() override {
    std::cout << "acked=" << acked_ << " failed=" << failed_ << " most pending=" << mostPending_ << '\n';
  }

 private:
  std::int64_t count_ = 0;
  std::int64_t next_ = 0;
  std::int64_t acked_ = 0;
  std::int64_t failed_ = 0;
  std::int64_t mostPending_ = 0;
};

/// Fast at first, so that a deep queue builds up; then slow. It drops the number 7 the first time.
class Sluggish : public IOutput {
 public:
  bool acksManually() const override { return true; }
  void execute(const Tuple& tuple) override {
    if (tuple.getInt(0) >= 20000) std::this_thread::sleep_for(2ms);
    if (tuple.getInt(0) != 7 || std::exchange(dropped_, true)) channel().ack(tuple);
  }

 private:
  bool dropped_ = false;
};

/// Like a queue outside the topology: a number is gone for good once it is acked, which a file records.
class QueueInput : public IInput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"number"}); }
  void declareState(StateDeclarer& state) override { state.reliable(); }
  void start(const Config& config, StreamChannel& /*out*/) override {
    for (std::int64_t number = 0; number < config.getInt("count"); ++number) unsent_.insert(number);
    prefetch_ = config.getInt("prefetch", INT64_MAX);
    std::ifstream earlier(config.getString("dir") + "/acked");
    for (std::int64_t number = 0; earlier >> number;) unsent_.erase(number);
    acked_.open(config.getString("dir") + "/acked", std::ios::app);
  }
  void nextTuple() override {
    if (unsent_.empty()) return channel().emitEnd();
    if (unacked_ == prefetch_) return;
    mostUnacked_ = std::max(mostUnacked_, ++unacked_);
    const std::int64_t number = unsent_.extract(unsent_.begin()).value();
    channel().withId(number).emit(number);
    context().idleFor(200us);
  }
  void ack(const MessageId& id) override {
    acked_ << id.asInt() << '\n' << std::flush;
    --unacked_;
  }
  void end() override { std::cout << "most unacked=" << mostUnacked_ << '\n'; }
  void fail(const MessageId& id) override { channel().withId(id).emit(id); }

 private:
  std::set<std::int64_t> unsent_;
  std::ofstream acked_;
  std::int64_t prefetch_ = 0;
  std::int64_t unacked_ = 0;
  std::int64_t mostUnacked_ = 0;
};

class DirectoryOutput : public FileOutput {
 public:
  DirectoryOutput() : FileOutput("unused") {}

  void start(const Config& config, StreamChannel& out) override {
    setOption(*this, "directory", config.getString("dir") + "/out");
    FileOutput::start(config, out);
  }
};

/// Passes tuples on, and says when it has had 20 ticks. With `stalls` it turns slow behind a full queue.
class Ticking : public IOutput {
 public:
  explicit Ticking(bool stalls) : stalls_(stalls) {}
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declareSameAsInput(); }
  void start(const Config& config, StreamChannel& /*out*/) override { marker_ = config.getString("dir") + "/stalled"; }
  void execute(const Tuple& tuple) override {
    if (stalls_ && tuple.getInt(0) == 3000000) std::ofstream{marker_};
    if (stalls_ && tuple.getInt(0) >= 3000000) std::this_thread::sleep_for(20ms);
    channel().emit(tuple);
  }
  void tick() override {
    if (std::filesystem::exists(marker_) && ++ticks_ == 20) std::cout << getName() << " ticks\n";
  }

 private:
  bool stalls_;
  std::string marker_;
  int ticks_ = 0;
};

class Pausable : public Numbers {
 public:
  void start(const Config& config, StreamChannel& out) override {
    Numbers::start(config, out);
    context().logger().info("ready");
    context().gauge("level").set(1.5 + context().taskIndex());
    for (int value = 1; value <= 100; ++value) context().histogram("sizes").record(value);
  }
  void activate() override {
    context().counter("activations").add();
    isActive_ = true;
  }
  void deactivate() override { isActive_ = false; }
  void nextTuple() override {
    if (!isActive_) throw Error("nextTuple while deactivated");
    Numbers::nextTuple();
    context().idleFor(1ms);
  }

 private:
  bool isActive_ = false;
};

/// Adds 1 to a number in the public cache for each tuple.
class Incrementer : public IOutput {
 public:
  void execute(const Tuple& /*tuple*/) override {
    std::optional<std::string> value;
    do {
      value = getPublicCache("total");
    } while (!compareAndSetPublicCache("total", value, std::to_string(std::stoi(value.value_or("0")) + 1)));
  }
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"unused"}); }
};

class CacheReader : public IOutput {
 public:
  void execute(const Tuple& /*tuple*/) override {}
  void end() override { std::cout << "total=" << getPublicCache("total").value_or("none") << '\n'; }
};

void addGroupings(TopologyBuilder& builder) {
  builder.setInput<Dealer>("source", 2);
  builder.setOutput<Census>("all", 2).allGrouping("source");
  builder.setOutput<Census>("global", 2).globalGrouping("source");
  builder.setOutput<Census>("direct", 3);
  builder.setOutput<Census>("custom", 3).customGrouping("source", Thirds());
  builder.setOutput<Census>("none", 1).noneGrouping("source");
}

}  // namespace

void addStormScenarios(Scenarios& scenarios) {
  scenarios["groupings"] = addGroupings;
  scenarios["leaning"] = [](TopologyBuilder& builder) {
    builder.setInput<Numbers>("source");
    builder.setOutput<SlowFirst>("sink", 3).shuffleGrouping("source");
  };
  scenarios["hot_key"] = [](TopologyBuilder& builder) {
    builder.setInput<Numbers>("source", 2);
    builder
        .map("key", 2, {"key"}, [](const Tuple& tuple) { return tuple.getInt(0) % 10 < 8 ? 0 : tuple.getInt(0) % 20; })
        .localOrShuffleGrouping("source");
    builder.setOutput<PartialCount>("part", 4).partialKeyGrouping("key");
    builder.setOutput<Merge>("merge", 2).fieldsGrouping("part");
  };
  scenarios["trees"] = [](TopologyBuilder& builder) {
    builder.setInput<Reliable>("source");
    const auto twice = [](const Tuple& tuple, StreamChannel& out) {
      out.emit(tuple);
      out.emit(tuple);
    };
    builder.flatMap("fused", 1, {"number"}, twice).localOrShuffleGrouping("source");
    builder.flatMap("fan", 2, {"number"}, twice).allGrouping("fused");
    builder
        .flatMap("picky", 3, {"unused"},
                 [seen = std::set<std::int64_t>()](const Tuple& tuple, StreamChannel& out) mutable {
                   if (tuple.getInt(0) % 100 == 0 && seen.insert(tuple.getInt(0)).second) out.fail(tuple);
                 })
        .fieldsGrouping("fan");
  };
  scenarios["sluggish"] = [](TopologyBuilder& builder) {
    builder.setInput<Reliable>("source");
    builder.setOutput<Sluggish>("sink").shuffleGrouping("source");
  };
  scenarios["queue"] = [](TopologyBuilder& builder) {
    builder.setInput<QueueInput>("queue");
    builder.setOutput<DirectoryOutput>("files", 2).shuffleGrouping("queue");
    builder.setOutput<Total>("total").shuffleGrouping("queue");
  };
  scenarios["saturated"] = [](TopologyBuilder& builder) {
    builder.setInput<Numbers>("source");
    builder.setOutput<Ticking>("before", 1, false).localOrShuffleGrouping("source").tickEvery(10ms);
    builder.setOutput<Ticking>("slow", 1, true).localOrShuffleGrouping("before").tickEvery(10ms);
    builder.setOutput<Ticking>("after", 1, false).localOrShuffleGrouping("slow").tickEvery(500us);
  };
  scenarios["pausable"] = [](TopologyBuilder& builder) {
    builder.setInput<Pausable>("source", 2);
    builder.setOutput<Total>("sink").shuffleGrouping("source");
  };
  scenarios["cache"] = [](TopologyBuilder& builder) {
    builder.setInput<Numbers>("source");
    builder.setOutput<Incrementer>("add", 4).shuffleGrouping("source");
    builder.setOutput<CacheReader>("read").shuffleGrouping("add");
  };
}

}  // namespace millrace::scenarios
