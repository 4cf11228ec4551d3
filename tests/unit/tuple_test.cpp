#include <optional>

#include "proto/plan.pb.h"
#include "tests/unit/in_process.h"

namespace millrace::test {
namespace {

TEST(Tuples, CarryEveryTypeByIndexAndName) {
  const auto now = std::chrono::system_clock::now();
  pb::Setting message;
  message.set_key("key");
  std::optional<OwnedTuple> kept;
  const auto emit = [&](StreamChannel& out) {
    out.emit(nullptr, true, 7U, 0.25F, "text", 'c', Bytes{"raw"}, now, std::vector<int>{1, 2},
             std::map<std::string, std::optional<double>>{{"a", 1.5}, {"b", {}}}, message);
  };
  ASSERT_EQ(runPair({"n", "b", "i", "d", "s", "c", "y", "t", "l", "m", "p"}, emit,
                    [&](const Tuple& tuple) { kept = tuple.copy(); }),
            "");
  const Tuple& tuple = kept.value();
  EXPECT_TRUE(tuple.isNull(0));
  EXPECT_TRUE(tuple.getBool("b"));
  EXPECT_EQ(tuple.getInt(2), 7);
  EXPECT_EQ(tuple.getDouble("d"), 0.25);
  EXPECT_EQ(tuple.getString(std::string("s")), "text");
  EXPECT_EQ(tuple.getString("c"), "c");
  EXPECT_EQ(tuple.getBytes("y"), "raw");
  EXPECT_EQ(tuple.getTimestamp("t"), std::chrono::floor<std::chrono::microseconds>(now));
  EXPECT_TRUE(tuple.getList("l") == (List{1, 2}));
  EXPECT_TRUE(tuple.getMap("m") == (Map{{"a", 1.5}, {"b", nullptr}}));
  EXPECT_EQ(tuple.getMessage<pb::Setting>("p").key(), "key");
  EXPECT_EQ(tuple.sourceUnit(), "source");
  EXPECT_THAT(errorOf([&] { tuple.getInt(11); }), HasSubstr("stream 'default' of unit 'source' has no field 11"));
  EXPECT_THAT(errorOf([&] { tuple.getInt(-1); }), HasSubstr("has no field -1"));
  EXPECT_THAT(errorOf([&] { tuple.getInt("x"); }), HasSubstr("has no field 'x'; its fields are n, b"));
  EXPECT_THAT(errorOf([&] { tuple.getMessage<pb::Setting>("y"); }),
              HasSubstr("field 'y' in stream 'default' of unit 'source' is not a valid"));
}

TEST(Tuples, KeepOrderAndContentAtEverySizeAroundTheFormatsEdges) {
  const auto textOf = [](std::size_t size) {
    std::string text;
    for (std::size_t i = 0; i < size; ++i) text += static_cast<char>(i * 7 + size);
    return text;
  };
  std::vector<std::size_t> sizes;
  for (std::size_t size = 0; size < 300; ++size) sizes.insert(sizes.end(), {size, 65400 + size});
  std::size_t received = 0;
  const auto emit = [&](StreamChannel& out) {
    for (const std::size_t size : sizes) out.emit(textOf(size));
  };
  EXPECT_EQ(runPair({"text"}, emit,
                    [&](const Tuple& tuple) { EXPECT_TRUE(tuple.getString(0) == textOf(sizes.at(received++))); }),
            "");
  EXPECT_EQ(received, sizes.size());
}

TEST(Tuples, OfExactlyTheLimitPass) {
  std::size_t size = 0;
  const auto emit = [](StreamChannel& out) { out.emit(std::string(limits::kTupleBytes, 'x')); };
  EXPECT_EQ(runPair({"text"}, emit, [&](const Tuple& tuple) { size = tuple.getString(0).size(); }), "");
  EXPECT_EQ(size, limits::kTupleBytes);
}

TEST(Emit, RefusesMisuse) {
  const auto problemOf = [](const Script::Body& emit) { return runPair({"value"}, emit, [](const Tuple&) {}); };
  EXPECT_THAT(problemOf([](StreamChannel& out) { out.emit(UINT64_MAX); }), HasSubstr("does not fit"));
  EXPECT_THAT(problemOf([](StreamChannel& out) { out.stream("other"); }), HasSubstr("has no stream 'other'"));
  EXPECT_THAT(problemOf([](StreamChannel& out) { out.addOutputTo<Sink>(); }), HasSubstr("only within toOutput"));
  const auto afterTheEnd = [](StreamChannel& out) {
    out.emitEnd();
    out.emit(1);
  };
  EXPECT_THAT(problemOf(afterTheEnd), HasSubstr("cannot emit to stream 'default' after emitEnd"));
  Value deep;
  for (int depth = 0; depth <= limits::kValueDepth; ++depth) deep = List{deep, 1};
  EXPECT_THAT(problemOf([&](StreamChannel& out) { out.emit(deep); }), HasSubstr("nested deeper than the limit"));
}

TEST(Values, PrintForPeople) {
  const Value value = List{nullptr, 1.5, "a\n\x1b", Bytes{"\xff"}, Timestamp(-250ms), Map{{"k", true}}};
  EXPECT_EQ(value.toString(), R"([null, 1.5, "a\n\x1b", 0xff, 1969-12-31T23:59:59.75Z, {"k": true}])");
  EXPECT_THAT(errorOf([&] { value.asInt(); }), HasSubstr("has type list, not int"));
}

TEST(Configs, ParseStrictlyAndNameTheKey) {
  Config config;
  config.put("count", 12);
  config.put("share", 0.1);
  config.put("flag", "Yes");
  config.put("text", "12 apples");
  EXPECT_EQ(config.getInt("count", 1), 12);
  EXPECT_EQ(config.getDouble("share"), 0.1);
  EXPECT_TRUE(config.getBool("flag"));
  EXPECT_EQ(config.getString("absent", "fallback"), "fallback");
  EXPECT_THAT(errorOf([&] { config.getInt("text", 1); }), HasSubstr("'text' is '12 apples'"));
  EXPECT_THAT(errorOf([&] { config.getInt("absent"); }), HasSubstr("-D absent=VALUE"));
}

}  // namespace
}  // namespace millrace::test
