#include <millrace/detail/arguments.h>

#include <random>

#include "base/text.h"
#include "connectors/records/json_writer.h"
#include "connectors/records/options.h"
#include "connectors/records/problems.h"
#include "tests/support/helpers.h"
#include "tests/support/text_source.h"

namespace millrace::test {
namespace {

using namespace std::string_literals;
using Lines = std::vector<std::string>;
using Settings = std::map<std::string, std::string>;

ReadOptions optionsOf(const Settings& settings) {
  ReadOptions options{Format::Csv};
  OptionDeclarer declarer;
  options.declare(declarer);
  Config config;
  for (const auto& [name, value] : settings) config.put(name, value);
  declarer.load(config);
  checkOptions(options);
  return options;
}

/// Each record as JSON, or as `line: reason: text` if it is malformed; and then any error that ends the reading.
Lines drain(RecordReader& reader, const ReadOptions& options) {
  Lines records;
  for (RecordReader::Status status{}; status != RecordReader::Status::End;) {
    try {
      status = reader.next();
      if (status != RecordReader::Status::Record) continue;
      appendJsonRecord(records.emplace_back(), reader.table() != nullptr ? reader.table()->fields() : fieldsOf(options),
                       reader.values(), InvalidText::Refuse);
    } catch (const Malformed& error) {
      records.push_back(fmt::format("{}: {}: {}", reader.line(), error.what(), reader.text()));
    } catch (const FatalError& error) {
      records.emplace_back(error.what());
      break;
    }
  }
  return records;
}

Lines read(const std::string& text, const Settings& settings = {}, std::size_t step = SIZE_MAX) {
  const ReadOptions options = optionsOf(settings);
  RecordReader reader(options, std::make_unique<TextSource>(text, step), "in");
  return drain(reader, options);
}

std::string valueOf(const std::string& type, const std::string& text, Settings settings = {}) {
  settings.insert({{"types", "v=" + type}, {"delimiter", "|"}});
  const std::string record = read("v|w\n" + text + "|x\n", settings).at(0);
  return record.starts_with('{') ? record.substr(5, record.rfind(",\"w\"") - 5) : record;
}

TEST(Csv, ReadsTheSameHoweverItWasSaved) {
  const Lines clean{R"({"id":"007","first_name":"Zoë","note":"a, \"b\"\nc"})",
                    R"({"id":"2","first_name":"","note":"5\" disk"})"};
  const std::string rows = "007,Zoë,\"a, \"\"b\"\"\nc\"\n2,,5\" disk\n";
  for (const std::string& text : {
           "id,first_name,note\n" + rows,
           "\xEF\xBB\xBFid,first_name,note\r\n007,Zoë,\"a, \"\"b\"\"\nc\"\r\n2,,5\" disk"s,
           "id,first_name,note\r007,Zoë,\"a, \"\"b\"\"\nc\"\r2,,5\" disk\r"s,
           "id;first_name;note\n007;Zoë;\"a, \"\"b\"\"\nc\"\n2;;5\" disk\n"s,
           "id\tfirst_name\tnote\n007\tZoë\t\"a, \"\"b\"\"\nc\"\n2\t\t5\" disk\n"s,
           "sep=|\nid|first_name|note\n007|Zoë|\"a, \"\"b\"\"\nc\"\n2||5\" disk\n"s,
           "id, first_name, note\n007, Zoë, \"a, \"\"b\"\"\nc\"\n2, , 5\" disk\n"s,
           "\n\nid,first_name,note\n\n,,\n" + rows + "  \n,,\n",
           "Staff\nid,first_name,note\n" + rows,
           "Staff,,\nExported,today,\n,,\nid,first_name,note\n" + rows,
           " ID ,First Name,\"NOTE\",\n" + rows,
       }) {
    EXPECT_EQ(read(text), clean) << text;
    // Also as a slow stream gives it.
    for (const std::size_t step : {SIZE_MAX, std::size_t{1}, std::size_t{7}})
      EXPECT_EQ(read(text, {{"columns", "id,first_name,note"}}, step), clean) << step << text;
  }
}

TEST(Csv, SemicolonsWinOverDecimalCommas) {
  EXPECT_THAT(read("a;b\n1,5;2,5\n3,5;4,5\n", {{"types", "a=double,b=double"}}),
              ElementsAre(R"({"a":1.5,"b":2.5})", R"({"a":3.5,"b":4.5})"));
}

