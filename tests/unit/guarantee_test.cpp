#include "topology/guarantee.h"
#include "control/failure.h"
#include "control/retry_policy.h"
#include "storage/seal.h"
#include "tests/unit/in_process.h"
#include "topology/planner.h"

namespace millrace::test {
namespace {

enum Traits : unsigned { kDeclares = 1, kReplays = 2, kBounded = 4, kDiverts = 8 };

class Source : public IInput {
 public:
  explicit Source(unsigned traits) : traits_(traits) {}
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"value"}); }
  void declareState(StateDeclarer& state) override {
    (traits_ & kReplays) != 0 ? state.position("next", next_) : state.member("next", next_);
    if ((traits_ & kBounded) != 0) state.bounded();
  }
  void nextTuple() override {}

 private:
  unsigned traits_;
  int next_ = 0;
};

class Stateless : public Sink {
 public:
  void declareState(StateDeclarer& /*state*/) override {}
};

pb::Plan planWith(unsigned traits, const Overrides& overrides = {}) {
  TopologyBuilder builder(Mode::Local, "test");
  builder.setInput<Source>("source", 1, traits);
  ((traits & kDeclares) != 0 ? builder.setOutput<Stateless>("sink") : builder.setOutput<Sink>("sink"))
      .shuffleGrouping("source");
  if ((traits & kDiverts) != 0) builder.setOutput<Stateless>("dead").deadLettersOf("sink");
  return makePlan(builder, overrides);
}

TEST(Guarantees, FirstRowThatMatchesWins) {
  EXPECT_EQ(planWith(kDeclares | kReplays).guarantee(), pb::EXACTLY_ONCE);
  EXPECT_EQ(planWith(kReplays | kBounded).guarantee(), pb::RERUN);
  EXPECT_THAT(explainGuarantee(planWith(kReplays)),
              AllOf(HasSubstr("none"), HasSubstr("output 'sink' declares no state")));
  EXPECT_THAT(explainGuarantee(planWith(kDeclares | kBounded)),
              AllOf(HasSubstr("none"), HasSubstr("input 'source' cannot replay")));
  EXPECT_EQ(planWith(kDeclares | kReplays, {.guarantee = parseGuarantee("rerun")}).guarantee(), pb::RERUN);
  EXPECT_EQ(planWith(0, {.guarantee = parseGuarantee("at-most-once")}).guarantee(), pb::AT_MOST_ONCE);
}

TEST(Guarantees, WhatNeedsMoreIsRefused) {
  EXPECT_THAT(errorOf([] { planWith(kReplays | kBounded | kDiverts); }),
              HasSubstr("dead-letter stream of 'sink' needs exactly-once"));
  EXPECT_THAT(errorOf([] { planWith(0, {.guarantee = Guarantee::ExactlyOnce}); }),
              HasSubstr("it asks for exactly-once"));
  EXPECT_THAT(errorOf([] { planWith(0, {.stateDir = "/state"}); }), HasSubstr("--state-dir needs checkpoints"));
  EXPECT_THAT(errorOf([] { parseGuarantee("always"); }), HasSubstr("exactly-once, rerun"));
}

class Retries : public ::testing::Test {
 protected:
  Retries() { record_.set_phase(pb::RunRecord::RUNNING); }

  Verdict judge(pb::Failure::Kind kind, const std::string& tuple = {}, unsigned traits = kDeclares | kReplays) {
    pb::Failure failure = makeFailure(kind, "message");
    failure.set_unit("sink");
    failure.set_tuple_digest(tuple);
    return judgeFailure(Layout(planWith(traits)), failure, record_);
  }
  void publish(std::uint64_t checkpoints) {
    record_.mutable_checkpoint()->set_id(record_.checkpoint().id() + checkpoints);
  }

  pb::RunRecord record_;
};

TEST_F(Retries, LossesBackOffAndAreBoundedOnlyWithoutProgress) {
  for (int round = 0; round < 3; ++round) {
    publish(1);
    EXPECT_EQ(judge(pb::Failure::LOSS).delay, 0s);
    EXPECT_EQ(judge(pb::Failure::LOSS).delay, 50ms);
    for (int restart = 3; restart <= 10; ++restart) EXPECT_TRUE(judge(pb::Failure::LOSS).restart);
  }
  EXPECT_THAT(judge(pb::Failure::LOSS).remark, HasSubstr("restarted 10 times"));
}

TEST_F(Retries, FaultAtOnePlaceIsBoundedDespiteCheckpointsButForgottenInTime) {
  for (int failure = 0; failure < 6; ++failure) {
    publish(failure == 3 ? 10 : 1);
    EXPECT_TRUE(judge(pb::Failure::FAULT, "tuple").restart);
  }
  EXPECT_FALSE(judge(pb::Failure::FAULT, "tuple").restart);
}

TEST_F(Retries, UnitThatFailsOnEverythingDoesNotEmptyTheStreamIntoTheDeadLetters) {
  int failures = 0;
  while (failures < 1000 &&
         judge(pb::Failure::FAULT, std::to_string(failures), kDeclares | kReplays | kDiverts).restart)
    ++failures;
  EXPECT_LT(failures, 100);
  EXPECT_THAT(record_.retries().poison(), IsEmpty());
}

TEST_F(Retries, EqualTuplesGetTheirOwnChanceUntilTheyKeepFailing) {
  const auto failOnIt = [&] { return judge(pb::Failure::FAULT, "tuple", kDeclares | kReplays | kDiverts); };
  for (const Duration delay : {200ms, 800ms, 3200ms, 0ms}) EXPECT_EQ(failOnIt().delay, delay);
  pb::Checkpoint passing;
  passing.add_tasks()->set_unit("sink");
  passing.mutable_tasks(0)->add_passed_poison("tuple");
  for (int relapse = 1; relapse <= 3; ++relapse) {
    notePassedPoison(passing, *record_.mutable_retries());
    EXPECT_TRUE(record_.retries().poison(0).passed());
    EXPECT_THAT(failOnIt().remark, HasSubstr(relapse < 3 ? "that tuple now goes" : "all equal ones"));
    EXPECT_FALSE(record_.retries().poison(0).passed());
  }
}

TEST_F(Retries, WhatCannotRecoverOrHasNeverStartedFailsAtOnce) {
  EXPECT_THAT(judge(pb::Failure::LOSS, {}, 0).remark, HasSubstr("it cannot recover: input 'source'"));
  EXPECT_FALSE(judge(pb::Failure::SETUP).restart);
  record_.set_ever_started(true);
  EXPECT_TRUE(judge(pb::Failure::SETUP).restart);
  EXPECT_FALSE(judge(pb::Failure::FATAL).restart);
}

TEST(Seals, RefuseANewerFormat) {
  std::string sealed = seal(pb::SavedRun());
  ++sealed[8];
  pb::SavedRun saved;
  EXPECT_THAT(errorOf([&] { unseal(sealed, saved, "the file"); }), HasSubstr("the file has format 2"));
}

}  // namespace
}  // namespace millrace::test
