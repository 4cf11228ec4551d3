#include "tests/topologies/time_jobs.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace millrace::scenarios {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kDisorderMillis = 60;

class Events : public IInput {
 public:
  Events(std::vector<Event> events, std::chrono::microseconds pause) : events_(std::move(events)), pause_(pause) {}
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"id", "k", "v", "t"}); }
  void declareState(StateDeclarer& state) override {
    state.position("taken", taken_);
    state.bounded();
  }
  void nextTuple() override {
    for (int count = 0; count < 10; ++count) {
      const auto next = static_cast<std::size_t>(taken_++) * context().taskCount() + context().taskIndex();
      if (next >= events_.size()) return channel().emitEnd();
      const Event& event = events_[next];
      channel().emit(event.id, event.key, event.value, Timestamp(event.millis * 1ms));
    }
    if (pause_ > 0us) context().idleFor(10 * pause_);
  }

 private:
  const std::vector<Event> events_;
  const std::chrono::microseconds pause_;
  int taken_ = 0;
};

/// As SQLite prints it, with times in milliseconds, and a list of tuples as their values of `v`.
std::string textOf(const Value& value) {
  if (value.type() == ValueType::Timestamp) return std::to_string(value.asTimestamp().time_since_epoch() / 1ms);
  if (value.type() == ValueType::Double) return std::to_string(std::llround(value.asDouble() * 1000));
  if (value.type() == ValueType::List) {
    std::string text;
    for (const Value& row : value.asList()) text.append(text.empty() ? "" : ",").append(textOf(row.asMap().at("v")));
    return text;
  }
  return value.type() == ValueType::String ? value.asString() : value.isNull() ? "" : value.toString();
}

struct SumOfSquares {
  void add(const Tuple& tuple) { sum += tuple.getInt("v") * tuple.getInt("v"); }
  void merge(const SumOfSquares& other) { sum += other.sum; }
  std::int64_t result() const { return sum; }

  std::int64_t sum = 0;
};

const std::vector<Aggregate>& plainAggregates() {
  static const std::vector all{Aggregate::count(), Aggregate::sum("v"), Aggregate::min("v"), Aggregate::max("t"),
                               Aggregate::mean("v")};
  return all;
}
constexpr const char* kPlainSql = "count(*), sum(v), min(v), max(t), CAST(round(avg(v) * 1000) AS INT)";

/// `NAME(s, e, ...)` has a row for each window that each row of `table` is in.
std::string windowsOf(const std::string& name, const std::string& table, int length, int slide, int offset = 0) {
  const auto text = [](int number) { return std::to_string(number); };
  const std::string last =
      "t - ((t - " + text(offset) + ") % " + text(slide) + " + " + text(slide) + ") % " + text(slide);
  return name + "(s, e, id, k, v, t) AS (SELECT " + last + ", " + last + " + " + text(length) + ", id, k, v, t FROM " +
         table + " WHERE " + last + " + " + text(length) + " > t UNION ALL SELECT s - " + text(slide) + ", e - " +
         text(slide) + ", id, k, v, t FROM " + name + " WHERE e - " + text(slide) + " > t) ";
}

constexpr const char* kSessions =
    "WITH gaps AS (SELECT *, coalesce(t - lag(t) OVER (PARTITION BY k ORDER BY t, id) > 12, 1) AS starts FROM a), "
    "w AS (SELECT *, sum(starts) OVER (PARTITION BY k ORDER BY t, id) AS session FROM gaps) ";

TimeJob aggregating(const Window& window, const std::vector<Aggregate>& aggregates, std::string sql,
                    bool needsOrder = false) {
  return {[=](TopologyBuilder& builder, int tasks) { builder.window("result", tasks, "a", window, aggregates); },
          std::move(sql), false, needsOrder};
}

TimeJob byTime(int length, int slide, int offset = 0) {
  return aggregating(
      Window::sliding(length * 1ms, slide * 1ms).shiftedBy(offset * 1ms).on("t").by({"k"}), plainAggregates(),
      "WITH " + windowsOf("w", "a", length, slide, offset) + "SELECT s, e, k, " + kPlainSql + " FROM w GROUP BY s, k");
}

TimeJob byCount(int length, int slide) {
  const std::string l = std::to_string(length);
  const std::string s = std::to_string(slide);
  return aggregating(Window::slidingCount(length, slide).by({"k"}), plainAggregates(),
                     "WITH r AS (SELECT *, row_number() OVER (PARTITION BY k ORDER BY n) - 1 AS i FROM a), "
                     "ends AS (SELECT k AS key, (i / " +
                         s + " + 1) * " + s + " AS e FROM r GROUP BY k, i / " + s +
                         ") "
                         "SELECT max(0, e - " +
                         l + "), max(i) + 1, k, " + kPlainSql +
                         " FROM ends JOIN r ON k IS key AND i < e AND i >= e - " + l + " GROUP BY k, e",
                     true);
}

