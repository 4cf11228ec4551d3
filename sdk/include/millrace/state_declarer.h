#pragma once

#include <millrace/detail/state_codec.h>
#include <millrace/expiring_state.h>
#include <millrace/keyed_state.h>
#include <millrace/timers.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace millrace {

/// How far an input has read each of its splits, by a name that does not depend on the number of tasks.
using SplitPositions = std::map<std::string, std::int64_t, std::less<>>;

/// One of the tasks that a unit had before its number changed, as a new task sees it.
struct FormerTask {
  int index;
  int count;
  /// True for exactly one of the new tasks: for that with the same index, if there is one.
  bool isInherited;
};

/// Collects the state of a unit, one line for each member. Checkpoints save what is declared, and a restart puts it
/// back before `start`. A unit with no state overrides `declareState` and declares nothing.
///
/// State may hold numbers, enums, strings, durations, system-clock times, `Value`, `OwnedTuple`, protobuf messages,
/// plain structs of up to 16 fields, and standard containers, pairs, tuples, optionals and variants of
/// those. Any other class names its fields: `auto stateFields() { return std::tie(sum_, count_); }`.
class StateDeclarer {
 public:
  enum class Kind { Member, Keyed, Splits };

  struct Entry {
    std::string name;
    Kind kind;
    std::string form;
    /// The member, or the table of keyed state.
    void* target;
    /// For one value.
    detail::ValueCodec codec;
    /// Reads a former task's value into a member. Null if it cannot be rescaled.
    std::function<void(detail::ByteReader&, const FormerTask&)> handOver{};
  };

  /// A member that is written whole at each checkpoint. Large state belongs in `keyed`.
  template <class T>
  void member(std::string name, T& value) {
    add<T>(std::move(name), Kind::Member, &value);
  }

  /// The same for one that can be rescaled. Each new task starts with its member as constructed, and gets
  /// `handOver(member, value, formerTask)` for the value of every former task.
  template <class T, class HandOver>
  void member(std::string name, T& value, HandOver handOver) {
    member(std::move(name), value);
    allowHandOver(value, std::move(handOver));
  }

  /// Hands a keyed member to the engine. A checkpoint writes the keys that have changed.
  template <class T>
  void keyed(std::string name, KeyedValue<T>& state) {
    add<T>(std::move(name), Kind::Keyed, &state.table_);
  }

  template <class T>
  void keyed(std::string name, ExpiringValue<T>& state) {
    keyed(std::move(name), state.entries_);
    schedule(state.expiry_);
  }

  void timers(std::string name, Timers& state) {
    const detail::ValueCodec nothing{[](detail::ByteWriter&, void*) {}, [](detail::ByteReader&, void*) {}};
    table(std::move(name), state.timers_.table,
          state.domain() == TimeDomain::Event ? "event timers" : "processing timers", nothing);
    schedule(state);
  }

  /// For an output that has no timers or expiry in event time, but wants `onWatermark`.
  void usesEventTime() { usesEventTime_ = true; }

  /// For an output that finishes tuples after `execute` has returned. It gets a thread of its own, may call `idleFor`,
  /// and gets `onWatermark` before a watermark passes it, so that it can emit what is due first.
  void worksInBackground() { worksInBackground_ = true; }

  /// For an input: a member that says where it is in its data. Declaring one promises that the input can replay: with
  /// its state restored, it emits again what followed.
  template <class T>
  void position(std::string name, T& value) {
    member(std::move(name), value);
    canReplay_ = true;
  }

  /// The same for an input whose data comes in splits, such as files or partitions. After a rescale every task gets the
  /// furthest position of every split, and goes on with those that are now its own.
  void positions(std::string name, SplitPositions& splits) {
    add<SplitPositions>(std::move(name), Kind::Splits, &splits);
    allowHandOver(splits, [](SplitPositions& all, const SplitPositions& former, const FormerTask& /*task*/) {
      for (const auto& [split, position] : former) {
        std::int64_t& furthest = all.try_emplace(split, position).first->second;
        furthest = std::max(furthest, position);
      }
    });
    canReplay_ = true;
  }

  /// For an input: it emits with message ids, and whatever it has not got `ack` for it emits again, after `fail` or
  /// after a restart. Its messages that a checkpoint found unanswered get `fail` after a restart, if it declares any
  /// member.
  void reliable() { reliable_ = true; }

  /// For an input whose senders learn by themselves what was lost, such as by a time-out: a restart may go on without
  /// it replaying anything. Say what that means with `caveat`.
  void needsNoReplay() { canReplay_ = true; }

  /// Says where the unit falls short of exactly-once, completing "unit 'name' ...". Submit and the status show it.
  void caveat(std::string text) { caveat_ = std::move(text); }

  /// For an input: it will call `emitEnd` by itself.
  void bounded() { bounded_ = true; }

  /// What a unit that does not override `declareState` says: it may have state that the engine cannot see.
  void leaveUndeclared() { declared_ = false; }

  /// For the engine's own units.
  void table(std::string name, detail::KeyedTable& state, std::string form, detail::ValueCodec codec) {
    entries_.push_back({std::move(name), Kind::Keyed, std::move(form), &state, std::move(codec)});
  }
  void schedule(detail::Scheduled& scheduled) {
    scheduled_.push_back(&scheduled);
    usesEventTime_ |= scheduled.domain() == TimeDomain::Event;
  }
  template <class T>
  static detail::ValueCodec codecOf() {
    return {[](detail::ByteWriter& out, void* value) { detail::Codec<T>::write(out, *static_cast<T*>(value)); },
            [](detail::ByteReader& in, void* value) { detail::Codec<T>::read(in, *static_cast<T*>(value)); }};
  }

  bool isDeclared() const { return declared_; }
  bool canReplay() const { return canReplay_; }
  bool isReliable() const { return reliable_; }
  bool isInBackground() const { return worksInBackground_; }
  bool isBounded() const { return bounded_; }
  const std::string& caveat() const { return caveat_; }
  const std::vector<Entry>& entries() const { return entries_; }
  bool isInEventTime() const { return usesEventTime_; }
  const std::vector<detail::Scheduled*>& scheduled() const { return scheduled_; }

 private:
  template <class T>
  void add(std::string name, Kind kind, void* target) {
    entries_.push_back({std::move(name), kind, detail::stateForm<T>(), target, codecOf<T>()});
  }

  template <class T, class HandOver>
  void allowHandOver(T& value, HandOver handOver) {
    entries_.back().handOver = [&value, handOver](detail::ByteReader& in, const FormerTask& task) {
      T former{};
      detail::Codec<T>::read(in, former);
      handOver(value, std::move(former), task);
    };
  }

  bool declared_ = true;
  bool canReplay_ = false;
  bool reliable_ = false;
  bool bounded_ = false;
  std::string caveat_;
  bool usesEventTime_ = false;
  bool worksInBackground_ = false;
  std::vector<Entry> entries_;
  std::vector<detail::Scheduled*> scheduled_;
};

}  // namespace millrace
