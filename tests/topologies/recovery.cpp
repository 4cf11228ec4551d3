#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "tests/topologies/ledger_keys.h"
#include "tests/topologies/scenario.h"

namespace millrace::scenarios {
namespace {

/// Kills its process, once in the whole run, when it reaches the point that the setting `trap` names.
class Trap {
 public:
  auto stateFields() { return std::tie(point_, marker_); }
  void arm(const Config& config) {
    point_ = config.getString("trap", "");
    marker_ = config.getString("dir", "") + "/sprung";
  }
  void reach(std::string_view point) const {
    if (point == point_ && ::open(marker_.c_str(), O_CREAT | O_EXCL | O_WRONLY, 0600) >= 0) ::kill(::getpid(), SIGKILL);
  }

 private:
  std::string point_;
  std::string marker_;
};

/// Emits (row, key) for the rows from `first` below the setting `count`, pausing every 100 rows.
class Rows : public IInput {
 public:
  explicit Rows(bool isEarly = false) : isEarly_(isEarly) {}
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"row", "key"}); }
  void declareState(StateDeclarer& state) override {
    state.position("done", done_);
    state.bounded();
  }
  void start(const Config& config, StreamChannel& /*out*/) override {
    first_ = isEarly_ ? 0 : kEarlyRows;
    end_ = isEarly_ ? kEarlyRows : config.getInt("count");
    pause_ = std::chrono::microseconds(config.getInt("pause-us", 0));
    if (isEarly_) std::cout << "the early input starts\n";
  }
  void nextTuple() override {
    const std::int64_t row = first_ + done_ * context().taskCount() + context().taskIndex();
    if (row >= end_) return channel().emitEnd();
    channel().emit(row, row % kLedgerKeys);
    if (++done_ % 100 == 0) context().sleepFor(pause_);
  }

 private:
  static constexpr std::int64_t kEarlyRows = 10;
  bool isEarly_;
  std::int64_t first_ = 0;
  std::int64_t end_ = 0;
  std::chrono::microseconds pause_{};
  std::int64_t done_ = 0;
};

/// State that is read after the trap and before the rest, and springs the trap then.
struct Tripwire {
  auto stateFields() {
    if (!isStarted) trap->reach("in restore");
    return std::tie(unused);
  }
  const Trap* trap;
  bool isStarted = false;
  int unused = 0;
};

/// Passes each row on, and at the end emits each key's number of rows and their sum.
class Ledger : public IOutput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"entry"}); }
  void declareState(StateDeclarer& state) override {
    state.member("trap", trap_);
    state.member("tripwire", tripwire_);
    state.keyed("totals", totals_);
  }
  void start(const Config& config, StreamChannel& /*out*/) override {
    trap_.arm(config);
    tripwire_.isStarted = true;
    poison_ = config.getString("poison", "");
    if (context().isRestored()) trap_.reach("after restore");
  }
  void execute(const Tuple& tuple) override {
    const std::int64_t row = tuple.getInt("row");
    Totals& totals = totals_.value();
    ++totals.rows;
    if (row == 700 && poison_.find("throw") != std::string::npos) throw std::runtime_error("cannot digest it");
    if (row == 900 && poison_.find("crash") != std::string::npos) static_cast<void>(std::raise(SIGSEGV));
    if (row == 1100 && poison_.find("vanish") != std::string::npos) std::_Exit(3);
    totals.sum += row;
    channel().emit("row " + std::to_string(row));
  }
  void end() override {
    trap_.reach("before end");
    totals_.forEach([this](const Tuple& key, const Totals& totals) {
      channel().emit("key " + std::to_string(key.getInt(0)) + " " + std::to_string(totals.rows) + " " +
                     std::to_string(totals.sum));
      if (key.getInt(0) % 100 == 7) trap_.reach("in end");
    });
    trap_.reach("after end");
  }
  void close() override { trap_.reach("in close"); }

 private:
  struct Totals {
    int rows = 0;
    std::int64_t sum = 0;
  };
  Trap trap_;
  Tripwire tripwire_{&trap_};
  std::string poison_;
  KeyedValue<Totals> totals_;
};

/// The file output, with a trap around each step. `last` means once the task has ended.
class TrappedFiles : public FileOutput {
 public:
  TrappedFiles() : FileOutput("unused") {}