void listTimes(const WindowContents& window, StreamChannel& out) {
  std::string times;
  for (const OwnedTuple& tuple : window.tuples)
    times.append(times.empty() ? "" : ",").append(textOf(tuple.getValue("t")));
  out.emit(window.start, window.key.getValue("k"), times);
}

std::map<std::string, TimeJob> makeJobs() {
  const JoinSide a{"a", {"k"}, "t"};
  const JoinSide b{"b", {"k"}, "t"};
  const std::string pairs = "a.id, a.k, a.v, a.t, b.id, b.v, b.t";
  std::map<std::string, TimeJob> jobs{{"tumbling", byTime(100, 100)},    {"shifted", byTime(70, 70, 13)},
                                      {"sliding", byTime(120, 10)},      {"sliding_unevenly", byTime(100, 30, 5)},
                                      {"hopping", byTime(20, 50)},       {"tumbling_count", byCount(7, 7)},
                                      {"sliding_count", byCount(20, 3)}, {"hopping_count", byCount(2, 5)}};
  jobs["unkeyed"] = aggregating(
      Window::sliding(60ms, 10ms).on("t"),
      {Aggregate::of<SumOfSquares>("squares"), Aggregate::approximateDistinct("k"), Aggregate::top(3, "v"),
       Aggregate::quantile(1, "v")},
      "WITH " + windowsOf("w", "a", 60, 10) +
          ", r AS (SELECT *, row_number() OVER (PARTITION BY s ORDER BY v DESC) AS rank FROM w ORDER BY s, rank) "
          "SELECT s, e, sum(v * v), count(DISTINCT k), group_concat(v) FILTER (WHERE rank <= 3), max(v) * 1000 FROM r "
          "GROUP BY s");
  jobs["two_keys"] = aggregating(
      Window::sliding(400ms, 50ms).on("t").by({"k", "v"}), {Aggregate::distinct("t")},
      "WITH " + windowsOf("w", "a", 400, 50) + "SELECT s, e, k, v, count(DISTINCT t) FROM w GROUP BY s, k, v");
  jobs["session"] = aggregating(
      Window::session(12ms).on("t").by({"k"}), plainAggregates(),
      std::string(kSessions) + "SELECT min(t), max(t) + 12, k, " + kPlainSql + " FROM w GROUP BY k, session");
  jobs["contents"] = {
      [](TopologyBuilder& builder, int tasks) {
        builder.window("result", tasks, "a", Window::session(12ms).on("t").by({"k"}), {"start", "k", "times"},
                       listTimes);
      },
      std::string(kSessions) +
          "SELECT min(t), k, group_concat(t) FROM (SELECT * FROM w ORDER BY k, session, t) GROUP BY k, session"};
  jobs["cascade"] = {
      [](TopologyBuilder& builder, int tasks) {
        builder.window("small", tasks, "a", Window::tumbling(20ms).on("t").by({"k"}), {Aggregate::count()});
        builder.window("result", 1, "small", Window::tumbling(100ms).on("window_time"), {Aggregate::max("count")});
      },
      "WITH " + windowsOf("w", "a", 20, 20) +
          ", c AS (SELECT s - (s % 100 + 100) % 100 AS big, count(*) AS c FROM w GROUP BY s, k) "
          "SELECT big, big + 100, max(c) FROM c GROUP BY big"};
  jobs["uneven_cascade"] = {
      [](TopologyBuilder& builder, int tasks) {
        builder.window("visits", tasks, "a", Window::session(12ms).on("t").by({"k"}), {Aggregate::count()});
        builder.window("result", 1, "visits", Window::sliding(6ms, 2ms).on("window_time"), {Aggregate::sum("count")});
      },
      std::string(kSessions) +
          ", c AS (SELECT 0 AS id, k, count(*) AS v, max(t) + 12 AS t FROM w GROUP BY k, session), " +
          windowsOf("x", "c", 6, 2) + "SELECT s, e, sum(v) FROM x GROUP BY s"};
  jobs["window_join"] = {[=](TopologyBuilder& builder, int tasks) {
                           builder.joinByWindow("result", tasks, a, b, Window::sliding(20ms, 10ms));
                         },
                         "WITH " + windowsOf("x", "a", 20, 10) + ", " + windowsOf("y", "b", 20, 10) +
                             "SELECT a.s, a.e, " + pairs + " FROM x a JOIN y b USING (k, s)",
                         true};
  jobs["interval_join"] = {
      [=](TopologyBuilder& builder, int tasks) { builder.joinByInterval("result", tasks, a, b, -5ms, 12ms); },
      "SELECT " + pairs + ", max(a.t, b.t) FROM a JOIN b USING (k) WHERE b.t BETWEEN a.t - 5 AND a.t + 12", true};
  jobs["interval_join_ahead"] = {
      [=](TopologyBuilder& builder, int tasks) { builder.joinByInterval("result", tasks, a, b, 90ms, 100ms); },
      "SELECT " + pairs + ", b.t FROM a JOIN b USING (k) WHERE b.t BETWEEN a.t + 90 AND a.t + 100", true};
  jobs["table_join"] = {
      [](TopologyBuilder& builder, int tasks) { builder.joinTable("result", tasks, {"a", {"v"}}, {"b", {"id"}}); },
      "SELECT a.id, a.k, a.v, a.t, b.k, b.v, b.t FROM a LEFT JOIN b ON a.v = b.id", true};
  jobs["deduplication"] = {
      [](TopologyBuilder& builder, int tasks) { builder.deduplicate("result", tasks, "a", {{"k", "v"}}); },
      "SELECT id, k, v, t FROM a WHERE n IN (SELECT min(n) FROM a GROUP BY k, v)", false, true};
  jobs["deduplication_within"] = {
      [](TopologyBuilder& builder, int tasks) {
        builder.deduplicate("unique", tasks, "a", {{"k"}, 25ms, "t"});
        builder
            .map("result", 1, {"k", "t"}, [](const Tuple& row) { return std::pair(row.getValue(1), row.getValue(3)); })
            .shuffleGrouping("unique");
      },
      "WITH p(k, t) AS (SELECT k, min(t) FROM a GROUP BY k UNION ALL SELECT k, (SELECT min(a.t) FROM a WHERE a.k IS "
      "p.k "
      "AND a.t >= p.t + 25) FROM p WHERE t NOTNULL) SELECT * FROM p WHERE t NOTNULL"};
  jobs["window_after_table_join"] = {[](TopologyBuilder& builder, int tasks) {
                                       builder.joinTable("joined", tasks, {"a", {"v"}}, {"b", {"id"}}, Unmatched::Drop);
                                       builder.window("result", tasks, "joined", Window::tumbling(20ms).on("t"),
                                                      {Aggregate::count()});
                                     },
                                     "WITH j AS (SELECT * FROM a WHERE v >= 0), " + windowsOf("w", "j", 20, 20) +
                                         "SELECT s, e, count(*) FROM w GROUP BY s",
                                     true};
  return jobs;
}

}  // namespace

