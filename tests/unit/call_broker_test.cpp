#include "calls/call_broker.h"

#include "tests/support/helpers.h"

namespace millrace::test {
namespace {

class Calls : public ::testing::Test {
 protected:
  void call(const std::string& client, const std::string& id, std::size_t bytes = 1) {
    pb::Request request;
    request.mutable_call()->set_id(id);
    request.mutable_call()->set_function("f");
    request.mutable_call()->set_arguments(std::string(bytes, 'x'));
    request.mutable_call()->set_timeout_millis(10000);
    broker_.take(client, request, now_);
  }
  void fetch(const std::string& task) {
    pb::Request request;
    request.set_fetch_calls("f");
    broker_.take(task, request, now_);
  }
  void pass(Duration time) { broker_.expire(now_ += time); }

  Time now_ = Time() + 1h;
  std::map<std::string, pb::Reply> replies_;
  CallBroker broker_{[this](const std::string& peer, const pb::Reply& reply) { replies_[peer] = reply; }};
};

TEST_F(Calls, CallThatIsSentAgainRunsOnceAndAnswersTheNewConnection) {
  fetch("task");
  call("old", "1");
  fetch("other");
  call("new", "1");
  EXPECT_EQ(replies_["task"].calls_size(), 1);
  pb::Request answer;
  answer.mutable_answer()->set_id("1");
  answer.mutable_answer()->set_result("42");
  broker_.take("task", answer, now_);
  pass(1s);
  EXPECT_EQ(replies_["new"].data(), "42");
  EXPECT_EQ(replies_.at("other").calls_size(), 0);
  EXPECT_FALSE(replies_.contains("old"));
}

TEST_F(Calls, TimeOutSaysHowFarTheCallGot) {
  call("unknown", "1");
  pass(4s);
  fetch("task");
  call("taken", "2");
  call("queued", "3");
  pass(9s);
  EXPECT_FALSE(replies_.contains("queued"));
  pass(1s);
  EXPECT_THAT(replies_["unknown"].error(), HasSubstr("no running topology serves"));
  EXPECT_THAT(replies_["taken"].error(), HasSubstr("which did not reply"));
  EXPECT_THAT(replies_["queued"].error(), HasSubstr("never took it"));
}

TEST_F(Calls, TooManyAreRefusedUntilSomeAreOver) {
  for (int id = 0; id < 64; ++id) call("client", std::to_string(id), 1 << 20);
  EXPECT_THAT(replies_["client"].error(), HasSubstr("too many calls are waiting"));
  pass(11s);
  call("later", "x", 1 << 20);
  EXPECT_FALSE(replies_.contains("later"));
}

}  // namespace
}  // namespace millrace::test
