#pragma once

#include <functional>
#include <map>
#include <string>
#include <tuple>

#include "proto/master.pb.h"

namespace millrace {

/// Puts what workers printed together into whole lines.
class LogLines {
 public:
  /// Takes one or more whole lines. `unit` is known only for standard output.
  using Take = std::function<void(bool isError, std::string_view unit, std::string_view lines)>;

  explicit LogLines(Take take) : take_(std::move(take)) {}

  void add(const pb::OutputEntry& entry);
  /// Gives out the lines that never got their line feed.
  void finish();

  /// Makes a `Take` of a function for single lines without their ends, which tells a task's log lines by their prefix.
  /// With `wanted`, it passes over those of other units.
  static Take byLine(std::string wanted, Take takeLine);

 private:
  Take take_;
  /// With its unit, by attempt, worker and whether it is standard error.
  std::map<std::tuple<std::uint32_t, std::uint32_t, bool>, std::pair<std::string, std::string>> unfinished_;
};

}  // namespace millrace
