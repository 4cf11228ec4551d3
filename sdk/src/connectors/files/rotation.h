#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// The paths that `path` could be a rotated copy of, shortest first: `a.log` for `a.log.1`, `a.log-20240131`,
/// `a.log.2.gz`, `a.1.log` or `a-2024-01-31.log`.
std::vector<std::string> originalsOf(std::string_view path);

/// Whether the two are the same file's path, or that of its rotated copies.
bool areGenerations(std::string_view first, std::string_view second);

}  // namespace millrace
