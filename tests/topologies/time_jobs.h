#pragma once

#include <millrace/millrace.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

// Every kind of window and join over seeded events, each with the SQL that gives the same rows.
namespace millrace::scenarios {

struct Event {
  std::int64_t id;
  /// Null, an integer, or a short or a long string.
  Value key;
  std::int64_t value;
  std::int64_t millis;
};

enum class Order {
  /// Up to a bound that the input declares.
  Jittered,
  /// Any, and the input declares nothing.
  Shuffled,
  /// From one task.
  Sorted,
};

struct TimeJob {
  /// Adds a unit `result` that reads the inputs `a`, and perhaps `b`, with the fields id, k, v and t.
  std::function<void(TopologyBuilder&, int tasks)> add;
  /// Over tables like the inputs, with `t` in milliseconds and `n` counting rows from 0.
  std::string sql;
  bool readsBoth = false;
  bool needsOrder = false;
};

const std::map<std::string, TimeJob>& timeJobs();

struct TimeTrial {
  std::string job;
  unsigned seed;
  int events;
  /// Of each input task.
  std::chrono::microseconds pause{0};

  Order order() const;
  std::vector<Event> eventsOf(const std::string& input) const;
  /// The seed chooses the numbers of tasks. Results go to `directory` as lines.
  void build(TopologyBuilder& builder, const std::string& directory) const;
};

}  // namespace millrace::scenarios
