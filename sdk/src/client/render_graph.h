#pragma once

#include <string>

#include "topology/layout.h"

namespace millrace {

/// Such as `fields (word)`.
std::string describeGrouping(const Layout& layout, const pb::EdgePlan& edge);

/// The units with their streams, the edges and the guarantee. Options are left out, since they may hold passwords.
std::string graphAsText(const pb::Plan& plan);
/// For Graphviz.
std::string graphAsDot(const pb::Plan& plan);

}  // namespace millrace
