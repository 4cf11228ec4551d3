#include "base/process.h"
#include "tests/simulation/world.h"
#include "tests/support/helpers.h"

namespace millrace::test {
namespace {

using simulation::World;

/// MILLRACE_SEED replays one seed, and MILLRACE_SEEDS runs more of them.
TEST(Simulation, EverySeedEndsWithEachRowOnce) {
  const bool replays = !environmentValue("MILLRACE_SEED").empty();
  const std::uint64_t first = numberFromEnvironment("MILLRACE_SEED", 0);
  const std::uint64_t count = replays ? 1 : numberFromEnvironment("MILLRACE_SEEDS", kSanitized ? 50 : 1000);
  std::uint64_t restarts = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    World world(seed);
    ASSERT_EQ(errorOf([&] { world.run(); }), "(no error)") << "replay it with MILLRACE_SEED=" << seed;
    restarts += world.restarts();
  }
  std::cout << count << " seeds, " << restarts << " restarts\n";
  EXPECT_TRUE(replays || restarts > count) << "the storms are too mild to show anything";
}

TEST(Simulation, SeedGivesTheSameHistory) {
  const auto historyOf = [](std::uint64_t seed) {
    World world(seed);
    world.run();
    return world.fingerprint();
  };
  EXPECT_EQ(historyOf(7), historyOf(7));
  EXPECT_NE(historyOf(7), historyOf(8));
}

TEST(Simulation, CatchesAMasterThatSendsBeforeItSyncs) {
  std::string error = "(no error)";
  for (std::uint64_t seed = 0; seed < 1000 && error == "(no error)"; ++seed)
    error = errorOf([&] { World(seed, true).run(); });
  EXPECT_NE(error, "(no error)");
}

}  // namespace
}  // namespace millrace::test