const std::map<std::string, TimeJob>& timeJobs() {
  static const std::map<std::string, TimeJob> jobs = makeJobs();
  return jobs;
}

Order TimeTrial::order() const {
  return timeJobs().at(job).needsOrder ? Order::Sorted : seed % 3 == 2 ? Order::Shuffled : Order::Jittered;
}

std::vector<Event> TimeTrial::eventsOf(const std::string& input) const {
  std::mt19937 random(2 * seed + (input == "a" ? 0 : 1));
  const List keys{nullptr, 1, 2, -3, "one", "two", "a key that is too long to be inline"};
  std::vector<Event> made;
  // From before 1970, and with stretches of silence.
  for (std::int64_t id = 0, millis = -300; id < events; ++id) {
    millis += static_cast<std::int64_t>(random() % 200 == 0 ? 150 : random() % 3);
    const auto jitter = static_cast<std::int64_t>(order() == Order::Sorted ? 0 : random() % (kDisorderMillis + 1));
    made.push_back({id, keys[random() % keys.size()], static_cast<std::int64_t>(random() % 40) - 10, millis - jitter});
  }
  if (order() == Order::Shuffled) std::ranges::shuffle(made, random);
  return made;
}

void TimeTrial::build(TopologyBuilder& builder, const std::string& directory) const {
  std::mt19937 random(seed);
  const TimeJob& chosen = timeJobs().at(job);
  for (const std::string input : {"a", "b"}) {
    if (input == "b" && !chosen.readsBoth) continue;
    const int tasks = order() == Order::Sorted ? 1 : static_cast<int>(1 + random() % 3);
    UnitDefinition& unit = builder.setInput<Events>(input, tasks, eventsOf(input), pause);
    if (order() != Order::Shuffled) unit.eventTime({"t", kDisorderMillis * 1ms, 0ms});
  }
  chosen.add(builder, static_cast<int>(1 + random() % 4));
  const auto print = [](const Tuple& row) {
    std::string line;
    // The cascades check the last field of a window.
    for (std::size_t field = 0; field < row.size() - (row.fields().back() == "window_time" ? 1 : 0); ++field)
      line.append(field > 0 ? "|" : "").append(textOf(row.getValue(field)));
    return line;
  };
  builder.map("lines", 2, {"line"}, print).shuffleGrouping("result");
  builder.setOutput<FileOutput>("files", 2, directory).localOrShuffleGrouping("lines");
}

}  // namespace millrace::scenarios
