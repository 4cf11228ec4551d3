#include <rapidcheck.h>

#include <queue>
#include <random>
#include <set>
#include <unordered_map>

#include "proto/plan.pb.h"
#include "runtime/batch_reader.h"
#include "runtime/exchange.h"
#include "state/keyed_journal.h"
#include "tests/fuzz/targets.h"
#include "tests/unit/in_process.h"

namespace millrace::test {
namespace {

/// Runs a RapidCheck property with a fixed seed.
template <class Property>
void checkProperty(int cases, Property property) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = cases;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  if (result.template is<rc::detail::SuccessResult>()) return;
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  ADD_FAILURE() << message.str();
}

template <class T>
T roundTrip(const T& value, T target = {}) {
  detail::ByteWriter out;
  detail::writeState(out, value);
  detail::ByteReader in(out.bytes());
  detail::Codec<T>::read(in, target);
  EXPECT_EQ(in.remaining(), 0);
  return target;
}

TEST(StateCodec, ContainersOfAnyContentComeBack) {
  using Mixed =
      std::map<std::string, std::tuple<std::vector<std::int64_t>, std::set<std::uint64_t>, bool, std::deque<char>>>;
  checkProperty(100, [](const Mixed& value, const Mixed& before) { RC_ASSERT(roundTrip(value, before) == value); });
}

enum class Colour { Red = -1, Green };

struct Tree {
  std::string label;
  Colour colour = Colour::Green;
  std::array<float, 2> point{};
  std::optional<std::chrono::milliseconds> age;
  std::variant<std::monostate, Timestamp, std::string> note;
  std::unordered_map<int, Value> values;
  std::vector<bool> flags;
  std::vector<Tree> children;
  bool operator==(const Tree&) const = default;
};

class Mean {
 public:
  auto stateFields() { return std::tie(sum, counts, recent, message); }
  double sum = 0;
  int counts[2]{};
  std::priority_queue<int> recent;
  pb::Setting message;
  int scratch = 0;

 private:
  [[maybe_unused]] bool isNoAggregate_ = true;
};

TEST(StateCodec, StructsNeedNoCodeAndClassesNameTheirFields) {
  const Tree tree{"root", Colour::Red, {1.5F, -2}, 3ms, Timestamp(5s), {{1, List{"a"}}}, {true, false}, {Tree{"leaf"}}};
  EXPECT_TRUE(roundTrip(tree) == tree);
  Mean mean;
  mean.sum = 0.25;
  mean.counts[1] = mean.scratch = 4;
  for (const int number : {1, 9, 3}) mean.recent.push(number);
  mean.message.set_key("key");
  const Mean restored = roundTrip(mean);
  EXPECT_EQ(
      std::tuple(restored.sum, restored.counts[1], restored.recent.top(), restored.message.key(), restored.scratch),
      std::tuple(0.25, 4, 9, "key", 0));
  EXPECT_EQ(detail::stateForm<Mean>(), "(float64, int32 x 2, [int32], millrace.pb.Setting)");
}

/// One task's keyed state, and the series of pieces that its checkpoints have kept.
class Journaled {
 public:
  explicit Journaled(const std::deque<std::string>& restored = {}) : pieces(restored) {
    const auto stream = std::make_shared<StreamInfo>();
    stream->fields = {"key"};
    reader_.addEdge(stream, {0});
    declarer_.keyed("state", state);
    auto& table = *static_cast<detail::KeyedTable*>(declarer_.entries()[0].target);
    journal_.emplace(table, declarer_.entries()[0].codec, restored.size(), true);
    reader_.addTable(table);
    for (const std::string& piece : restored) journal_->readPiece(piece);
  }

  /// An empty value erases.
  void set(const std::string& key, const std::string& value) {
    std::string record(kBatchHeadroom + 6, '\0');
    record[kBatchHeadroom] = static_cast<char>(key.size() + 1);
    detail::store(&record[kBatchHeadroom + 2], detail::hashValue(detail::viewOf(key)));
    detail::appendPacked(record, detail::viewOf(key));
    reader_.read(std::string_view(record).substr(kBatchHeadroom), [&](const Tuple&, std::string_view) {
      value.empty() ? state.erase() : void(state.value() = value);
      return true;
    });
  }

