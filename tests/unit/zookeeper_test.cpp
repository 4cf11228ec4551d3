

#include "master/stored_cache.h"
#include "master/zookeeper/store.h"
#include "storage/state_directory.h"
#include "tests/support/servers.h"

namespace millrace::test {
namespace {

using namespace zookeeper;

/// A master that takes over without waiting to be elected, as if its rival had only been paused.
struct Usurper {
  Usurper(const std::string& servers, const ClusterKey& key) : session(Location::parse(servers), key), cipher(key) {
    if (readStorageFolder(session, cipher).empty()) proposeStorageFolder(session, cipher, "folder");
    term = store.beginTerm();
  }

  Session session;
  Cipher cipher;
  Election election{session, {"127.0.0.1"}};
  Store store{session, cipher, election};
  std::uint64_t term;
};

class OnZooKeeper : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!ZooKeeperServer::isInstalled()) GTEST_SKIP() << "Debian's zookeeper is not installed";
    ClusterKey::loadOrCreate(dir_ / "key");
    server_.emplace();
    await("ZooKeeper", [&] { return errorOf([&] { takeOver(); }) == "(no error)"; });
  }

  std::unique_ptr<Usurper> takeOver(const std::string& keyFile = "key") {
    return std::make_unique<Usurper>(server_->address() + "/some/root", ClusterKey::load(dir_ / keyFile));
  }

  static StoredRun runWith(const std::string& id, std::size_t bytes) {
    StoredRun run{id, "submission", {}, {}};
    for (std::size_t number = 0; run.record.size() < bytes; ++number) run.record += std::to_string(number);
    return run;
  }

  TempDir dir_;
  std::optional<ZooKeeperServer> server_;
};

TEST_F(OnZooKeeper, KeepsRunsOfAnySizeAndFencesTheFormerLeader) {
  const auto first = takeOver();
  first->store.save({runWith("b", 3 << 20)}, {});
  first->store.save({runWith("c", 1), runWith("a", 200 << 10)}, {});
  first->store.save({runWith("b", 5 << 20)}, {"c"});
  // Its session outlasts a restart.
  server_->restart();
  first->store.save({{"a", std::nullopt, {}, "found"}}, {});

  const auto second = takeOver();
  EXPECT_GT(second->term, first->term);
  EXPECT_TRUE(first->election.isWon() && !second->election.isWon());
  EXPECT_THROW(first->store.save({runWith("stale", 1)}, {"b"}), Deposed);
  EXPECT_THROW(first->store.confirmLead(), Deposed);

  const auto third = takeOver();
  const std::vector<StoredRun> runs = third->store.load();
  ASSERT_EQ(runs.size(), 2);
  EXPECT_TRUE(runs[0].record == runWith("b", 5 << 20).record);
  EXPECT_TRUE(runs[1].discoveries && runs[1].record.empty());
  third->store.save({}, {"b"});
  EXPECT_THAT(third->session.children("parts"), IsEmpty());
}

TEST_F(OnZooKeeper, CacheWriteThatIsRepeatedAtTheNextLeaderTakesEffectOnce) {
  pb::CacheRequest claim;
  claim.set_client("first");
  claim.set_key("key");
  claim.set_value(std::string(1 << 20, 'x'));
  claim.set_write(true);
  claim.set_compare(true);
  EXPECT_TRUE(StoredCache(takeOver()->store).apply(claim, 1).written());
  const auto next = takeOver();
  StoredCache cache(next->store);
  EXPECT_TRUE(cache.apply(claim, 1).written());
  EXPECT_FALSE(cache.apply(claim, 2).written());
  claim.set_write(false);
  EXPECT_TRUE(cache.apply(claim, 3).value() == claim.value());
}

TEST_F(OnZooKeeper, ReplacedKeyKeepsTheRunsAndShutsOutTheOldOne) {
  takeOver()->store.save({runWith("a", 1 << 20)}, {});
  fs::copy_file(dir_ / "key", dir_ / "old");
  ClusterKey::replace(dir_ / "key");
  ClusterKey::replace(dir_ / "key");
  EXPECT_EQ(takeOver()->store.load().size(), 1);
  EXPECT_THAT(errorOf([&] { takeOver("old"); }), HasSubstr("all masters must have the same cluster key"));
  writeFile(dir_ / "bare", linesOf(readFile(dir_ / "key")).front());
  EXPECT_EQ(takeOver("bare")->store.load().size(), 1);
}

TEST(ZooKeeperNodes, AreUnreadableAndBoundToTheirPath) {
  const Cipher cipher(ClusterKey::generate());
  std::string closed = cipher.close("here", "a secret");
  EXPECT_THAT(closed, Not(HasSubstr("secret")));
  EXPECT_EQ(cipher.open("here", closed).contents, "a secret");
  EXPECT_THAT(errorOf([&] { cipher.open("there", closed); }), HasSubstr("is damaged"));
  closed.front() = Cipher::kFormat + 1;
  EXPECT_THAT(errorOf([&] { cipher.open("here", closed); }), HasSubstr("newer Millrace"));
}

TEST(StateDirectories, TakeNothingFromAMasterThatWasPausedBehindItsFence) {
  const TempDir dir;
  StateDirectory former(dir.path());
  former.save("run", {}, {}, {});
  std::optional<StateDirectory> successor;
  former.setFence([&] { successor.emplace(StateDirectory::takeOver(dir.path(), "run")); });
  pb::RunRecord stale;
  stale.set_attempt(7);
  EXPECT_THAT(errorOf([&] { former.save("run", {}, stale, {}); }), HasSubstr("cannot write"));
  EXPECT_EQ(successor->load()->record().attempt(), 0);
  EXPECT_THAT(errorOf([&] { StateDirectory::takeOver(dir.path(), "another"); }), HasSubstr("used by another run"));
  EXPECT_THAT(errorOf([&] { StateDirectory{dir.path()}; }), HasSubstr("in use"));
}

}  // namespace
}  // namespace millrace::test
