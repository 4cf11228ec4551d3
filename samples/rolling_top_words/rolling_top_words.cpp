// The most frequent words of the last few seconds. Ticks slide the counts, and two stages rank them.
#include <millrace/millrace.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <vector>

using namespace millrace;

class Words : public IInput {
 public:
  explicit Words(std::int64_t count) : count_(count) {}

  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"word"}); }
  void declareState(StateDeclarer& state) override { state.position("sent", sent_); }
  void nextTuple() override {
    static constexpr std::array kWords{"water", "wheel", "stone", "grain", "flour", "sluice", "weir", "hopper"};
    if (sent_ == count_) return channel().emitEnd();
    // A word follows from its number alone, so a replay gives the same words. Earlier ones are more frequent.
    std::minstd_rand random(static_cast<std::uint32_t>(++sent_) * 2654435761U);
    random.discard(2);
    const auto commonest = 1 + random() % kWords.size();
    channel().emit(kWords[random() % commonest]);
    if (count_ < 0) context().idleFor(std::chrono::milliseconds(1));
  }

 private:
  std::int64_t count_;
  std::int64_t sent_ = 0;
};

/// Emits each word's count over the last five ticks.
class RollingCount : public IOutput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"word", "count"}); }
  void declareState(StateDeclarer& state) override { state.keyed("slots", slots_); }
  void execute(const Tuple& /*tuple*/) override { ++slots_.value().front(); }
  void tick() override {
    slots_.updateEach([this](const Tuple& word, Slots& slots) {
      const std::int64_t count = std::accumulate(slots.begin(), slots.end(), std::int64_t{0});
      channel().emit(word.getString(0), count);
      std::shift_right(slots.begin(), slots.end(), 1);
      slots.front() = 0;
      return count > 0;
    });
  }
  void end() override { tick(); }

 private:
  using Slots = std::array<std::int64_t, 5>;
  KeyedValue<Slots> slots_;
};

using Ranking = std::vector<std::pair<std::string, std::int64_t>>;

Ranking topOf(Ranking counts, int top) {
  std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
  std::ranges::sort(counts, {}, [](const auto& entry) { return std::pair(-entry.second, entry.first); });
  counts.resize(std::min(counts.size(), static_cast<std::size_t>(std::max(top, 0))));
  return counts;
}

/// Emits the top of the words that reach this task, as a map from word to count.
class PartialRank : public IOutput {
 public:
  explicit PartialRank(int top) : top_(top) {}

  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"ranking"}); }
  void declareState(StateDeclarer& state) override { state.member("counts", counts_); }
  void execute(const Tuple& tuple) override { counts_[std::string(tuple.getString("word"))] = tuple.getInt("count"); }
  void tick() override {
    const Ranking ranking = topOf({counts_.begin(), counts_.end()}, top_);
    channel().emit(std::map(ranking.begin(), ranking.end()));
  }
  void end() override { tick(); }

 private:
  int top_;
  std::map<std::string, std::int64_t> counts_;
};

/// Merges the newest ranking of each task before it, and prints the top.
class TotalRank : public IOutput {
 public:
  explicit TotalRank(int top) : top_(top) {}

  void declareState(StateDeclarer& state) override { state.member("rankings", byTask_); }
  void execute(const Tuple& tuple) override { byTask_[tuple.sourceTask()] = tuple.getMap("ranking"); }
  void tick() override {
    Ranking all;
    for (const auto& [task, ranking] : byTask_) {
      for (const auto& [word, count] : ranking) all.emplace_back(word, count.asInt());
    }
    if (all.empty()) return;
    std::cout << "top:";
    for (const auto& [word, count] : topOf(all, top_)) std::cout << ' ' << word << '=' << count;
    std::cout << '\n';
  }
  void end() override { tick(); }

 private:
  int top_;
  std::map<int, Map> byTask_;
};

int main(int argc, char** argv) {
  std::int64_t count = -1;
  int top = 3;
  int tickMs = 1000;
  CommandLine flags("Prints the most frequent of random words, over a window of five ticks.");
  flags.add("count", count, "how many words each of the two input tasks emits; -1 for 1,000 a second, for ever")
      .add("top", top, "how many words to rank")
      .add("tick-ms", tickMs, "the time between ticks")
      .parse(argc, argv);

  const std::chrono::milliseconds period(tickMs);
  TopologyBuilder builder(Mode::Local, "rolling_top_words");
  builder.setInput<Words>("words", 2, count);
  builder.setOutput<RollingCount>("count", 3).fieldsGrouping("words").tickEvery(period);
  builder.setOutput<PartialRank>("rank", 2, top).fieldsGrouping("count", {"word"}).tickEvery(period);
  builder.setOutput<TotalRank>("total", 1, top).globalGrouping("rank").tickEvery(period);
  return TopologySubmitter::submit(builder, flags);
}
