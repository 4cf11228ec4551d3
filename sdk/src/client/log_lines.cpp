#include "client/log_lines.h"

#include <algorithm>
#include <utility>

namespace millrace {
namespace {

/// From `[time] [unit-index] [level] ...`.
std::string_view unitOfLogLine(std::string_view line) {
  constexpr std::string_view kBetween = "] [";
  const std::size_t start = line.find(kBetween);
  if (!line.starts_with('[') || start == std::string_view::npos) return {};
  line.remove_prefix(start + kBetween.size());
  const std::size_t end = line.find(kBetween);
  return end == std::string_view::npos ? std::string_view() : line.substr(0, std::min(line.rfind('-', end), end));
}

}  // namespace

void LogLines::add(const pb::OutputEntry& entry) {
  const pb::OutputChunk& chunk = entry.chunk();
  const std::string_view text = chunk.text();
  auto& [line, unit] = unfinished_[{entry.attempt(), entry.worker(), chunk.is_stderr()}];
  unit = chunk.unit();
  const std::size_t whole = text.rfind('\n') + 1;
  if (whole > 0) {
    take_(chunk.is_stderr(), unit, line.append(text.substr(0, whole)));
    line.clear();
  }
  line.append(text.substr(whole));
}

void LogLines::finish() {
  for (const auto& [source, rest] : std::exchange(unfinished_, {})) {
    if (!rest.first.empty()) take_(std::get<bool>(source), rest.second, rest.first + '\n');
  }
}

LogLines::Take LogLines::byLine(std::string wanted, Take takeLine) {
  return [wanted = std::move(wanted), takeLine = std::move(takeLine)](bool isError, std::string_view unit,
                                                                      std::string_view lines) {
    while (!lines.empty()) {
      const std::string_view line = lines.substr(0, lines.find('\n'));
      lines.remove_prefix(line.size() + 1);
      const std::string_view from = unit.empty() ? unitOfLogLine(line) : unit;
      if (wanted.empty() || from == wanted) takeLine(isError, from, line);
    }
  };
}

}  // namespace millrace