TEST(Csv, AmbiguousOrWrongHeaderNamesTheCause) {
  EXPECT_THAT(read("a,b;c\n1,2;3\n"), ElementsAre(HasSubstr("set the option 'delimiter'")));
  EXPECT_THAT(read("a,b\n1,2,3\n4,5,6\n"), ElementsAre(HasSubstr("set the option 'header-line'")));
  EXPECT_THAT(read("a,b\n1,2,3\n4,5,6\n", {{"header-line", "2"}}), ElementsAre(R"({"1":"4","2":"5","3":"6"})"));
  EXPECT_THAT(read("a,A\n1,2\n"), ElementsAre(HasSubstr("has the column 'a' twice")));
  EXPECT_THAT(read("a,b\n1,2\n", {{"columns", "c"}}), ElementsAre(HasSubstr("no column 'c'; the header has a, b")));
  EXPECT_THAT(read("\xff\xfe"
                   "a\0"s),
              ElementsAre(HasSubstr("UTF-16")));
  EXPECT_THAT(read("PK\x03\x04..."), ElementsAre(HasSubstr("save it as CSV")));
}

TEST(Csv, DataIsNeverTakenForATitle) {
  EXPECT_THAT(read("id,name,,\n1,a,,\n2,b,,note\n3,c,,\n"),
              ElementsAre(HasSubstr("\"a\""), HasSubstr("3: it has 4 fields"), HasSubstr("\"c\"")));
  EXPECT_THAT(read("id,name\n1,a\n\n2,x, y\n3,x, y\n4,x, y\n"),
              AllOf(::testing::SizeIs(4), ::testing::Contains(R"({"id":"1","name":"a"})")));
  EXPECT_EQ(read("id,name\n1,a\n\nid,name,age\n2,b,1\n3,c,2\n4,d,3\n", {{"columns", "id,name"}}).front(),
            R"({"id":"1","name":"a"})");
  for (const char* text :
       {"name\nSmith, John\nDoe, Jane\n", "price\n1,50\n2,75\n", "Report,2024\n\nid,name\n1,a\n2,b\n"})
    EXPECT_THAT(read(text), ElementsAre(HasSubstr("set the option 'header-line'"))) << text;
}

TEST(Lines, PatternCutsThemIntoFields) {
  EXPECT_THAT(
      read("a=1\n\nb\n?\n", {{"format", "lines"}, {"pattern", "^(?P<k>\\w)(?:=(?P<v>.*))?"}, {"types", "v=int"}}),
      ElementsAre(R"({"k":"a","v":1})", R"({"k":"b","v":null})", "4: it does not match the pattern: ?"));
}

TEST(Csv, MalformedRecordComesWholeWithItsLine) {
  EXPECT_THAT(
      read("a,b\n\"x\ny\",1\n2\n3,4,5\n\"q\"r,6\na,b\n\xe9,7\n8,9\n\"open,10\n11,12\n", {{"columns", "a,b"}}, 3),
      ElementsAre(R"({"a":"x\ny","b":"1"})", "4: it has 1 field, where the table has 2: 2",
                  "5: it has 3 fields, where the table has 2: 3,4,5", HasSubstr("6: text follows a closing quote"),
                  "7: it repeats the header: a,b", HasSubstr("8: it is not UTF-8"), R"({"a":"8","b":"9"})",
                  "10: a quote is never closed: \"open,10\n11,12\n"));
}

TEST(Csv, EveryWayToCutATableGivesEachRowOnce) {
  std::minstd_rand random(3);
  const Lines cells{"x", "", "\"a\n1,2\n\"", "\"\"\"\n\"", "5\" z", "\",\r\n\""};
  std::string text = "Title\n\na,b\n";
  for (int row = 0; row < 60; ++row)
    text += fmt::format("{},{}{}\n", row, cells[random() % cells.size()], row % 7 == 0 ? "\r" : "");
  const ReadOptions options = optionsOf({});
  const Lines whole = read(text);
  ASSERT_EQ(whole.size(), 60);
  for (std::size_t step = 1; step < 90; ++step) {
    Lines rows;
    for (std::size_t task = 0; task < 3; ++task) {
      RecordReader reader(options, std::make_unique<TextSource>(text, SIZE_MAX), "in");
      for (std::size_t begin = task * step; begin < text.size(); begin += 3 * step) {
        reader.restrictTo(begin, begin + step);
        std::ranges::move(drain(reader, options), std::back_inserter(rows));
      }
    }
    EXPECT_EQ(sorted(rows), sorted(whole)) << step;
  }
}

