#include "tests/support/child.h"
#include "tests/unit/in_process.h"

namespace millrace::test {
namespace {

using namespace std::string_literals;
using ::testing::Each;
using ::testing::SizeIs;

class Parts : public ::testing::Test {
 protected:
  std::string write(const std::vector<std::string>& fields, const Script::Body& emit) {
    TopologyBuilder builder(Mode::Local, "write");
    builder.setInput<Script>("source", 1, fields, emit);
    builder.setOutput<FileOutput>("files", 1, options_).shuffleGrouping("source");
    return problemsOf(builder);
  }
  std::string peek() const { return Child({"millrace", "peek", dir_ / "out"}).wait().out; }

  TempDir dir_;
  FileOutput::Options options_{dir_ / "out"};
};

TEST_F(Parts, LinesAreValuesBetweenTabs) {
  EXPECT_EQ(write({"a", "b", "c", "d", "e"}, [](StreamChannel& out) { out.emit("x\\y", -1, 0.1, nullptr, true); }), "");
  EXPECT_THAT(readParts(dir_ / "out"), ElementsAre("x\\y\t-1\t0.1\t\ttrue"));
}

TEST_F(Parts, FailedRunLeavesNothingBehind) {
  const auto emit = [](StreamChannel& out) {
    out.emit(std::string(1 << 20, 'x'), 1);
    out.emit("a\tb", 2);
  };
  EXPECT_THAT(write({"a", "b"}, emit), HasSubstr("field 'a' holds a tab or a line feed"));
  EXPECT_THAT(namesIn(dir_ / "out"), IsEmpty());
}

TEST_F(Parts, CsvTextStaysText) {
  options_.records.format = Format::Csv;
  const auto emit = [](StreamChannel& out) {
    for (const char* text : {"=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", " =1", "a;=1", "-1.5", "say \"hi\""})
      out.emit(text, -1);
  };
  EXPECT_EQ(write({"=text", "number"}, emit), "");
  EXPECT_THAT(readParts(dir_ / "out"),
              UnorderedElementsAre("'=text,number", "'=1+1,-1", "'+cmd,-1", "'-2+3,-1", "'@SUM(A1),-1", "\"'\t=1\",-1",
                                   "' =1,-1", "\"a;=1\",-1", "-1.5,-1", "\"say \"\"hi\"\"\",-1"));
}

TEST_F(Parts, EveryFormatAndCompressionReadsBack) {
  options_.overwrite = true;
  for (const Format format : {Format::Csv, Format::Tsv, Format::JsonLines}) {
    for (const auto compression :
         {FileOutput::Compression::None, FileOutput::Compression::Gzip, FileOutput::Compression::Zstd}) {
      options_.records.format = format;
      options_.compression = compression;
      const auto emit = [](StreamChannel& out) {
        out.emit("a,\"b\"\t\r\n;é", "");
        out.emit(std::string(3 << 20, 'x'), " 007");
      };
      ASSERT_EQ(write({"a", "b"}, emit), "");
      EXPECT_TRUE(peek() == R"({"a":"a,\"b\"\t\r\n;é","b":""})"
                            "\n{\"a\":\"" +
                                std::string(3 << 20, 'x') + "\",\"b\":\" 007\"}\n")
          << namesIn(dir_ / "out").back();
    }
  }
}

TEST_F(Parts, NoValueLeavesItsDirectory) {
  options_.partitionBy = {"../key"};
  options_.records.format = Format::JsonLines;
  const List values{"..",
                    "../../x",
                    "/etc/x",
                    "",
                    "a\0b"s,
                    ".hidden",
                    "é",
                    nullptr,
                    "__HIVE_DEFAULT_PARTITION__",
                    std::string(300, '/') + "1",
                    std::string(300, '/') + "2",
                    Timestamp()};
  EXPECT_EQ(
      write({"../key"},
            [&](StreamChannel& out) { std::ranges::for_each(values, [&](const Value& value) { out.emit(value); }); }),
      "");
  EXPECT_THAT(namesIn(dir_.path()), ElementsAre("out"));
  std::vector<std::string> names = namesIn(dir_ / "out");
  std::erase(names, "_SUCCESS");
  EXPECT_THAT(names, AllOf(SizeIs(values.size()), Each(::testing::StartsWith("%2E.%2Fkey="))));
  for (const std::string& name : names) EXPECT_THAT(readParts(dir_ / ("out/" + name)), SizeIs(1)) << name;
  EXPECT_THAT(write({"../key"}, [](StreamChannel& /*out*/) {}), HasSubstr("from an earlier run"));
  options_.overwrite = true;
  EXPECT_EQ(write({"../key"}, [](StreamChannel& out) { out.emit("new"); }), "");
  EXPECT_EQ(peek(), "{\"../key\":\"new\"}\n");
}

TEST_F(Parts, RollBySizeGivesEachFileAHeader) {
  options_.records.format = Format::Csv;
  options_.rollBytes = 500;
  EXPECT_EQ(write({"n"},
                  [](StreamChannel& out) {
                    for (int n = 1000; n < 2000; ++n) out.emit(n);
                  }),
            "");
  const std::vector<std::string> lines = readParts(dir_ / "out");
  EXPECT_THAT(lines, SizeIs(1010));
  EXPECT_EQ(std::ranges::count(lines, "n"), 10);
}

TEST_F(Parts, TooManyPartitionsAreRefused) {
  options_.partitionBy = {"n"};
  EXPECT_THAT(write({"n"},
                    [](StreamChannel& out) {
                      for (int n = 0; n < 20000; ++n) out.emit(n);
                    }),
              HasSubstr("more than 10000 partitions"));
}

}  // namespace
}  // namespace millrace::test
