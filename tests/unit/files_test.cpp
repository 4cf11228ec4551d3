#include <iterator>
#include <mutex>
#include <random>
#include <sstream>

#include "connectors/files/file_listing.h"
#include "connectors/files/file_source.h"
#include "connectors/records/record_reader.h"
#include "tests/unit/in_process.h"

namespace millrace::test {
namespace {

using namespace std::string_literals;

class Files : public ::testing::Test {
 protected:
  /// The lines that the input gives, sorted; or the run's problems as the only line.
  std::vector<std::string> read(const std::string& path, int tasks = 3) {
    std::mutex mutex;
    std::vector<std::string> lines;
    TopologyBuilder builder(Mode::Local, "read");
    builder.setInput<LineInput>("lines", tasks, dir_ / path);
    const auto keep = [&](const Tuple& tuple) {
      const std::lock_guard lock(mutex);
      lines.emplace_back(tuple.getString("line"));
    };
    builder.setOutput<Sink>("sink", tasks, keep).localOrShuffleGrouping("lines");
    const std::string problems = problemsOf(builder);
    return problems.empty() ? sorted(lines) : std::vector{problems};
  }

  TempDir dir_;
};

TEST_F(Files, EveryWayToCutAFileGivesEachLineOnce) {
  const std::string text =
      "\xEF\xBB\xBF"
      "first\r\n\n\r\na\rb\nx\n\nlast";
  writeFile(dir_ / "text", text + "written after the listing\n");
  for (std::size_t step = 4; step <= text.size(); ++step) {
    std::vector<std::string> lines;
    const ReadOptions options{Format::Lines};
    for (std::size_t begin = 0; begin < text.size(); begin += step) {
      RecordReader reader(
          options, std::make_unique<FileSource>(std::make_shared<File>(dir_ / "text", O_RDONLY), text.size()), "text");
      reader.restrictTo(begin, std::min(begin + step, text.size()));
      for (auto status = reader.next(); status != RecordReader::Status::End; status = reader.next()) {
        if (status == RecordReader::Status::Record) lines.emplace_back(reader.text());
      }
    }
    EXPECT_THAT(lines, ElementsAre("first", "", "", "a\rb", "x", "", "last")) << step;
  }
}

TEST_F(Files, LargeFileWithLongLinesIsSplitAmongTasks) {
  std::mt19937 random(2);
  std::string text;
  for (int line = 0; line < 30000; ++line) {
    text += std::to_string(line) + std::string(line % 5000 == 7 ? 300000 : random() % 60, '\0') + '\n';
  }
  writeFile(dir_ / "text", text);
  EXPECT_GT(splitFiles(listFiles("/", dir_ / "text")).size(), 20);
  for (const int tasks : {1, 5}) EXPECT_TRUE(read("text", tasks) == sorted(linesOf(text)));
}

TEST_F(Files, DirectoriesAndGlobsReadEachFileOnce) {
  for (const std::string name : {"a.txt", "b.log", "deep/er/c.txt", ".hidden", "_SUCCESS", "[x].txt"})
    writeFile(dir_ / ("in/" + name), name);
  fs::create_directory_symlink("..", dir_ / "in/deep/er/loop");
  fs::create_symlink("a.txt", dir_ / "in/latest");
  EXPECT_EQ(read("in/*"), read("in"));
  EXPECT_THAT(read("in"), ElementsAre("[x].txt", "a.txt", "b.log", "deep/er/c.txt"));
  EXPECT_THAT(read("in/{a,a,b}.*"), ElementsAre("a.txt", "b.log"));
  EXPECT_THAT(read("in/[x].txt"), ElementsAre("[x].txt"));
}

TEST_F(Files, WhatCannotBeReadIsRefusedByName) {
  fs::create_directory(dir_ / "empty");
  writeFile(dir_ / "packed", "\x1f\x8b\x08 and so on");
  writeFile(dir_ / "wide", "\xff\xfeh\0i\0"s);
  writeFile(dir_ / "endless", "");
  fs::resize_file(dir_ / "endless", limits::kTupleBytes + 100);
  EXPECT_THAT(read("*.csv"), ElementsAre(HasSubstr("*.csv' matches no file")));
  EXPECT_THAT(read("empty"), ElementsAre(HasSubstr("empty' holds no file")));
  EXPECT_THAT(read("packed"), ElementsAre(HasSubstr("packed' is damaged")));
  EXPECT_THAT(read("wide"), ElementsAre(HasSubstr("wide' is UTF-16")));
  EXPECT_THAT(read("endless"), ElementsAre(HasSubstr("longer than the limit of 64 MiB")));
  fs::create_symlink("/dev/null", dir_ / "empty/device");
  EXPECT_THAT(read("empty"), ElementsAre(HasSubstr("neither a regular file nor a directory")));
}

TEST_F(Files, ListedFileMayGrowButNotChangeAndSlavesMustAgree) {
  writeFile(dir_ / "a", "one\n");
  pb::FileListing listing = listFiles("/", dir_.path());
  writeFile(dir_ / "a", "one\ntwo\n");
  EXPECT_EQ(errorOf([&] { openListed(listing.files(0)); }), "(no error)");
  writeFile(dir_ / "a", "uno\ntwo\n");
  EXPECT_THAT(errorOf([&] { openListed(listing.files(0)); }), HasSubstr("it has changed"));
  writeFile(dir_ / "b", "new\n");
  EXPECT_EQ(errorOf([&] { checkNothingUnlisted("/", dir_.path(), listing); }), "(no error)");
  listing.set_listed_unix_seconds(listing.listed_unix_seconds() + 3600);
  EXPECT_THAT(errorOf([&] { checkNothingUnlisted("/", dir_.path(), listing); }), HasSubstr("/b' is on this slave"));
}

TEST(Words, AreTheRunsBetweenWhiteSpaceAtAnyLengthAndOffset) {
  std::minstd_rand random(1);
  for (int round = 0; round < 20000; ++round) {
    std::string text(random() % 200, ' ');
    const auto density = 1 + random() % 80;
    for (char& c : text) c = random() % density == 0 ? " \t\n\v\f\r"[random() % 6] : static_cast<char>(random());
    std::istringstream stream(text);
    std::vector<std::string> words;
    forEachWord(text, [&](std::string_view word) { words.emplace_back(word); });
    ASSERT_EQ(words, std::vector<std::string>(std::istream_iterator<std::string>(stream), {}));
  }
}

}  // namespace
}  // namespace millrace::test