TEST(Types, NumbersAsPeopleSpellThem) {
  for (const char* text : {"-1234567.5", " -1,234,567.50 ", "-1.234.567,5", "−1 234 567,5", "-1'234'567.5",
                           "(1,234,567.5)", "-$1,234,567.5", "-1234567,5 €", "-12,34,567.5", "-1.2345675E+06"}) {
    EXPECT_EQ(valueOf("double", text), "-1234567.5") << text;
  }
  for (const char* text : {"1200000", "+1200000", "01200000", "1,200,000", "1.200.000", "1200000.00", "1.2e6"})
    EXPECT_EQ(valueOf("int", text), "1200000") << text;
  for (const char* text : {"1.5", "9223372036854775808", "1,2,3", "12%", "0x10", "1e30", "--1", "-"})
    EXPECT_THAT(valueOf("int", text), HasSubstr("2: in column 'v', '"s + text + "' is not a whole number"));
  for (const char* text : {"", " ", "NULL", "n/a"}) EXPECT_EQ(valueOf("double", text), "null");
  EXPECT_EQ(valueOf("bool", "Yes") + valueOf("bool", "0"), "truefalse");
  EXPECT_THAT(valueOf("bool", "2"), HasSubstr("neither true nor false"));
}

TEST(Types, AmbiguousNumberNamesTheOption) {
  const auto isAmbiguous = AllOf(HasSubstr("'in', line"), HasSubstr("set the option 'decimal-mark'"));
  EXPECT_THAT(valueOf("double", "1,234"), isAmbiguous);
  EXPECT_THAT(valueOf("int", "1.000"), isAmbiguous);
  EXPECT_THAT(read("a;b\n1.234;x\n", {{"types", "a=double"}}), ElementsAre(isAmbiguous));
  EXPECT_THAT(read("a\tb\n1.234\tx\n2,5\tx\n", {{"types", "a=double"}}).back(), isAmbiguous);
  EXPECT_EQ(valueOf("double", "1.234"), "1.234");
  EXPECT_EQ(valueOf("double", "1,234", {{"decimal-mark", "point"}}), "1234.0");
  EXPECT_EQ(valueOf("double", "1.234", {{"decimal-mark", "comma"}}), "1234.0");
  EXPECT_THAT(valueOf("double", "1.5", {{"decimal-mark", "comma"}}), HasSubstr("is not a number"));
}

TEST(Types, TimesAsPeopleSpellThem) {
  for (const char* text :
       {"2024-03-14T15:04:05Z", "2024-03-14 15:04:05", "2024-03-14T16:34:05.000+01:30", "2024/3/14 15:04:05 UTC",
        "14/03/2024 15:04:05", "3/14/2024 3:04:05 PM", "14.03.2024, 15:04:05", "14-Mar-24 15:04:05",
        "March 14th, 2024 at 3:04:05 p.m.", "Thu, 14 Mar 2024 10:04:05 -0500", "14/Mar/2024:15:04:05 +0000",
        "Thu Mar 14 15:04:05 UTC 2024", "20240314T150405Z", "20240314150405", "1710428645", "1710428645000",
        "1710428645000000000", "1710428645.0"}) {
    EXPECT_EQ(valueOf("timestamp", text), "\"2024-03-14T15:04:05Z\"") << text;
  }
  EXPECT_EQ(valueOf("timestamp", "1969-12-31 23:59:59,2500009"), "\"1969-12-31T23:59:59.25Z\"");
  EXPECT_EQ(valueOf("timestamp", "2024-07-01 12:00", {{"time-zone", "Europe/Paris"}}), "\"2024-07-01T10:00:00Z\"");
  EXPECT_EQ(valueOf("timestamp", "45293.5", {{"epoch-unit", "spreadsheet"}}), "\"2024-01-02T12:00:00Z\"");
  EXPECT_EQ(valueOf("timestamp", "2024 d14 m03", {{"time-format", "%Y d%d m%m"}}), "\"2024-03-14T00:00:00Z\"");
  for (const char* text :
       {"2023-02-29", "2024-13-01", "2024-01-01 25:00", "2024-01-01 10:00 EST", "soon", "12:30", "."})
    EXPECT_THAT(valueOf("timestamp", text), HasSubstr("is not a time")) << text;
}

