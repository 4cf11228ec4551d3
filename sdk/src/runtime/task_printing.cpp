#include "runtime/task_printing.h"

#include <iostream>

#include "runtime/activity.h"

namespace millrace {

TaskPrinting::TaskPrinting(Sink sink) : sink_(std::move(sink)), previous_(std::cout.flush().rdbuf(this)) {}

TaskPrinting::~TaskPrinting() { std::cout.rdbuf(previous_); }

std::streamsize TaskPrinting::xsputn(const char* data, std::streamsize size) {
  const std::string_view text(data, static_cast<std::size_t>(size));
  Activity* activity = currentActivity();
  if (activity == nullptr) return sink_(text) ? size : 0;
  const std::size_t whole = text.rfind('\n') + 1;
  std::string& line = activity->unfinishedLine;
  bool written = true;
  if (whole > 0) {
    written = sink_(line.append(text.substr(0, whole)));
    line.clear();
  }
  line.append(text.substr(whole));
  return written ? size : 0;
}

TaskPrinting::int_type TaskPrinting::overflow(int_type character) {
  if (character == traits_type::eof()) return 0;
  const char text = traits_type::to_char_type(character);
  return xsputn(&text, 1) == 1 ? character : traits_type::eof();
}

}  // namespace millrace
