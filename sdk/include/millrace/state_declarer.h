#pragma once

#include <millrace/keyed_state.h>

#include <string>
#include <utility>
#include <vector>

namespace millrace {

/// Collects the state of a unit, one line for each member.
class StateDeclarer {
 public:
  struct Keyed {
    std::string name;
    detail::KeyedTable* table;
  };

  /// Hands a keyed member to the engine.
  template <class T>
  void keyed(std::string name, KeyedValue<T>& state) {
    keyed_.push_back({std::move(name), &state.table_});
  }

  /// What a unit that does not override `declareState` says: it may have state that the engine cannot see.
  void leaveUndeclared() { declared_ = false; }

  bool isDeclared() const { return declared_; }
  const std::vector<Keyed>& keyedStates() const { return keyed_; }

 private:
  bool declared_ = true;
  std::vector<Keyed> keyed_;
};

}  // namespace millrace
