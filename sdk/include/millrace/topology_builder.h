#pragma once

#include <millrace/config.h>
#include <millrace/fields_declarer.h>
#include <millrace/unit.h>

#include <concepts>
#include <deque>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

namespace millrace {

/// Where a topology runs: in this process, or on a cluster. `--local` and `--remote` override it.
enum class Mode { Local, Remote };

/// What a topology does after a worker or slave is lost. Unless one is chosen, it gets the strongest that its units
/// allow.
enum class Guarantee {
  /// Restarts from the last checkpoint. Choosing it makes `submit` refuse a topology that cannot have it.
  ExactlyOnce = 1,
  /// Runs again from the start; transactional outputs commit only at the end.
  Rerun,
  /// Restarts and carries on, counting the gaps.
  AtMostOnce,
};

enum class Grouping { Fields, Shuffle, LocalOrShuffle };

/// One unit of a topology being built. Its methods chain.
class UnitDefinition {
 public:
  struct Subscription {
    std::string unit;
    std::string stream;
    Grouping grouping;
    std::vector<std::string> keys;
  };
  struct Data {
    std::string name;
    const std::type_info* unitClass = nullptr;
    bool isInput = false;
    int tasks = 1;
    std::function<std::unique_ptr<IUnit>()> make;
    Config config;
    std::vector<Subscription> subscriptions;
    bool chained = true;
    bool crashTestAllowed = false;
  };

  explicit UnitDefinition(Data data) : data_(std::move(data)) {}

  /// Tuples with equal `keys` reach the same task. With no keys, those that the stream declares are used.
  UnitDefinition& fieldsGrouping(std::string unit, std::string stream, std::vector<std::string> keys) {
    return subscribe({std::move(unit), std::move(stream), Grouping::Fields, std::move(keys)});
  }
  UnitDefinition& fieldsGrouping(std::string unit, std::vector<std::string> keys = {}) {
    return fieldsGrouping(std::move(unit), std::string(kDefaultStream), std::move(keys));
  }
  /// Tuples are spread over all tasks.
  UnitDefinition& shuffleGrouping(std::string unit, std::string stream = std::string(kDefaultStream)) {
    return subscribe({std::move(unit), std::move(stream), Grouping::Shuffle, {}});
  }
  /// Tuples are spread over the tasks in the sender's worker, or over all if it has none. Between units with as many
  /// tasks this is the fastest edge: the two are chained on one thread, and `emit` calls `execute`.
  UnitDefinition& localOrShuffleGrouping(std::string unit, std::string stream = std::string(kDefaultStream)) {
    return subscribe({std::move(unit), std::move(stream), Grouping::LocalOrShuffle, {}});
  }

  /// Reads the tuples that `unit` keeps failing on: see `kDeadLetters`. It needs the exactly-once guarantee.
  UnitDefinition& deadLettersOf(std::string unit) {
    return shuffleGrouping(std::move(unit), std::string(kDeadLetters));
  }

  /// Lets `--crash-test` run this unit, and so repeat its side effects many times.
  UnitDefinition& allowCrashTest() {
    data_.crashTestAllowed = true;
    return *this;
  }

  /// Gives this unit's tasks threads of their own.
  UnitDefinition& noChain() {
    data_.chained = false;
    return *this;
  }

  /// A setting for this unit alone.
  template <class T>
  UnitDefinition& put(std::string key, T value) {
    data_.config.put(std::move(key), std::move(value));
    return *this;
  }

  const Data& data() const { return data_; }

 private:
  UnitDefinition& subscribe(Subscription subscription) {
    data_.subscriptions.push_back(std::move(subscription));
    return *this;
  }

  Data data_;
};

/// Describes a topology. Nothing is checked or started until `TopologySubmitter::submit`.
class TopologyBuilder {
 public:
  struct Resource {
    std::string path;
    std::string name;
  };

  TopologyBuilder(Mode mode, std::string name) : mode_(mode), name_(std::move(name)) {}

  /// Adds a unit with `tasks` tasks, each constructed from copies of `arguments`.
  template <std::derived_from<IInput> Input, class... Arguments>
  UnitDefinition& setInput(std::string name, int tasks = 1, Arguments... arguments) {
    return add<Input>(std::move(name), tasks, std::move(arguments)...);
  }
  template <std::derived_from<IOutput> Output, class... Arguments>
  UnitDefinition& setOutput(std::string name, int tasks = 1, Arguments... arguments) {
    return add<Output>(std::move(name), tasks, std::move(arguments)...);
  }

  /// The same, named after the class.
  template <std::derived_from<IInput> Input, std::integral Count = int, class... Arguments>
  UnitDefinition& setInput(Count tasks = 1, Arguments... arguments) {
    return add<Input>(nameOf(typeid(Input)), static_cast<int>(tasks), std::move(arguments)...);
  }
  template <std::derived_from<IOutput> Output, std::integral Count = int, class... Arguments>
  UnitDefinition& setOutput(Count tasks = 1, Arguments... arguments) {
    return add<Output>(nameOf(typeid(Output)), static_cast<int>(tasks), std::move(arguments)...);
  }

  /// The number of slaves to spread over. By default, as many as the widest unit has tasks.
  void setSlave(int slaves) { slaves_ = slaves; }

  /// `--guarantee` overrides it.
  void setGuarantee(Guarantee guarantee) { guarantee_ = guarantee; }

  /// A setting for every unit.
  template <class T>
  void put(std::string key, T value) {
    config_.put(std::move(key), std::move(value));
  }

  /// Sends a file along with the topology. Tasks find it with `context().resourcePath(name)`; `name` is the file's own
  /// name unless given.
  void addResource(std::string path, std::string name = {}) {
    resources_.push_back({std::move(path), std::move(name)});
  }

  Mode mode() const { return mode_; }
  const std::string& name() const { return name_; }
  int slaves() const { return slaves_; }
  std::optional<Guarantee> guarantee() const { return guarantee_; }
  const Config& config() const { return config_; }
  const std::deque<UnitDefinition>& units() const { return units_; }
  const std::vector<Resource>& resources() const { return resources_; }

  /// A class's name without its namespaces and template arguments.
  static std::string nameOf(const std::type_info& unitClass);

 private:
  template <class Unit, class... Arguments>
  UnitDefinition& add(std::string name, int tasks, Arguments... arguments) {
    UnitDefinition::Data data;
    data.name = std::move(name);
    data.unitClass = &typeid(Unit);
    data.isInput = std::derived_from<Unit, IInput>;
    data.tasks = tasks;
    data.make = [... arguments = std::move(arguments)] { return std::unique_ptr<IUnit>(new Unit(arguments...)); };
    return units_.emplace_back(std::move(data));
  }

  Mode mode_;
  std::string name_;
  int slaves_ = 0;
  std::optional<Guarantee> guarantee_;
  Config config_;
  std::deque<UnitDefinition> units_;
  std::vector<Resource> resources_;
};

}  // namespace millrace
