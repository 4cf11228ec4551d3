#include <millrace/kafka.h>

#include <csignal>
#include <set>

#include "tests/support/mock_kafka.h"
#include "tests/support/rows.h"
#include "tests/unit/in_process.h"

namespace millrace::test {
namespace {

class Kafka : public ::testing::Test {
 protected:
  Kafka() {
    kafka_->createTopic("in", 3);
    kafka_->createTopic("out", 2);
  }

  std::string kcat(const std::string& flags) const {
    return shell(fmt::format("kcat -q -b {} {}", kafka_->brokers(), flags));
  }
  void produce(const std::string& text, int partition) {
    writeFile(dir_ / "messages", text);
    kcat(fmt::format("-P -t in -p {} -l {}", partition, dir_ / "messages"));
  }
  void produceRows(int begin, int end) {
    const int third = (end - begin) / 3;
    for (const int partition : {0, 1, 2})
      produce(rows(begin + partition * third, partition == 2 ? end : begin + (partition + 1) * third), partition);
  }
  Command copy(const std::string& to) const {
    return {
        "kafka_copy", "--brokers", kafka_->brokers(), "--from", "kafka:in", "--to", to, "-Dmillrace.checkpoint-ms=50"};
  }
  void expectRows(const std::string& directory, int begin, int end) {
    EXPECT_TRUE(readParts(dir_ / directory) == sorted(linesOf(rows(begin, end)))) << readParts(dir_ / directory).size();
  }

