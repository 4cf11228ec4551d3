#include <csignal>

#include "tests/support/cluster.h"

namespace millrace::test {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::MatchesRegex;

class WordCount : public Everywhere {
 protected:
  WordCount() { writeFile(dir_ / "in/text", corpus_.text); }
  Command wordcount(const std::string& input = "in") const {
    return {"wordcount", "--input", dir_ / input, "--output", out_};
  }

  const Corpus corpus_{200000};
  const std::string out_ = dir_ / "out";
};
MILLRACE_RUN_EVERYWHERE(WordCount);

TEST_P(WordCount, CountsExactlyAtAnyParallelism) {
  for (const char* tasks : {"1", "2", "7"}) {
    const Outcome outcome = run(wordcount() + Command{"--overwrite", "--parallelism", tasks});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(readParts(out_) == corpus_.counts);
    EXPECT_THAT(namesIn(out_), AllOf(Contains("_SUCCESS"), Each(MatchesRegex("_SUCCESS|part-.*"))));
  }
}

TEST_P(WordCount, NeverTouchesAnEarlierResultUnlessAskedAndAble) {
  ASSERT_EQ(run(wordcount()).status, 0);
  const std::vector<std::string> before = namesIn(out_);
  const Outcome again = run(wordcount());
  EXPECT_EQ(again.status, 1);
  EXPECT_THAT(again.err, HasSubstr("from an earlier run"));
  const Outcome missing = run(wordcount("nothing") + Command{"--overwrite"});
  EXPECT_EQ(missing.status, 1);
  EXPECT_THAT(missing.err, HasSubstr("cannot read the input '" + dir_ / "nothing" + "': No such file"));
  EXPECT_THAT(run(wordcount("out") + Command{"--overwrite"}).err, HasSubstr("which unit 'files' would overwrite"));
  EXPECT_EQ(namesIn(out_), before);
}

TEST_P(WordCount, StoppedRunIsFlushedButNotMarkedCompleteAndExcludesOtherWriters) {
  const auto slow = start(wordcount() + Command{"--rate", "200"});
  await("the output to be claimed", [&] { return namesIn(out_).size() == 2; });
  const Outcome rival = run(wordcount() + Command{"--overwrite", "--name", "rival"});
  EXPECT_EQ(rival.status, 1);
  EXPECT_THAT(rival.err, HasSubstr("another run or unit is writing"));
  slow->signal(SIGINT);
  EXPECT_EQ(slow->wait().status, 130);
  EXPECT_THAT(namesIn(out_), Each(MatchesRegex("part-.*")));
  EXPECT_LT(readParts(out_).size(), corpus_.counts.size());
}

TEST_P(WordCount, RelativePathsAreTheSubmitters) {
  const auto submitter = start({"wordcount", "--input", "../" + dir_.path().filename().string() + "/in/te*", "--output",
                                "../" + dir_.path().filename().string() + "/out"});
  ASSERT_EQ(submitter->wait().status, 0) << submitter->err();
  EXPECT_TRUE(readParts(out_) == corpus_.counts);
}

TEST_P(WordCount, EmptyFileGivesAnEmptyCompleteResult) {
  writeFile(dir_ / "empty", "");
  ASSERT_EQ(run(wordcount("empty")).status, 0);
  EXPECT_THAT(namesIn(out_), ElementsAre("_SUCCESS"));
}

}  // namespace
}  // namespace millrace::test
