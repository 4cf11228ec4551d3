#pragma once

#include <millrace/millrace.h>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Runs units on the real engine, but on the calling thread and by a manual clock: each call returns when all that it
// caused has happened. A unit's exception comes out of the call as an `Error`. One test may run at a time.
namespace millrace {

/// The values of tuples, in a form to compare: `EXPECT_EQ(test.emitted(), (TupleRows{{"one", 2}}))`.
using TupleRows = std::vector<List>;

/// A whole topology under test.
class TestRun {
 public:
  /// Starts every task. The inputs named in `replaced` are not run: `feed` emits in their place.
  explicit TestRun(const TopologyBuilder& builder, const std::vector<std::string>& replaced = {});
  TestRun(const TestRun&) = delete;
  TestRun& operator=(const TestRun&) = delete;
  ~TestRun();

  /// Emits a tuple from the first task of an input, or from that with `index`.
  void feed(std::string_view input, const List& values, std::string_view stream = kDefaultStream);
  void feedTask(std::string_view input, int index, const List& values, std::string_view stream = kDefaultStream);
  void feedWithId(std::string_view input, const MessageId& id, const List& values,
                  std::string_view stream = kDefaultStream);

  /// For an input that was given `eventTime`.
  void feedWatermark(std::string_view input, Timestamp watermark);

  /// Calls `nextTuple` of each input task that is ready for it, so many times.
  void step(int calls = 1);
  /// Calls `nextTuple` until no input emits any more, moving the clock past each `idleFor`. Throws if one never runs
  /// dry.
  void run();
  /// Moves the clock, which starts at 1970, with every tick, time-out and checkpoint on the way.
  void advance(std::chrono::nanoseconds duration);

  void pause();
  void resume();
  /// Destroys every unit, and restores new ones from the last checkpoint.
  void crash();
  /// Takes a checkpoint first.
  void restart();
  /// Ends the inputs that have not ended, and runs the topology to its end.
  void finish();

  /// What all tasks of a unit have emitted to a stream, in order.
  TupleRows emitted(std::string_view unit, std::string_view stream = kDefaultStream) const;
  /// What `millrace late` would print, as of the last checkpoint.
  std::string keptLate() const;
  /// What all tasks have printed to `std::cout`.
  const std::string& printed() const;
  /// The ids for which a replaced input got `ack` or `fail`. Where an output has declared state, `ack` waits for a
  /// checkpoint, and so for `advance`.
  const List& acked(std::string_view input) const;
  const List& failed(std::string_view input) const;
  /// A counter's value, a gauge's, or the number of a histogram's values, added up over the unit's tasks. Unless the
  /// unit has its own of that name, `emitted`, `executed`, `acked`, `failed`, `timed_out` and `late` are the engine's.
  double metric(std::string_view unit, std::string_view name) const;

  std::optional<std::string> getPublicCache(std::string_view key);
  void setPublicCache(std::string_view key, std::string_view value);

  /// One task's object, until it has ended.
  template <std::derived_from<IUnit> Unit>
  Unit& unit(std::string_view name, int index = 0) {
    return dynamic_cast<Unit&>(findUnit(name, index));
  }

 protected:
  /// For `UnitTest`: `definition` between a replaced input with `fields` and a unit that reads all its streams.
  TestRun(const UnitDefinition::Data& definition, const std::vector<std::string>& fields, const std::vector<int>& keys);
  /// Acks or fails the tuple that the input under test emitted as number `index`.
  void answer(std::size_t index, bool isAck);

 private:
  class Driver;
  IUnit& findUnit(std::string_view name, int index);

  std::unique_ptr<Driver> driver_;
};

/// What a unit under test is given.
struct UnitSetup {
  /// For an output: the fields of the tuples that it gets, and the indexes of their keys.
  std::vector<std::string> fields{};
  std::vector<int> keys{};
  Config config{};
  std::optional<std::chrono::nanoseconds> tickPeriod{};
};

/// One task of one unit under test. Its `toOutput` is ignored, and its streams are read by a unit named `sink`.
template <std::derived_from<IUnit> Unit>
class UnitTest : public TestRun {
 public:
  template <class... Arguments>
  explicit UnitTest(const UnitSetup& setup = {}, Arguments... arguments)
      : TestRun(define(setup, std::move(arguments)...), setup.fields, setup.keys) {}

  /// For an output. With an id, `acked` and `failed` tell what became of the tuple.
  void execute(const List& values) { feed("source", values); }
  void executeWithId(const MessageId& id, const List& values) { feedWithId("source", id, values); }
  void advanceWatermark(Timestamp watermark) { feedWatermark("source", watermark); }
  const List& acked() const { return TestRun::acked("source"); }
  const List& failed() const { return TestRun::failed("source"); }

  /// For an input: answers the tuple that it emitted as number `index`, counting from 0 over all streams.
  void ack(std::size_t index) { answer(index, true); }
  void fail(std::size_t index) { answer(index, false); }

  TupleRows emitted(std::string_view stream = kDefaultStream) const { return TestRun::emitted("unit", stream); }
  double metric(std::string_view name) const { return TestRun::metric("unit", name); }
  Unit& unit() { return TestRun::unit<Unit>("unit"); }

 private:
  template <class... Arguments>
  static UnitDefinition::Data define(const UnitSetup& setup, Arguments... arguments) {
    UnitDefinition::Data data = TopologyBuilder::define<Unit>("unit", 1, std::move(arguments)...);
    data.config = setup.config;
    data.tickPeriod = setup.tickPeriod;
    return data;
  }
};

}  // namespace millrace
