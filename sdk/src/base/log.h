#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

// A thin front for spdlog, whose headers cost seconds in every file that includes them.
namespace millrace::logging {

/// Sends the log to `file`, which is rotated, or to standard error if `file` is empty.
void configure(const std::string& program, const std::filesystem::path& file);

void writeInfo(std::string_view message);
void writeWarning(std::string_view message);

template <class... Arguments>
void info(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  writeInfo(fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
void warn(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  writeWarning(fmt::format(format, std::forward<Arguments>(arguments)...));
}

enum class Level { Debug, Info, Warning, Error };
/// A task's own log, which always goes to standard error.
void writeForTask(Level level, std::string_view task, std::string_view message);

/// Shows `listener` each of those lines too, until it is replaced. It may be null.
void listenToTasks(std::function<void(std::string_view line)> listener);

/// Tells the user of a command something, on standard error.
void tell(std::string_view message);

}  // namespace millrace::logging