  void start(const Config& config, StreamChannel& out) override {
    trap_.arm(config);
    setOption(*this, "directory", config.getString("dir") + "/" + context().unitName());
    FileOutput::start(config, out);
  }
  void end() override {
    FileOutput::end();
    ended_ = true;
  }
  std::string prepare(std::uint64_t checkpoint) override {
    // From the third on, so that there is something to restore.
    armed_ = checkpoint >= 3;
    reach("before prepare");
    std::string handle = FileOutput::prepare(checkpoint);
    reach("after prepare");
    return handle;
  }
  void commit(const std::string& handle) override {
    if (!armed_ && context().isRestored()) trap_.reach("in restored commit");
    reach("before commit");
    FileOutput::commit(handle);
    reach("after commit");
  }
  void abort() override {
    trap_.reach("before abort");
    FileOutput::abort();
    trap_.reach("after abort");
  }
  void complete() override {
    trap_.reach("before complete");
    FileOutput::complete();
    trap_.reach("after complete");
  }

 private:
  void reach(const std::string& point) const {
    if (ended_) trap_.reach(point + " last");
    if (armed_) trap_.reach(point);
  }

  Trap trap_;
  bool armed_ = false;
  bool ended_ = false;
};

void addLedger(TopologyBuilder& builder) {
  builder.setInput<Rows>("early", 1, true);
  builder.setInput<Rows>("rows", 2);
  builder.setOutput<Ledger>("ledger", 3).fieldsGrouping("early", {"key"}).fieldsGrouping("rows", {"key"});
  builder.setOutput<TrappedFiles>("out", 2).shuffleGrouping("ledger");
}

/// Emits a running total, and forgets or invents what the setting `flaw` names.
class Accountant : public IOutput {
 public:
  explicit Accountant(std::string flaw) : flaw_(std::move(flaw)) {}
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"row", "total"}); }
  void declareState(StateDeclarer& state) override {
    if (flaw_ != "forgets") state.member("total", total_);
  }
  void execute(const Tuple& tuple) override {
    total_ += flaw_ == "random" ? std::random_device()() : tuple.getInt(0);
    channel().emit(tuple.getInt(0), total_);
  }

 private:
  std::string flaw_;
  std::int64_t total_ = 0;
};

class DeclaredTotal : public Total {
 public:
  void declareState(StateDeclarer& state) override {
    state.member("count", count_);
    state.member("sum", sum_);
  }
};

/// Emits a million long keys, and then a watermark that expires them once the public cache says so.
class Crowd : public IInput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"key"}); }
  void declareState(StateDeclarer& state) override { state.position("next", next_); }
  void nextTuple() override {
    constexpr int kKeys = 1000000;
    if (next_ < kKeys) {
      channel().emit(std::string("a key that is not inline ").append(std::to_string(next_)));
      if (++next_ == kKeys) std::cout << "full\n";
      return;
    }
    if (getPublicCache("expire")) channel().emitWatermark(Timestamp(1min));
    context().idleFor(20ms);
  }

 private:
  int next_ = 0;
};

class Forgetful : public IOutput {
 public:
  void declareState(StateDeclarer& state) override { state.keyed("seen", seen_); }
  void execute(const Tuple& /*tuple*/) override { ++seen_.value(Timestamp()); }

 private:
  ExpiringValue<int> seen_{1s, TimeDomain::Event};
};

}  // namespace

void addRecoveryScenarios(Scenarios& scenarios) {
  scenarios["expiring"] = [](TopologyBuilder& builder) {
    builder.setInput<Crowd>("crowd").eventTime({});
    builder.setOutput<Forgetful>("forgetful").fieldsGrouping("crowd");
  };
  scenarios["ledger"] = addLedger;
  scenarios["ledger_with_dead_letters"] = [](TopologyBuilder& builder) {
    addLedger(builder);
    builder.setOutput<TrappedFiles>("dead").deadLettersOf("ledger");
  };
  scenarios["ledger_with_undeclared"] = [](TopologyBuilder& builder) {
    addLedger(builder);
    builder.setOutput<Total>("total").shuffleGrouping("rows");
  };
  for (const std::string flaw : {"none", "forgets", "random"}) {
    scenarios["accountant_" + flaw] = [flaw](TopologyBuilder& builder) {
      builder.put("count", 3000);
      builder.setInput<Rows>("rows");
      builder.setOutput<Accountant>("first", 2, "none").shuffleGrouping("rows");
      builder.setOutput<Accountant>("second", 2, flaw).localOrShuffleGrouping("first");
      builder.setOutput<DeclaredTotal>("total").shuffleGrouping("second");
    };
  }
}

}  // namespace millrace::scenarios
