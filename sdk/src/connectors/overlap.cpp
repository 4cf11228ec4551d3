#include "connectors/overlap.h"

#include "base/fail.h"
#include "connectors/file_listing.h"
#include "topology/planner.h"

namespace millrace {
namespace {

using namespace file_options;

std::vector<std::string> filesRead(const Config& input) {
  if (!input.has(kInputPath)) return {};
  try {
    return expandPath(input.getString(kInputBase), input.getString(kInputPath));
  } catch (const Error&) {
    // They may be on the slaves alone. If not, the input says so when it starts.
    return {};
  }
}

}  // namespace

std::vector<std::string> findOverlaps(const pb::Plan& plan) {
  std::vector<std::string> problems;
  for (const pb::UnitPlan& output : plan.units()) {
    const Config writing = configOf({}, output);
    if (!writing.getBool(kOverwrite, false)) continue;
    for (const pb::UnitPlan& input : plan.units()) {
      for (const fs::path file : filesRead(configOf({}, input))) {
        std::error_code missing;
        if (!file.filename().string().starts_with("part-") ||
            !fs::equivalent(file.parent_path(), writing.getString(kOutputDirectory), missing))
          continue;
        problems.push_back(
            fmt::format("unit '{}' reads '{}', which unit '{}' would overwrite; put the output outside the input",
                        input.name(), file.string(), output.name()));
        break;
      }
    }
  }
  return problems;
}

}  // namespace millrace