  TempDir dir_;
  std::unique_ptr<MockKafka> kafka_ = std::make_unique<MockKafka>();
};

TEST_F(Kafka, EachMessageCountsOnceThroughCrashesAndAnOutage) {
  const Cluster cluster;
  const auto submitter =
      cluster.start(copy(dir_ / "out") + Command{"--remote", "--properties", "sasl.password=s3cret"});
  for (const int round : {0, 1}) {
    produceRows(round * 3000, (round + 1) * 3000);
    awaitLines(dir_ / "out", round * 3000 + 1);
    killAWorker(cluster, "kafka_copy");
  }
  awaitLines(dir_ / "out", 6000);
  kafka_->setUp(false);
  const auto status = [&] { return cluster.run({"millrace", "status", "kafka_copy"}).out; };
  await("the trouble", [&] { return status().find("trouble    in: Kafka at") != std::string::npos; });
  EXPECT_THAT(status(), Not(HasSubstr("s3cret")));
  kafka_->setUp(true);
  produceRows(6000, 9000);
  awaitLines(dir_ / "out", 9000);
  await("the end of the trouble", [&] { return status().find("trouble") == std::string::npos; });
  cluster.run({"millrace", "kill", "kafka_copy"});
  EXPECT_THAT(submitter->wait().err, Not(HasSubstr("s3cret")));
  EXPECT_EQ(cluster.status("kafka_copy").restarts(), 2);
  expectRows("out", 0, 9000);
}

TEST_F(Kafka, StartsAtEarliestLatestATimeOrTheGroupsOffsets) {
  const auto readUntilEnd = [&](const std::string& start, const std::string& name) {
    discard(dir_ / "out");
    const Outcome outcome = Child(copy(dir_ / "out") + Command{"--until-end", "--start", start, "--name", name}).wait();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  };
  produceRows(0, 30);
  readUntilEnd("committed", "first");
  expectRows("out", 0, 30);
  produceRows(30, 60);
  readUntilEnd("committed", "first");
  expectRows("out", 30, 60);
  readUntilEnd("earliest", "first");
  expectRows("out", 0, 60);
  // The mock finds no message for any time, as a broker does for one in the future.
  for (const char* start : {"latest", "2200-01-01"}) {
    readUntilEnd(start, start);
    expectRows("out", 0, 0);
  }
  produceRows(60, 90);
  readUntilEnd("committed", "latest");
  expectRows("out", 60, 90);
}

TEST_F(Kafka, NewPartitionsAreReadFromTheirStart) {
  const Command flags{"--state-dir", dir_ / "state"};
  produceRows(0, 30);
  Child first(copy(dir_ / "out") + flags);
  awaitLines(dir_ / "out", 30);
  first.signal(SIGINT);
  first.wait();
  // The mock cannot add to a topic, so one with more partitions takes its place. It shows them only later.
  kafka_ = std::make_unique<MockKafka>();
  kafka_->createTopic("in", 5);
  produceRows(0, 30);
  produce(rows(30, 40), 3);
  produce(rows(40, 50), 4);
  ::rd_kafka_mock_topic_set_error(kafka_->get(), "in", RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE);
  const Child second(copy(dir_ / "out") + flags);
  second.awaitErr("Leader not available");
  ::rd_kafka_mock_topic_set_error(kafka_->get(), "in", RD_KAFKA_RESP_ERR_NO_ERROR);
  awaitLines(dir_ / "out", 50);
  expectRows("out", 0, 50);
}

TEST_F(Kafka, OffsetsThatAreGoneAndTopicsThatAreNotThereAreErrors) {
  const Command flags{"--state-dir", dir_ / "state"};
  produceRows(0, 30);
  Child first(copy(dir_ / "out") + flags);
  awaitLines(dir_ / "out", 30);
  first.signal(SIGINT);
  first.wait();
  // More than the mock keeps.
  produce(rows(30, 800000), 0);
  EXPECT_THAT(Child(copy(dir_ / "out") + flags).wait().err, HasSubstr("no longer has offset 10 of in/0"));
  ::rd_kafka_mock_topic_set_error(kafka_->get(), "in", RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
  EXPECT_THAT(Child(copy(dir_ / "none")).wait().err, HasSubstr("has no topic 'in'"));
  EXPECT_THAT(Child(copy(dir_ / "none") + Command{"--properties", "no.such=1"}).wait().err,
              HasSubstr("property 'no.such' is refused"));
}

TEST_F(Kafka, BrokerThatIsDownAtTheStartIsWaitedForUntilCtrlC) {
  kafka_->setUp(false);
  Child run(copy(dir_ / "out"));
  run.awaitErr("Kafka at " + kafka_->brokers());
  run.signal(SIGINT);
  EXPECT_NE(run.wait().status, 0);
}

TEST_F(Kafka, OutputLosesNothingThroughACrashAndAnOutage) {
  const Cluster cluster;
  const auto sent = [&] {
    const std::vector<std::string> lines = linesOf(kcat("-C -t out -e"));
    return std::set(lines.begin(), lines.end());
  };
  writeFile(dir_ / "rows", rows(0, 300000));
  kafka_->setUp(false);
  const auto submitter = cluster.start(
      {"kafka_copy", "--brokers", kafka_->brokers(), "--from", dir_ / "rows", "--to", "kafka:out", "--remote"});
  submitter->awaitErr("Kafka at " + kafka_->brokers());
  EXPECT_THAT(submitter->err(), HasSubstr("exactly-once, except that unit 'out' writes to Kafka at least once"));
  killAWorker(cluster, "kafka_copy");
  kafka_->setUp(true);
  ASSERT_EQ(submitter->wait().status, 0) << submitter->err();
  EXPECT_EQ(sent().size(), 300000);
}

TEST_F(Kafka, IdlePartitionDoesNotKeepWindowsOpen) {
  produce("1700000000\n1700000001\n1700000060\n", 0);
  produce("1700000002\n", 1);
  TopologyBuilder builder(Mode::Local, "idle");
  const ReadOptions times{Format::Csv, {"time"}, {{"time", "timestamp"}}};
  builder.setInput<KafkaInput>("in", 2, KafkaInput::Options{{kafka_->brokers()}, {"in"}, times})
      .eventTime({"time", 0s, 300ms});
  builder.window("counts", 1, "in", Window::tumbling(10s).on("time"), {Aggregate::count()});
  const auto stop = [](const Tuple& window) {
    throw FatalError(fmt::format("closed with {}", window.getInt("count")));
  };
  builder.forEach("stop", 1, stop).shuffleGrouping("counts");
  EXPECT_THAT(problemsOf(builder), HasSubstr("closed with 3"));
}

TEST_F(Kafka, KeysTombstonesAndBadRecords) {
  writeFile(dir_ / "messages", "a:{\"n\":1}\nb:\nc:not json\n");
  kcat(fmt::format("-P -t in -p 1 -K: -Z -l {}", dir_ / "messages"));
  const KafkaConnection connection{kafka_->brokers()};
  std::string bad;
  TopologyBuilder builder(Mode::Local, "keys");
  builder.setInput<KafkaInput>("in", 2,
                               KafkaInput::Options{.connection = connection,
                                                   .topics = {"in"},
                                                   .records = {Format::JsonLines, {"n"}},
                                                   .metadata = true,
                                                   .untilEnd = true});
  builder
      .setOutput<KafkaOutput>(
          "out", 1,
          KafkaOutput::Options{.connection = connection, .topic = "out", .keyField = "kafka_key", .valueField = "n"})
      .shuffleGrouping("in");
  builder.forEach("bad", 1, [&](const Tuple& tuple) { bad += tuple.toString(); }).shuffleGrouping("in", kBadRecords);
  ASSERT_EQ(problemsOf(builder), "");
  EXPECT_THAT(linesOf(kcat("-C -t out -e -K: -Z")), UnorderedElementsAre("a:1", "b:NULL"));
  EXPECT_THAT(bad, HasSubstr(R"((source="in/1", line=2, record="not json")"));
}

}  // namespace
}  // namespace millrace::test
