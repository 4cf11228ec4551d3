#include "launch/unit_marks.h"

namespace millrace {

std::string UnitMarks::mark(const std::string& unit, std::string_view text) {
  if (unit == unit_) return std::string(text);
  unit_ = unit;
  return (mark_ + unit + '\n').append(text);
}

void UnitMarks::read(std::string_view bytes, const std::function<void(std::string_view, std::string_view)>& take) {
  std::string_view rest = held_.append(bytes);
  while (true) {
    std::size_t start = rest.find(mark_);
    if (const std::size_t last = rest.rfind(mark_.front()); start == std::string_view::npos)
      start =
          !bytes.empty() && last != std::string_view::npos && mark_.starts_with(rest.substr(last)) ? last : rest.size();
    if (start > 0) take(unit_, rest.substr(0, start));
    rest.remove_prefix(start);
    const std::size_t end = rest.find('\n');
    if (end == std::string_view::npos) break;
    unit_ = rest.substr(mark_.size(), end - mark_.size());
    rest.remove_prefix(end + 1);
  }
  held_.erase(0, held_.size() - rest.size());
}

}  // namespace millrace
