#pragma once

#include <string>
#include <vector>

#include "proto/plan.pb.h"

namespace millrace {

/// The options of the built-in units that name their files.
namespace file_options {
inline constexpr const char* kInputPath = "line-input.path";
inline constexpr const char* kInputBase = "line-input.base";
inline constexpr const char* kOutputDirectory = "file-output.directory";
inline constexpr const char* kOverwrite = "file-output.overwrite";
}  // namespace file_options

/// A problem for each output that would replace a file which an input reads, as far as this host can see the files.
std::vector<std::string> findOverlaps(const pb::Plan& plan);

}  // namespace millrace
