#pragma once

#include <string>
#include <vector>

#include "proto/plan.pb.h"

namespace millrace {

/// The options of the built-in units that name their files.
namespace file_options {
inline constexpr const char* kPath = "path";
inline constexpr const char* kBase = "base-of-path";
inline constexpr const char* kFollow = "follow";
inline constexpr const char* kDirectory = "directory";
inline constexpr const char* kOverwrite = "overwrite";
}  // namespace file_options

/// A problem for each output that would replace a file which an input reads, or feed one that follows it, as far as
/// this host can see the files.
std::vector<std::string> findOverlaps(const pb::Plan& plan);

}  // namespace millrace
