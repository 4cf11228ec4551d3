#include "slave/worker_log.h"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/rotating_file_sink.h>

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

}  // namespace millrace
