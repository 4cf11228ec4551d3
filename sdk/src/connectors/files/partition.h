#pragma once

#include <millrace/tuple.h>

#include <string>
#include <vector>

namespace millrace {

/// Sets `directory` to `field=value/` for each of `fields`, escaped so that it is that many plain names, whatever the
/// tuple holds.
void namePartition(std::string& directory, const Tuple& tuple, const std::vector<std::size_t>& fields);

inline bool isPartitionName(std::string_view name) {
  return name.find('=') != std::string_view::npos && !name.starts_with('.');
}

}  // namespace millrace
