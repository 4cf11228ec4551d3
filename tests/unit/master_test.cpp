#include "master/object_service.h"
#include "master/output_log.h"

#include "master/scheduler.h"
#include "master/slave_registry.h"
#include "master/sqlite_store.h"
#include "storage/directory_store.h"
#include "tests/support/helpers.h"

namespace millrace::test {
namespace {

/// Four inputs with four outputs chained behind them, feeding two more.
Layout layoutFor(std::uint32_t slaves) {
  pb::Plan plan;
  plan.set_slaves(slaves);
  for (const std::uint32_t tasks : {4, 4, 2}) plan.add_units()->set_tasks(tasks);
  for (const std::uint32_t from : {0, 1}) {
    pb::EdgePlan& edge = *plan.add_edges();
    edge.set_from_unit(from);
    edge.set_to_unit(from + 1);
    edge.set_grouping(pb::LOCAL_OR_SHUFFLE);
  }
  return Layout(plan);
}

std::string slavesOfTasks(const Schedule& result) {
  std::string slaves;
  for (const std::uint32_t worker : result.placement.worker_of_task())
    slaves += result.placement.workers(static_cast<int>(worker)).slave_id();
  return slaves;
}

TEST(Scheduler, TakesTheEmptiestSlavesAndKeepsChainsWhole) {
  const Schedule result = schedule(layoutFor(2), {{"a", 1, 10}, {"b", 1, 30}, {"c", 1, 20}});
  EXPECT_EQ(slavesOfTasks(result), "bcbcbcbcbc");
  EXPECT_EQ(result.remark, "");
}

TEST(Scheduler, TakesMoreSlavesOrWaitsWhenRoomIsShort) {
  const Schedule spread = schedule(layoutFor(1), {{"a", 1, 7}, {"b", 1, 3}});
  EXPECT_EQ(slavesOfTasks(spread), "abaaabaaba");
  EXPECT_THAT(spread.remark, HasSubstr("fewer have no room"));
  const Schedule waiting = schedule(layoutFor(1), {{"a", 1, 7}, {"b", 1, 2}});
  EXPECT_THAT(waiting.placement.workers(), IsEmpty());
  EXPECT_THAT(waiting.remark, HasSubstr("10 tasks do not fit"));
}

TEST(Scheduler, KeepsOffAsMuchOfACutAsItCan) {
  const std::vector<Cut> cuts{{"a", "b"}};
  const auto slavesUsed = [&](std::vector<SlaveRoom> rooms) {
    return slavesOfTasks(scheduleAround(cuts, layoutFor(2), std::move(rooms)));
  };
  EXPECT_EQ(slavesUsed({{"a", 1, 30}, {"b", 1, 30}, {"c", 1, 10}}), "cccccccccc");
  EXPECT_EQ(slavesUsed({{"a", 1, 30}, {"b", 1, 30}}), "aaaaaaaaaa");
  EXPECT_EQ(slavesUsed({{"a", 1, 6}, {"b", 1, 6}}), "ababababab");
}

TEST(Registry, ForgivesAMendedCutAndItsOwnPause) {
  SlaveRegistry registry(4s);
  Time now;
  pb::Heartbeat heartbeat;
  const auto beat = [&] {
    heartbeat.set_sequence(heartbeat.sequence() + 1);
    return registry.hear(heartbeat, now);
  };
  const auto survives = [&](Duration span) {
    for (const Time end = now + span; now < end;) {
      now += 100ms;
      if (!registry.expire(now).empty()) return false;
    }
    return true;
  };
  EXPECT_EQ(beat(), SlaveRegistry::Heard::Joined);
  EXPECT_EQ(registry.hear(heartbeat, now), SlaveRegistry::Heard::Stale);
  registry.onDisconnect("", now);
  EXPECT_TRUE(survives(200ms));
  beat();
  EXPECT_TRUE(survives(3s));
  now += 1h;
  EXPECT_TRUE(survives(1s));
  beat();
  EXPECT_FALSE(survives(5s));
  beat();
  registry.onDisconnect("", now);
  EXPECT_FALSE(survives(500ms));
}

pb::WorkerStatus printed(std::uint64_t first, int chunks) {
  pb::WorkerStatus status;
  status.mutable_id()->set_run_id("run");
  status.set_first_chunk(first);
  for (int chunk = 0; chunk < chunks; ++chunk) status.add_output()->set_text(std::string(1 << 20, 'x'));
  return status;
}

TEST(OutputLogs, HoldBackForAnAttachedSubmitterAndElseDropTheOldest) {
  const TempDir dir;
  Database database(dir / "master.db");
  EXPECT_EQ(OutputLog(database).append(printed(0, 3), true), 3);
  OutputLog log(database);
  EXPECT_EQ(log.append(printed(0, 10), true), 4);
  log.markDelivered("run", 2);
  EXPECT_EQ(log.append(printed(4, 6), true), 6);
  EXPECT_EQ(log.append(printed(6, 4), false), 10);
  pb::Reply reply;
  log.read("run", 0, reply);
  EXPECT_EQ(reply.output(0).number(), 6);
  EXPECT_EQ(reply.output_end(), 10);
}

TEST(MasterStore, KeepsRunsAndRefusesANewerFormat) {
  const TempDir dir;
  std::uint64_t term = 0;
  {
    Database database(dir / "master.db");
    SqliteStore store(database);
    term = store.beginTerm();
    store.save({{"b", "submission", "", "found"}, {"a", "submission", "", {}}, {"c", "submission", "", {}}}, {});
    store.save({{"b", std::nullopt, "\xff", std::nullopt}}, {"c"});
  }
  Database database(dir / "master.db");
  SqliteStore store(database);
  EXPECT_GT(store.beginTerm(), term);
  const std::vector<StoredRun> runs = store.load();
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[0].record, "\xff");
  EXPECT_TRUE(runs[0].discoveries && !runs[1].discoveries);
  database.execute("PRAGMA user_version = 99");
  EXPECT_THAT(errorOf([&] { Database(dir / "master.db"); }), HasSubstr("has format 99"));
}

TEST(MasterStore, OpensFormatOne) {
  const TempDir dir;
  {
    Database database(dir / "master.db");
    SqliteStore(database).save({{"run", "submission", "record", {}}}, {});
    OutputLog(database).append(printed(0, 1), false);
    database.execute("ALTER TABLE master DROP COLUMN storage");
    database.execute("ALTER TABLE output DROP COLUMN chunk");
    database.execute("PRAGMA user_version = 1");
  }
  Database database(dir / "master.db");
  EXPECT_EQ(SqliteStore(database).load().size(), 1);
  EXPECT_EQ(SqliteStore(database).storageFolder(), "");
  pb::Reply reply;
  OutputLog(database).read("run", 0, reply);
  EXPECT_EQ(reply.output(0).chunk().text().size(), 1 << 20);
}

TEST(Objects, RefuseStrayNamesAndWrongContents) {
  const TempDir dir;
  ObjectService objects(std::make_unique<DirectoryStore>(dir / "objects", Patience()), dir / "uploads");
  pb::Request request;
  request.mutable_put()->set_upload_id(std::string(16, '0'));
  request.mutable_put()->set_last(true);
  request.mutable_put()->set_name("packages/../../cluster.key");
  EXPECT_THAT(errorOf([&] { objects.serve(request); }), HasSubstr("not the name of an object"));
  request.mutable_put()->set_name("packages/" + std::string(64, 'a'));
  EXPECT_THAT(errorOf([&] { objects.serve(request); }), HasSubstr("the package is damaged"));
  EXPECT_THAT(namesIn(dir / "uploads"), IsEmpty());
}

}  // namespace
}  // namespace millrace::test
