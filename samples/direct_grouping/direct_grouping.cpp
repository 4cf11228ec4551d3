// Storm's reliable word count, with a direct stream: sentences carry message ids, and what fails is sent again.
#include <millrace/millrace.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <map>
#include <string>
#include <vector>

using namespace millrace;

class Sentences : public IInput {
 public:
  explicit Sentences(std::int64_t count) : count_(count) {}

  void declareOutputFields(FieldsDeclarer& declarer) override {
    declarer.declareDirectStream("sentences", {"sentence", "number", "replay"});
  }
  void declareState(StateDeclarer& state) override {
    state.member("next", next_);
    state.reliable();
  }
  void start(const Config& /*config*/, StreamChannel& /*out*/) override {
    for (const EdgeInfo& edge : context().consumers()) {
      for (const int task : context().taskIdsOf(edge.toUnit)) targets_.push_back(task);
    }
    sent_ = &context().counter("sent");
    acked_ = &context().counter("acked");
    failed_ = &context().counter("failed");
  }
  void nextTuple() override {
    if (next_ == count_) return channel().emitEnd();
    send(next_++, false);
    if (count_ < 0) context().idleFor(std::chrono::milliseconds(100));
  }
  void ack(const MessageId& /*id*/) override { acked_->add(); }
  void fail(const MessageId& id) override {
    failed_->add();
    send(id.asInt(), true);
  }
  void end() override { std::cout << "acked=" << acked_->get() << " failed=" << failed_->get() << '\n'; }

 private:
  void send(std::int64_t number, bool isReplay) {
    static constexpr std::array kSentences{"the water turns the wheel", "the wheel turns the stone",
                                           "the stone grinds the grain", "the miller sells the flour"};
    const auto index = static_cast<std::size_t>(number);
    channel()
        .stream("sentences")
        .withId(number)
        .emitDirect(targets_[index % targets_.size()], kSentences[index % 4], number, isReplay);
    sent_->add();
  }

  std::int64_t count_;
  std::int64_t next_ = 0;
  std::vector<int> targets_;
  Counter* sent_ = nullptr;
  Counter* acked_ = nullptr;
  Counter* failed_ = nullptr;
};

class Splitter : public IOutput {
 public:
  explicit Splitter(std::int64_t failEvery) : failEvery_(failEvery) {}

  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declareStream("words", {"word", "count"}); }
  void declareState(StateDeclarer& /*state*/) override {}
  bool acksManually() const override { return true; }
  void start(const Config& config, StreamChannel& /*out*/) override {
    separator_ = config.getString("separator");
    if (separator_.empty()) throw Error("the setting 'separator' is empty");
  }
  void execute(const Tuple& tuple) override {
    if (failEvery_ > 0 && (tuple.getInt("number") + 1) % failEvery_ == 0 && !tuple.getBool("replay"))
      return channel().fail(tuple);
    const std::string_view sentence = tuple.getString("sentence");
    for (std::size_t start = 0, end = 0; start < sentence.size(); start = end + separator_.size()) {
      end = std::min(sentence.find(separator_, start), sentence.size());
      if (end > start) channel().stream("words").anchoredTo(tuple).emit(sentence.substr(start, end - start), 1);
    }
    channel().ack(tuple);
  }

 private:
  std::int64_t failEvery_;
  std::string separator_;
};

class Sum : public IOutput {
 public:
  void declareState(StateDeclarer& state) override { state.member("sums", sums_); }
  void execute(const Tuple& tuple) override { sums_[std::string(tuple.getString("word"))] += tuple.getInt("count"); }
  void tick() override {
    for (const auto& [word, sum] : sums_) std::cout << word << ',' << sum << '\n';
  }
  void end() override { tick(); }

 private:
  std::map<std::string, std::int64_t> sums_;
};

int main(int argc, char** argv) {
  std::int64_t count = -1;
  std::int64_t failEvery = 0;
  CommandLine flags("Counts the words of four sentences, which it sends round and round with acks and replays.");
  flags.add("count", count, "how many sentences to send in all; -1 for ten a second, for ever")
      .add("fail-every", failEvery, "fail every Nth sentence the first time that it comes")
      .parse(argc, argv);

  TopologyBuilder builder(Mode::Local, "direct_grouping");
  builder.put("separator", " ");
  builder.setInput<Sentences>("sentences", 1, count);
  builder.setOutput<Splitter>("split", 2, failEvery).directGrouping("sentences", "sentences");
  builder.setOutput<Sum>("sum", 3).fieldsGrouping("split", "words", {"word"}).tickEvery(std::chrono::seconds(3));
  return TopologySubmitter::submit(builder, flags);
}
