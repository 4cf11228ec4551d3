#include <millrace/topology_builder.h>

#include <boost/core/demangle.hpp>

#include "base/fail.h"

namespace millrace {

const UnitDefinition::Data& TopologyBuilder::unit(std::string_view name) const {
  for (const UnitDefinition& definition : units_) {
    if (definition.data().name == name) return definition.data();
  }
  fail("there is no unit '{}'", name);
}

std::string TopologyBuilder::nameOf(const std::type_info& unitClass) {
  std::string name;
  int nesting = 0;
  for (const char c : boost::core::demangle(unitClass.name())) {
    if (c == '<' || c == '(') {
      ++nesting;
    } else if (c == '>' || c == ')') {
      --nesting;
    } else if (nesting == 0 && c == ':') {
      name.clear();
    } else if (nesting == 0) {
      name += c;
    }
  }
  return name;
}

}  // namespace millrace
