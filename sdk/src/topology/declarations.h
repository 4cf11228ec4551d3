#pragma once

#include <millrace/unit.h>

#include <string>
#include <typeinfo>
#include <vector>

namespace millrace {

/// What a unit says about itself.
struct Declarations {
  /// One `addOutputTo`, by class or else by name.
  struct Wire {
    const std::type_info* unitClass;
    std::string unit;
    std::string stream;
  };

  /// Calls `declareOutputFields`, `declareState` and `toOutput`.
  explicit Declarations(IUnit& unit);

  FieldsDeclarer fields;
  StateDeclarer state;
  std::vector<Wire> wires;
};

/// Sets the unit's options from `config`.
OptionDeclarer loadOptions(IUnit& unit, const Config& config);
/// The same in the submitter: resolves them too, and returns `config` with the values of all.
Config settleOptions(IUnit& unit, Config config);

class detail::UnitAccess {
 public:
  static void attach(IUnit& unit, TaskContext& context, StreamChannel& channel) {
    unit.context_ = &context;
    unit.channel_ = &channel;
  }
};

}  // namespace millrace
