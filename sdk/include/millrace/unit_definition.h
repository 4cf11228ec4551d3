#pragma once

#include <millrace/config.h>
#include <millrace/event_time.h>
#include <millrace/fields_declarer.h>
#include <millrace/grouping.h>
#include <millrace/unit.h>

#include <chrono>
#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

namespace millrace {

/// One unit of a topology being built. Its methods chain. Each grouping subscribes it to a stream of another unit.
class UnitDefinition {
 public:
  struct Subscription {
    std::string unit;
    std::string stream;
    Grouping grouping;
    std::vector<std::string> keys{};
    std::function<std::unique_ptr<CustomGrouping>()> makeCustom{};
  };
  struct Data {
    std::string name;
    const std::type_info* unitClass = nullptr;
    bool isInput = false;
    int tasks = 1;
    std::function<std::unique_ptr<IUnit>()> make;
    Config config;
    std::vector<Subscription> subscriptions;
    std::optional<std::chrono::nanoseconds> tickPeriod;
    bool chained = true;
    bool crashTestAllowed = false;
    std::string slaveLabel;
    std::optional<EventTime> eventTime;
    bool isWithoutEventTime = false;
    /// It has as many tasks as the unit that it reads, whatever `tasks` says.
    bool followsSource = false;
    /// See `TopologyBuilder::joinTable`.
    bool readsTable = false;
  };

  explicit UnitDefinition(Data data) : data_(std::move(data)) {}

  /// Tuples with equal `keys` reach the same task. With no keys, those that the stream declares are used.
  UnitDefinition& fieldsGrouping(std::string_view unit, std::string_view stream, std::vector<std::string> keys) {
    return subscribe(unit, stream, Grouping::Fields, std::move(keys));
  }
  UnitDefinition& fieldsGrouping(std::string_view unit, std::vector<std::string> keys = {}) {
    return fieldsGrouping(unit, kDefaultStream, std::move(keys));
  }
  /// Each key is shared by two tasks, whichever has had less; so a hot key is split, and a later unit merges the parts.
  UnitDefinition& partialKeyGrouping(std::string_view unit, std::string_view stream, std::vector<std::string> keys) {
    return subscribe(unit, stream, Grouping::PartialKey, std::move(keys));
  }
  UnitDefinition& partialKeyGrouping(std::string_view unit, std::vector<std::string> keys = {}) {
    return partialKeyGrouping(unit, kDefaultStream, std::move(keys));
  }
  /// The tasks take turns, and one that has kept a sender waiting is passed over while it is behind.
  UnitDefinition& shuffleGrouping(std::string_view unit, std::string_view stream = kDefaultStream) {
    return subscribe(unit, stream, Grouping::Shuffle);
  }
  /// The same among the tasks in the sender's worker, or among all if it has none. Between units with as many tasks
  /// this is the fastest edge: the two are chained on one thread, and `emit` calls `execute`.
  UnitDefinition& localOrShuffleGrouping(std::string_view unit, std::string_view stream = kDefaultStream) {
    return subscribe(unit, stream, Grouping::LocalOrShuffle);
  }
  /// Says that it does not matter which task gets a tuple. It is a shuffle.
  UnitDefinition& noneGrouping(std::string_view unit, std::string_view stream = kDefaultStream) {
    return subscribe(unit, stream, Grouping::None);
  }
  /// Every task gets every tuple.
  UnitDefinition& allGrouping(std::string_view unit, std::string_view stream = kDefaultStream) {
    return subscribe(unit, stream, Grouping::All);
  }
  /// The first task gets every tuple.
  UnitDefinition& globalGrouping(std::string_view unit, std::string_view stream = kDefaultStream) {
    return subscribe(unit, stream, Grouping::Global);
  }
  /// The sender names the task, with `emitDirect`. The stream must be declared direct.
  UnitDefinition& directGrouping(std::string_view unit, std::string_view stream = kDefaultStream) {
    return subscribe(unit, stream, Grouping::Direct);
  }
  /// Each sending task chooses with its own copy of `grouping`.
  template <std::derived_from<CustomGrouping> Custom>
  UnitDefinition& customGrouping(std::string_view unit, std::string_view stream, Custom grouping) {
    subscribe(unit, stream, Grouping::Custom);
    data_.subscriptions.back().makeCustom = [grouping = std::move(grouping)] {
      return std::unique_ptr<CustomGrouping>(new Custom(grouping));
    };
    return *this;
  }
  template <std::derived_from<CustomGrouping> Custom>
  UnitDefinition& customGrouping(std::string_view unit, Custom grouping) {
    return customGrouping(unit, kDefaultStream, std::move(grouping));
  }

  /// Reads the tuples that `unit` keeps failing on: see `kDeadLetters`. It needs the exactly-once guarantee.
  UnitDefinition& deadLettersOf(std::string_view unit) { return shuffleGrouping(unit, kDeadLetters); }

  /// Calls each task's `tick` at this period.
  UnitDefinition& tickEvery(std::chrono::nanoseconds period) {
    data_.tickPeriod = period;
    return *this;
  }

  /// Lets `--crash-test` run this unit, and so repeat its side effects many times.
  UnitDefinition& allowCrashTest() {
    data_.crashTestAllowed = true;
    return *this;
  }

  /// For an input: gives it a watermark. One that ends by itself needs none: its windows then close at its end, and
  /// are exact whatever the order of its tuples.
  UnitDefinition& eventTime(EventTime time) {
    data_.eventTime = std::move(time);
    return *this;
  }
  /// For an input that never ends, and whose tuples have no event time: it holds no window back.
  UnitDefinition& withoutEventTime() {
    data_.isWithoutEventTime = true;
    return *this;
  }

  /// Runs this unit's tasks, and those chained to them, only on slaves that were started with `--label LABEL`.
  UnitDefinition& onSlaves(std::string label) {
    data_.slaveLabel = std::move(label);
    return *this;
  }

  /// Gives this unit's tasks threads of their own.
  UnitDefinition& noChain() {
    data_.chained = false;
    return *this;
  }

  /// A setting for this unit alone, or one of its options.
  template <class T>
  UnitDefinition& put(std::string key, T value) {
    data_.config.put(std::move(key), std::move(value));
    return *this;
  }

  const Data& data() const { return data_; }

 private:
  UnitDefinition& subscribe(std::string_view unit, std::string_view stream, Grouping grouping,
                            std::vector<std::string> keys = {}) {
    data_.subscriptions.push_back({std::string(unit), std::string(stream), grouping, std::move(keys)});
    return *this;
  }

  Data data_;
};

}  // namespace millrace
