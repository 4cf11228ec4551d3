#include "launch/overlap.h"

#include <algorithm>

#include "base/fail.h"
#include "base/paths.h"
#include "topology/planner.h"

namespace millrace {
namespace {

using namespace file_options;

bool isWithin(const fs::path& path, const fs::path& directory) {
  std::error_code missing;
  const fs::path relative =
      fs::relative(fs::weakly_canonical(path, missing), fs::weakly_canonical(directory, missing), missing);
  return !relative.empty() && *relative.begin() != "..";
}

/// Without the directories of its partition.
fs::path outputDirectoryOf(fs::path part) {
  do {
    part = part.parent_path();
  } while (part.filename().string().find('=') != std::string::npos);
  return part;
}

std::string findOverlap(const Config& reading, const Config& writing, const std::string& writer) {
  const fs::path directory = writing.getString(kDirectory);
  const fs::path followed = fs::path(reading.getString(kBase)) / reading.getString(kPath);
  if (reading.getBool(kFollow) && isWithin(directory, followed))
    return fmt::format("follows '{}', where unit '{}' writes", followed.string(), writer);
  if (writing.getString(kOverwrite) != "true") return {};
  for (const fs::path file : visibleFiles(reading.getString(kBase), reading.getString(kPath))) {
    std::error_code missing;
    if (file.filename().string().starts_with("part-") && (fs::equivalent(file.parent_path(), directory, missing) ||
                                                          fs::equivalent(outputDirectoryOf(file), directory, missing)))
      return fmt::format("reads '{}', which unit '{}' would overwrite", file.string(), writer);
  }
  return {};
}

}  // namespace

std::vector<std::string> findOverlaps(const pb::Plan& plan) {
  std::vector<std::string> problems;
  for (const pb::UnitPlan& output : plan.units()) {
    const Config writing = configOf({}, output);
    if (!output.is_transactional() || !writing.has(kDirectory) || !writing.has(kOverwrite)) continue;
    for (const pb::UnitPlan& input : plan.units()) {
      const Config reading = configOf({}, input);
      const std::string overlap = reading.has(kBase) ? findOverlap(reading, writing, output.name()) : "";
      if (overlap.empty()) continue;
      problems.push_back(fmt::format("unit '{}' {}; put the output outside the input", input.name(), overlap));
    }
  }
  return problems;
}

}  // namespace millrace
