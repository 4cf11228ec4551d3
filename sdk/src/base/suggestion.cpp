#include <fmt/core.h>
#include <millrace/limits.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "base/text.h"

namespace millrace {
namespace {

/// In letters added, removed, replaced or swapped, whatever their case.
std::size_t editDistance(std::string_view from, std::string_view to) {
  const auto isSame = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(from[i - 1])) == std::tolower(static_cast<unsigned char>(to[j - 1]));
  };
  std::vector costs(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  std::iota(costs[0].begin(), costs[0].end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    costs[i][0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      costs[i][j] = std::min({costs[i - 1][j] + 1, costs[i][j - 1] + 1, costs[i - 1][j - 1] + (isSame(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && isSame(i, j - 1) && isSame(i - 1, j))
        costs[i][j] = std::min(costs[i][j], costs[i - 2][j - 2] + 1);
    }
  }
  return costs.back().back();
}

}  // namespace

std::string suggestion(std::string_view given, const std::vector<std::string>& names) {
  given = given.substr(0, limits::kNameBytes);
  const std::string* nearest = nullptr;
  std::size_t least = SIZE_MAX;
  for (const std::string& name : names) {
    const std::size_t distance = editDistance(given, std::string_view(name).substr(0, limits::kNameBytes));
    const bool isPart = given.size() > 2 && name.find(given) != std::string::npos;
    if (distance >= least || (!isPart && 2 * distance > std::max(given.size(), name.size()))) continue;
    least = distance;
    nearest = &name;
  }
  return nearest != nullptr ? fmt::format("; did you mean '{}'?", *nearest) : "";
}

}  // namespace millrace