TEST(Types, AmbiguousTimeNamesTheOption) {
  for (const char* text : {"01/02/2024", "14/03/24"})
    EXPECT_THAT(valueOf("timestamp", text), HasSubstr("set the option 'date-order'"));
  EXPECT_EQ(valueOf("timestamp", "01/02/2024", {{"date-order", "dmy"}}), "\"2024-02-01T00:00:00Z\"");
  EXPECT_EQ(valueOf("timestamp", "01/02/24", {{"date-order", "mdy"}}), "\"2024-01-02T00:00:00Z\"");
  EXPECT_THAT(valueOf("timestamp", "45293"), HasSubstr("set the option 'epoch-unit'"));
  EXPECT_THAT(valueOf("timestamp", "202403011200"), HasSubstr("could be a date or a count"));
  EXPECT_THAT(read("t\n13/02/2024\n02/13/2024\n", {{"types", "t=timestamp"}}).back(), HasSubstr("the other way round"));
  EXPECT_THAT(
      valueOf("timestamp", "2024-10-27 02:30", {{"time-zone", "Europe/Paris"}, {"time-format", "%Y-%m-%d %H:%M"}}),
      HasSubstr("twice"));
  EXPECT_THAT(valueOf("timestamp", "2024-10-27 02:30", {{"time-zone", "Europe/Paris"}}), HasSubstr("twice"));
}

TEST(JsonLines, GivesMapsOrColumns) {
  const std::string text =
      "\xEF\xBB\xBF{\"b\":[1,{\"z\":null,\"y\":2.0}],\"a\":\"\\u00e9\\n\"}\r\n\n{\"User\":{\"id\":\"7\"},\"big\":"
      "18446744073709551615}";
  EXPECT_THAT(
      read(text, {{"format", "jsonl"}, {"types", "big=string"}}),
      ElementsAre(R"({"a":"é\n","b":[1,{"y":2.0,"z":null}]})", R"({"User":{"id":"7"},"big":"18446744073709551615"})"));
  EXPECT_THAT(read(text, {{"format", "jsonl"}, {"columns", "user.id,b"}, {"types", "user.id=int"}}),
              ElementsAre(R"({"user.id":null,"b":[1,{"y":2.0,"z":null}]})", R"({"user.id":7,"b":null})"));
}

TEST(JsonLines, MalformedLineNamesTheCause) {
  const auto nested = [](int depth) {
    return "{\"a\":" + std::string(depth - 1, '[') + "1" + std::string(depth - 1, ']') + "}\n";
  };
  EXPECT_THAT(
      read("[1]\n{\"a\":1,\"a\":2}\n{\"a\":18446744073709551615}\n{\"a\":\"\xff\"}\n{\"a\":NaN}\n" + nested(100000) +
               nested(65) + nested(64),
           {{"format", "jsonl"}}),
      ElementsAre(HasSubstr("1: JSON Lines has one whole object"), HasSubstr("2: it has the key 'a' twice"),
                  HasSubstr("3: 18446744073709551615 does not fit"), HasSubstr("4: it is not UTF-8"),
                  HasSubstr("5: it has NaN or Infinity"), HasSubstr("6: it is nested deeper than the limit of 64"),
                  HasSubstr("7: it is nested deeper"), ::testing::StartsWith("{\"a\":[[")));
}

TEST(Options, TakeTextAndGiveItBack) {
  std::chrono::milliseconds period{};
  Settings map{{"a=,", "\\,="}, {"b", ""}};
  OptionDeclarer declarer;
  declarer.add("period", period, "help");
  declarer.add("map", map, "help");
  Config config;
  declarer.save(config);
  const Settings before = std::exchange(map, {});
  config.put("period", "1.5m");
  declarer.load(config);
  EXPECT_EQ(map, before);
  EXPECT_EQ(period, 90s);
  config.put("period", "10");
  EXPECT_THAT(errorOf([&] { declarer.load(config); }), HasSubstr("'period' is '10', which is not a duration"));
  EXPECT_THAT(errorOf([] { optionsOf({{"format", "xml"}}); }), HasSubstr("choose one of auto, lines, csv"));
  EXPECT_THAT(errorOf([] { optionsOf({{"columns", "a"}, {"types", "b=int"}}); }),
              HasSubstr("names 'b', but the columns are a"));
}

}  // namespace
}  // namespace millrace::test
