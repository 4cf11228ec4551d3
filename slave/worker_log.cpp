#include "slave/worker_log.h"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/rotating_file_sink.h>

#include <algorithm>

#include "base/log.h"

namespace millrace {

void WorkerLog::append(std::string_view text) {
  if (failed_) return;
  try {
    if (!logger_) {
      logger_ = std::make_shared<spdlog::logger>(
          "", std::make_shared<spdlog::sinks::rotating_file_sink_st>(file_, kFileBytes, 1));
      logger_->set_formatter(std::make_unique<spdlog::pattern_formatter>("%v", spdlog::pattern_time_type::utc, ""));
      logger_->flush_on(spdlog::level::info);
    }
    logger_->log(spdlog::level::info, text);
  } catch (const std::exception& error) {
    failed_ = true;
    logging::warn("cannot keep a worker's output: {}", error.what());
  }
}

void WorkerLog::removeOld(const fs::path& directory) {
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  std::error_code ignored;
  for (const fs::path& file : listDirectory(directory)) files.emplace_back(fs::last_write_time(file, ignored), file);
  std::ranges::sort(files, std::greater());
  for (std::size_t i = kKeptFiles; i < files.size(); ++i) discard(files[i].second);
}

}  // namespace millrace
