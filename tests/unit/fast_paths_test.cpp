// Streams that keep entering and leaving the loops for tuples that are alike.
#include <fmt/core.h>

#include <random>

#include "tests/unit/in_process.h"

namespace millrace::test {
namespace {

/// Values whose kind lasts for a random stretch. Many have the same packed size, or the same bits.
class Stretches {
 public:
  Value next() {
    if (random_() % 60 == 0) kind_ = random_() % 6;
    const auto number = static_cast<std::int64_t>(random_() % 3);
    const std::array<Value, 6> values{number,
                                      number == 1,
                                      Timestamp(1us * number),
                                      Value(),
                                      std::string(7 + number, 'x'),
                                      std::string(126 + number, 'y')};
    return values[kind_];
  }

 private:
  std::mt19937 random_{1};
  std::size_t kind_ = 0;
};

/// Notes each tuple with how often its key has come.
class Numbering : public IOutput {
 public:
  explicit Numbering(std::vector<std::string>* seen) : seen_(seen) {}
  void declareState(StateDeclarer& state) override { state.keyed("counts", counts_); }
  void execute(const Tuple& tuple) override {
    std::string line;
    for (std::size_t field = 0; field < tuple.size(); ++field) line += tuple.getValue(field).toString();
    seen_->push_back(fmt::format("{} {}", line, ++counts_.value()));
  }

 private:
  std::vector<std::string>* seen_;
  KeyedValue<int> counts_;
};

TEST(FastPaths, KeepValuesAndKeysWhileTypesChange) {
  for (const std::size_t width : {1, 2, 3, 30}) {
    std::vector<std::string> fields;
    while (fields.size() < width) fields.push_back(std::to_string(fields.size()));
    std::vector<std::string> expected;
    const auto emit = [&](StreamChannel& out) {
      Stretches stretches;
      std::map<std::pair<ValueType, std::string>, int> counts;
      for (int count = 0; count < 20000; ++count) {
        std::vector<Value> values(width, count / 500);
        values.back() = stretches.next();
        out.emitValues(values);
        std::string line;
        for (const Value& value : values) line += value.toString();
        expected.push_back(fmt::format("{} {}", line, ++counts[{values.back().type(), values.back().toString()}]));
      }
    };
    std::vector<std::string> seen;
    TopologyBuilder builder(Mode::Local, "alike");
    builder.setInput<Script>("source", 1, fields, emit);
    builder.setOutput<Numbering>("sink", 1, &seen).fieldsGrouping("source", {fields.back()});
    ASSERT_EQ(problemsOf(builder), "");
    EXPECT_TRUE(seen == expected) << width << " fields";
  }
}

TEST(FastPaths, FindNamesThatLookAlike) {
  const std::vector<std::string> fields{"a1zz", "a2zz", "a", "zz"};
  const auto read = [&](const Tuple& tuple) {
    for (const std::size_t field : {0, 1, 1, 0, 2, 3}) EXPECT_EQ(tuple.getInt(fields[field]), field);
    EXPECT_THAT(errorOf([&] { tuple.getInt("a3zz"); }), HasSubstr("has no field 'a3zz'"));
    EXPECT_THAT(errorOf([&] { tuple.getInt(""); }), HasSubstr("has no field ''"));
  };
  EXPECT_EQ(runPair(fields, [](StreamChannel& out) { out.emit(0, 1, 2, 3); }, read), "");
}

TEST(FastPaths, CombineInBulkAsOneByOne) {
  const auto emit = [](StreamChannel& out) {
    std::mt19937 random(1);
    for (std::int64_t count = 0; count < 400000; ++count) {
      // Few keys, keys with equal low bits, and more than a combiner holds.
      const auto number = static_cast<std::int64_t>(random() % (count < 250000 ? 300 : 100000));
      const std::int64_t key = number << (count / 30000 % 2 * 16);
      const Timestamp time(1us * (count + static_cast<std::int64_t>(random() % 100)));
      const std::int64_t stretch = count / 1000 % 5;
      if (stretch == 0) out.emit(key, 0.5, time);
      if (stretch == 1) out.emit(Timestamp(1us * key), count, time);
      if (stretch > 1) count % 777 == 0 ? out.emit(key, nullptr, time) : out.emit(key, count, time);
    }
  };
  const auto rowsOf = [&](const std::vector<Aggregate>& aggregates, bool combines) {
    std::vector<std::string> rows;
    Window window = Window::tumbling(150ms).on("time").by({"key"});
    window.combines = combines;
    TopologyBuilder builder(Mode::Local, "bulk");
    builder.setInput<Script>("source", 1, std::vector<std::string>{"key", "value", "time"}, emit)
        .eventTime({"time", 1ms});
    builder.window("sums", 2, "source", window, aggregates);
    builder.setOutput<Sink>("sink", 1, [&](const Tuple& row) { rows.push_back(row.toString()); })
        .shuffleGrouping("sums");
    EXPECT_EQ(problemsOf(builder), "");
    return sorted(rows);
  };
  for (const std::vector<Aggregate>& aggregates : std::vector<std::vector<Aggregate>>{
           {Aggregate::sum("value")}, {Aggregate::count()}, {Aggregate::max("value"), Aggregate::sum("value")}}) {
    const std::vector<std::string> rows = rowsOf(aggregates, true);
    EXPECT_GT(rows.size(), 100000);
    EXPECT_TRUE(rows == rowsOf(aggregates, false));
  }
}

}  // namespace
}  // namespace millrace::test
