#include <cmath>
#include <mutex>
#include <random>

#include "tests/unit/in_process.h"

namespace millrace::test {
namespace {

struct Results {
  std::mutex mutex;
  std::multimap<std::string, std::string> byKey;
};

/// Appends each tuple's last field to its key's text; an empty one erases the key.
class Appender : public IOutput {
 public:
  explicit Appender(Results* results) : results_(results) {}
  void declareState(StateDeclarer& state) override {
    state.keyed("texts", texts_);
    state.keyed("lengths", lengths_);
  }
  void execute(const Tuple& tuple) override {
    const std::string_view piece = tuple.getString(tuple.size() - 1);
    if (piece.empty()) {
      texts_.erase();
      lengths_.erase();
      return;
    }
    if ((texts_.find() == nullptr) != (lengths_.value() == 0)) throw Error("the two states disagree");
    texts_.value() += piece;
    lengths_.value() += 1;
  }
  void end() override {
    const std::lock_guard lock(results_->mutex);
    texts_.forEach([&](const Tuple& key, const std::string& text) { results_->byKey.emplace(key.toString(), text); });
    lengths_.updateEach([](const Tuple&, long double& length) { return length < 0; });
    if (lengths_.size() != 0) throw Error("updateEach did not erase");
  }

 private:
  Results* results_;
  KeyedValue<std::string> texts_;
  KeyedValue<long double> lengths_;
};

std::multimap<std::string, std::string> appendByKey(const std::vector<std::string>& keys, const Script::Body& emit) {
  std::vector<std::string> fields = keys;
  fields.emplace_back("piece");
  Results results;
  TopologyBuilder builder(Mode::Local, "append");
  builder.setInput<Script>("source", 1, fields, emit);
  builder.setOutput<Appender>("append", 3, &results).fieldsGrouping("source", keys);
  EXPECT_EQ(problemsOf(builder), "");
  return results.byKey;
}

TEST(KeyedState, AgreesWithAMapThroughGrowthAndErasure) {
  std::map<std::string, std::string> model;
  const auto emit = [&](StreamChannel& out) {
    std::mt19937 random(1);
    for (int step = 0; step < 300000; ++step) {
      const auto number = random() % 20000;
      const std::string key = std::string(number % 40, 'k') + std::to_string(number);
      const std::string piece(random() % 3 == 0 || (step / 50000) % 3 == 1 ? 0 : 1, static_cast<char>('a' + step % 26));
      out.emit(key, piece);
      const std::string shown = "(key=\"" + key + "\")";
      model[shown] += piece;
      if (piece.empty()) model.erase(shown);
    }
  };
  const auto results = appendByKey({"key"}, emit);
  EXPECT_TRUE(std::ranges::equal(results, model));
  EXPECT_GT(model.size(), 5000);
}

TEST(KeyedState, TellsTypesApartAndJoinsEqualDoubles) {
  const auto emit = [](StreamChannel& out) {
    for (const Value& key :
         List{0, false, nullptr, "", Bytes{}, 0.0, -0.0, std::nan("1"), -std::nan("2"), List{-0.0}, List{0.0}}) {
      out.emit(key, "x");
    }
  };
  using ::testing::Pair;
  EXPECT_THAT(
      appendByKey({"k"}, emit),
      UnorderedElementsAre(Pair("(k=0)", "x"), Pair("(k=false)", "x"), Pair("(k=null)", "x"), Pair("(k=\"\")", "x"),
                           Pair("(k=0x)", "x"), Pair("(k=0)", "xx"), Pair("(k=nan)", "xx"), Pair("(k=[0])", "xx")));
}

TEST(KeyedState, TakesKeysOfSeveralFields) {
  const auto emit = [](StreamChannel& out) {
    out.emit("ab", "c", "1");
    out.emit("a", "bc", "2");
    out.emit("ab", "c", "3");
  };
  using ::testing::Pair;
  EXPECT_THAT(appendByKey({"a", "b"}, emit),
              ElementsAre(Pair(R"((a="a", b="bc"))", "2"), Pair(R"((a="ab", b="c"))", "13")));
}

class Careless : public IOutput {
 public:
  explicit Careless(bool declares) : declares_(declares) {}
  void declareState(StateDeclarer& state) override {
    if (declares_) state.keyed("count", count_);
  }
  void execute(const Tuple& /*tuple*/) override { ++count_.value(); }
  void end() override { ++count_.value(); }

 private:
  bool declares_;
  KeyedValue<int> count_;
};

TEST(KeyedState, MisuseIsExplained) {
  for (const auto& [declares, problem] :
       {std::pair{false, "without being named in declareState"}, std::pair{true, "only within execute"}}) {
    TopologyBuilder builder(Mode::Local, "careless");
    builder.setInput<Script>("source", 1, std::vector<std::string>{"key"}, [](StreamChannel& out) { out.emit(1); });
    builder.setOutput<Careless>(1, declares).fieldsGrouping("source");
    EXPECT_THAT(problemsOf(builder), HasSubstr(problem));
  }
}

}  // namespace
}  // namespace millrace::test
