#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace millrace {

/// How a worker tells its slave, within its standard output, which unit prints what follows: a mark with the run's id,
/// which no task would print, and the unit's name up to a line feed.
class UnitMarks {
 public:
  explicit UnitMarks(const std::string& runId) : mark_('\x1e' + runId) {}

  /// `text`, behind a mark if the unit is another than before.
  std::string mark(const std::string& unit, std::string_view text);

  /// Takes the marks out again, and calls `take(unit, text)`. What may be the start of a mark waits for more, unless
  /// `bytes` is empty, which is the end.
  void read(std::string_view bytes, const std::function<void(std::string_view, std::string_view)>& take);

 private:
  const std::string mark_;
  std::string unit_;
  std::string held_;
};

}  // namespace millrace
