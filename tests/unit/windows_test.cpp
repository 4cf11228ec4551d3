#include <millrace/testing.h>

#include <random>

#include "tests/support/sqlite_file.h"
#include "tests/unit/in_process.h"
#include "windows/sketches.h"

namespace millrace::test {
namespace {

using scenarios::TimeTrial;

std::vector<std::string> jobNames() {
  std::vector<std::string> names;
  for (const auto& [name, job] : scenarios::timeJobs()) names.push_back(name);
  return names;
}

class AgainstSqlite : public ::testing::TestWithParam<std::string> {
 protected:
  static void expectAnswer(const TimeTrial& trial, const TempDir& dir) {
    const std::vector<std::string> expected = answerTo(trial);
    const std::vector<std::string> found = readParts(dir.path());
    ASSERT_GT(expected.size(), 5);
    const auto [missing, extra] = std::ranges::mismatch(expected, found);
    EXPECT_TRUE(found == expected) << "seed " << trial.seed << ": expected "
                                   << (missing != expected.end() ? *missing : "no more") << ", found "
                                   << (extra != found.end() ? *extra : "no more");
  }
};
INSTANTIATE_TEST_SUITE_P(, AgainstSqlite, ::testing::ValuesIn(jobNames()), [](const auto& job) { return job.param; });

TEST_P(AgainstSqlite, StepByStepWithCrashes) {
  for (unsigned seed = 0; seed < numberFromEnvironment("MILLRACE_ROUNDS", 6); ++seed) {
    const TempDir dir;
    const TimeTrial trial{GetParam(), seed, 900};
    TopologyBuilder builder(Mode::Local, "trial");
    trial.build(builder, dir.path());
    TestRun run(builder);
    std::mt19937 random(seed);
    for (int round = 0; round < 9; ++round) {
      run.step(static_cast<int>(1 + random() % 3));
      if (random() % 3 != 0) random() % 2 == 0 ? run.restart() : run.crash();
    }
    run.run();
    run.finish();
    expectAnswer(trial, dir);
  }
}

TEST_P(AgainstSqlite, OnThreads) {
  for (unsigned seed = 100; seed < 103; ++seed) {
    const TempDir dir;
    const TimeTrial trial{GetParam(), seed, 3000, 5us};
    TopologyBuilder builder(Mode::Local, "trial");
    builder.put("millrace.checkpoint-ms", 5);
    trial.build(builder, dir.path());
    ASSERT_EQ(problemsOf(builder), "");
    expectAnswer(trial, dir);
  }
}

TEST(Sketches, DistinctCountIsExactWhileSmallAndThenClose) {
  std::mt19937_64 random(1);
  DistinctSketch whole;
  for (std::int64_t count = 0, next = 1; next < 3000000; next = next * 3 / 2 + 1) {
    DistinctSketch part;
    for (; count < next; ++count) part.add(random());
    whole.merge(part);
    whole.merge(part);
    EXPECT_NEAR(static_cast<double>(whole.count()), static_cast<double>(count),
                count <= 512 ? 0 : 0.05 * static_cast<double>(count));
  }
}

TEST(Sketches, QuantilesAreWithinOnePercent) {
  std::mt19937_64 random(1);
  std::vector<double> numbers{0};
  while (numbers.size() < 10000)
    numbers.push_back(std::lognormal_distribution(0.0, 8.0)(random) * (random() % 4 == 0 ? -1 : 1));
  std::array<QuantileSketch, 2> halves;
  for (const double number : numbers) halves[random() % 2].add(number);
  halves[0].merge(halves[1]);
  std::ranges::sort(numbers);
  for (int percent = 0; percent <= 100; ++percent) {
    const double exact = numbers[static_cast<std::size_t>(std::max(percent * 100 - 1, 0))];
    EXPECT_NEAR(halves[0].quantile(percent / 100.0).value(), exact, 0.01 * std::abs(exact)) << percent;
  }
}

}  // namespace
}  // namespace millrace::test
