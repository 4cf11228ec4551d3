#include "base/log.h"

#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <cstdio>

#include "base/text.h"

namespace millrace::logging {

void configure(const std::string& program, const std::filesystem::path& file) {
  constexpr std::size_t kFileBytes = 8 << 20;
  constexpr std::size_t kOlderFiles = 2;
  auto logger = file.empty() ? spdlog::stderr_logger_mt(program)
                             : spdlog::rotating_logger_mt(program, file, kFileBytes, kOlderFiles);
  logger->flush_on(spdlog::level::info);
  spdlog::set_default_logger(std::move(logger));
}

void writeInfo(std::string_view message) { spdlog::info("{}", printableLines(message)); }
void writeWarning(std::string_view message) { spdlog::warn("{}", printableLines(message)); }

namespace {

class TaskSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  static TaskSink& instance() {
    static TaskSink sink;
    return sink;
  }
  void listen(std::function<void(std::string_view)> listener) {
    const std::lock_guard lock(mutex_);
    listener_ = std::move(listener);
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
    if (listener_) listener_({line.data(), line.size()});
  }
  void flush_() override {}

  std::function<void(std::string_view)> listener_;
};

}  // namespace

void writeForTask(Level level, std::string_view task, std::string_view message) {
  const auto severity = static_cast<spdlog::level::level_enum>(spdlog::level::debug + static_cast<int>(level));
  TaskSink::instance().log(spdlog::details::log_msg(task, severity, printable(message)));
}

void listenToTasks(std::function<void(std::string_view)> listener) { TaskSink::instance().listen(std::move(listener)); }

void tell(std::string_view message) {
  const std::string line = fmt::format("millrace: {}\n", printableLines(message));
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
}

}  // namespace millrace::logging