  /// Returns the size of the piece.
  std::size_t checkpoint() {
    detail::ByteWriter piece;
    if (const std::optional<std::size_t> retired = journal_->writePiece(piece)) {
      pieces.erase(pieces.begin(), pieces.begin() + static_cast<std::ptrdiff_t>(*retired));
      pieces.emplace_back(piece.bytes());
    }
    return piece.bytes().size();
  }

  std::map<std::string, std::string> contents() const {
    std::map<std::string, std::string> all;
    state.forEach([&](const Tuple& key, const std::string& value) { all.emplace(key.getString(0), value); });
    return all;
  }

  KeyedValue<std::string> state;
  std::deque<std::string> pieces;

 private:
  BatchReader reader_;
  StateDeclarer declarer_;
  std::optional<KeyedJournal> journal_;
};

TEST(KeyedJournal, AnyHistoryRestoresToWhatItHeld) {
  checkProperty(40, [](const std::vector<std::uint32_t>& bursts) {
    std::map<std::string, std::string> model;
    auto task = std::make_unique<Journaled>();
    for (const std::uint32_t burst : bursts) {
      std::minstd_rand random(burst);
      const auto erasing = random() % 4;
      for (auto changes = random() % (random() % 4 == 0 ? 3000 : 30); changes > 0; --changes) {
        const auto number = random() % 2000;
        const std::string key = std::string(number % 25, 'k') + std::to_string(number);
        const std::string value(random() % 3 < erasing ? 0 : 1 + random() % 200, static_cast<char>(random()));
        task->set(key, value);
        model[key] = value;
        if (value.empty()) model.erase(key);
      }
      task->checkpoint();
      if (random() % 8 == 0) task = std::make_unique<Journaled>(task->pieces);
    }
    RC_ASSERT(Journaled(task->pieces).contents() == model);
  });
}

TEST(KeyedJournal, CostFollowsWhatChangedAndTheSeriesStaysBounded) {
  constexpr int kKeys = 50000;
  Journaled task;
  for (int key = 0; key < kKeys; ++key) task.set(std::to_string(key), "value");
  const std::size_t whole = task.checkpoint();
  EXPECT_EQ(task.checkpoint(), 0);
  std::minstd_rand random(1);
  for (int round = 0; round < 900; ++round) {
    const int changes = round < 200 ? kKeys / 100 : 1;
    for (int change = 0; change < changes; ++change) task.set(std::to_string(random() % kKeys), "other");
    ASSERT_LT(task.checkpoint(), whole / (changes > 1 ? 30 : 150));
    std::size_t stored = 0;
    for (const std::string& piece : task.pieces) stored += piece.size();
    ASSERT_LT(stored, 4 * whole);
    ASSERT_LE(task.pieces.size(), 520);
  }
  task.state.clear();
  task.checkpoint();
  task.set("last", "one");
  task.checkpoint();
  EXPECT_EQ(task.pieces.size(), 1);
}

TEST(Parsers, SurviveSeededDamage) {
  for (const auto& [name, target] : fuzz::targets()) {
    for (const std::string& seed : target.seeds()) {
      EXPECT_TRUE(target.parse(seed)) << name;
      std::minstd_rand random(1);
      int refused = 0;
      for (int round = 0; round < 2000; ++round) {
        std::string damaged = seed;
        for (auto edits = 1 + random() % 3; edits > 0; --edits)
          damaged[random() % damaged.size()] = static_cast<char>(random());
        if (random() % 4 == 0) damaged.resize(random() % damaged.size());
        refused += target.parse(damaged) ? 0 : 1;
      }
      EXPECT_GT(refused, 200) << name;
    }
  }
}

}  // namespace
}  // namespace millrace::test
