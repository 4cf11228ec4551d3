#pragma once

#include <millrace/config.h>
#include <millrace/detail/lambda_unit.h>
#include <millrace/unit.h>
#include <millrace/unit_definition.h>
#include <millrace/window.h>

#include <chrono>
#include <concepts>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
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
  /// Restarts, and the reliable inputs replay what was not acked. Choosing it refuses a topology that can have less.
  AtLeastOnce,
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
  UnitDefinition& setInput(std::string_view name, int tasks = 1, Arguments... arguments) {
    return add(define<Input>(name, tasks, std::move(arguments)...));
  }
  template <std::derived_from<IOutput> Output, class... Arguments>
  UnitDefinition& setOutput(std::string_view name, int tasks = 1, Arguments... arguments) {
    return add(define<Output>(name, tasks, std::move(arguments)...));
  }

  /// The same, named after the class.
  template <std::derived_from<IInput> Input, std::integral Count = int, class... Arguments>
  UnitDefinition& setInput(Count tasks = 1, Arguments... arguments) {
    return add(define<Input>(nameOf(typeid(Input)), static_cast<int>(tasks), std::move(arguments)...));
  }
  template <std::derived_from<IOutput> Output, std::integral Count = int, class... Arguments>
  UnitDefinition& setOutput(Count tasks = 1, Arguments... arguments) {
    return add(define<Output>(nameOf(typeid(Output)), static_cast<int>(tasks), std::move(arguments)...));
  }

  // Small steps as lambdas. Each adds an ordinary output, to be wired with a grouping. It counts as having no state
  // unless the lambda is `mutable`.

  /// Emits `function(tuple)`: one value, or a `std::pair` or `std::tuple` of several.
  template <class Function>
  UnitDefinition& map(std::string_view name, int tasks, std::vector<std::string> fields, Function function) {
    return addStep<detail::Step::Map>(name, tasks, std::move(fields), std::move(function));
  }
  /// Passes on the tuples for which `function(tuple)` is true.
  template <class Function>
  UnitDefinition& filter(std::string_view name, int tasks, Function function) {
    return addStep<detail::Step::Filter>(name, tasks, {}, std::move(function));
  }
  /// Calls `function(tuple, channel)`, which emits any number of tuples.
  template <class Function>
  UnitDefinition& flatMap(std::string_view name, int tasks, std::vector<std::string> fields, Function function) {
    return addStep<detail::Step::FlatMap>(name, tasks, std::move(fields), std::move(function));
  }
  /// Calls `function(tuple)`.
  template <class Function>
  UnitDefinition& forEach(std::string_view name, int tasks, Function function) {
    return addStep<detail::Step::ForEach>(name, tasks, {}, std::move(function));
  }

  // Windows and joins. Each adds an output that is wired to its sources, keeps its state in checkpoints, and has the
  // stream `kLateTuples` where it works by event time.

  /// Emits `window_start`, `window_end`, the keys and the aggregates of each window that has tuples, once it is over;
  /// and unless it is by count `window_time`, the last time in it, for a further window to go by. Where it can, it adds
  /// a unit `NAME-combine` that aggregates before the keyed edge.
  UnitDefinition& window(std::string_view name, int tasks, const Source& source, const Window& window,
                         const std::vector<Aggregate>& aggregates);
  /// Calls `function` with the full contents of each window, and that emits tuples with `fields`.
  UnitDefinition& window(std::string_view name, int tasks, const Source& source, const Window& window,
                         std::vector<std::string> fields, WindowFunction function);

  // A join emits the left tuple's fields, and then the right one's other than its keys. Where a name is taken, it gets
  // its unit's name and `_` in front.

  /// Joins the tuples that are in the same window by time, between `window_start`, `window_end` and `window_time`.
  UnitDefinition& joinByWindow(std::string_view name, int tasks, const JoinSide& left, const JoinSide& right,
                               const Window& window);
  /// Joins each left tuple to the right ones from `earliest` to `latest` after it, both included and either negative
  /// for before it. It adds `join_time`, the later of the two times.
  UnitDefinition& joinByInterval(std::string_view name, int tasks, const JoinSide& left, const JoinSide& right,
                                 std::chrono::microseconds earliest, std::chrono::microseconds latest);
  /// Joins each tuple of `stream` to the newest row of `table` for its key. Every task has the whole table. One that
  /// ends by itself is read to its end first.
  UnitDefinition& joinTable(std::string_view name, int tasks, const JoinSide& stream, const JoinSide& table,
                            Unmatched unmatched = Unmatched::KeepWithNulls);

  /// Passes on only the first tuple of each key.
  UnitDefinition& deduplicate(std::string_view name, int tasks, const Source& source, const Deduplication& how);

  /// The number of slaves to spread over. By default, as many as the widest unit has tasks.
  void setSlave(int slaves) { slaves_ = slaves; }

  /// Storm's name for the same: a topology has one worker on each of its slaves.
  void setNumWorkers(int workers) { setSlave(workers); }

  /// 0 turns tracking off: each message id is acked at once. Any other number turns it on, as it is by default.
  void setNumAckers(int ackers) { put("millrace.ackers", ackers); }
  /// How long a message may go unanswered before it fails; 30 s by default. Time in which older messages of the same
  /// task are still being acked does not count, since this one may just be queued behind them.
  void setMessageTimeout(std::chrono::milliseconds timeout) { put("millrace.message-timeout-ms", timeout.count()); }
  /// `nextTuple` is not called while a task has this many messages without `ack` or `fail`. By default it may have
  /// 32,768 in flight, and 262,144 with those whose `ack` waits for a checkpoint.
  void setMaxPending(int messages) { put("millrace.max-pending", messages); }
  /// Logs every emit, ack and fail.
  void setDebug(bool debug) { put("millrace.debug", debug); }

  /// `--guarantee` overrides it.
  void setGuarantee(Guarantee guarantee) { guarantee_ = guarantee; }

  /// A setting for every unit.
  template <class T>
  void put(std::string key, T value) {
    config_.put(std::move(key), std::move(value));
  }

  /// Sends a file, or a directory with all its files, along with the topology. Tasks find a file with
  /// `context().resourcePath(name)`. `name` is the last part of `path` unless given; `.` names a directory's files by
  /// their paths within it.
  void addResource(std::string path, std::string name = {}) {
    resources_.push_back({std::move(path), std::move(name)});
  }

  Mode mode() const { return mode_; }
  const std::string& name() const { return name_; }
  int slaves() const { return slaves_; }
  std::optional<Guarantee> guarantee() const { return guarantee_; }
  const Config& config() const { return config_; }
  const std::deque<UnitDefinition>& units() const { return units_; }
  /// Throws if there is none of that name.
  const UnitDefinition::Data& unit(std::string_view name) const;
  const std::vector<Resource>& resources() const { return resources_; }

  /// A class's name without its namespaces and template arguments.
  static std::string nameOf(const std::type_info& unitClass);

  /// What `setInput` and `setOutput` are made of.
  template <class Unit, class... Arguments>
  static UnitDefinition::Data define(std::string_view name, int tasks, Arguments... arguments) {
    UnitDefinition::Data data;
    data.name = name;
    data.unitClass = &typeid(Unit);
    data.isInput = std::derived_from<Unit, IInput>;
    data.tasks = tasks;
    data.make = [... arguments = std::move(arguments)] { return std::unique_ptr<IUnit>(new Unit(arguments...)); };
    return data;
  }
  /// For a topology that was read from a file: rewrites each problem that `submit` finds, to say where it is.
  std::function<std::string(const std::string& problem)> locateProblem;
  UnitDefinition& add(UnitDefinition::Data data) { return units_.emplace_back(std::move(data)); }

 private:
  template <detail::Step Kind, class Function>
  UnitDefinition& addStep(std::string_view name, int tasks, std::vector<std::string> fields, Function function) {
    return setOutput<detail::LambdaUnit<Kind, Function>>(name, tasks, std::move(fields), std::move(function));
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
