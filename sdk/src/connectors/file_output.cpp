#include <millrace/file_output.h>

#include <array>
#include <charconv>

#include "base/fail.h"
#include "connectors/output_directory.h"
#include "connectors/overlap.h"

namespace millrace {
namespace {

using namespace file_options;

constexpr std::size_t kBufferBytes = 128 << 10;

template <class Number>
void appendNumber(std::string& to, Number number) {
  std::array<char, 32> digits;
  to.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
}

void appendField(std::string& to, const Tuple& tuple, std::size_t field) {
  const ValueType type = tuple.getType(field);
  if (type == ValueType::String || type == ValueType::Bytes) {
    const std::string_view text = type == ValueType::String ? tuple.getString(field) : tuple.getBytes(field);
    if (tuple.size() > 1 && (text.find('\t') != std::string_view::npos || text.find('\n') != std::string_view::npos)) {
      fail("field '{}' holds a tab or a line feed, which would break its row; escape it before the file output",
           tuple.fields()[field]);
    }
    to += text;
  } else if (type == ValueType::Int) {
    appendNumber(to, tuple.getInt(field));
  } else if (type == ValueType::Double) {
    appendNumber(to, tuple.getDouble(field));
  } else if (type != ValueType::Null) {
    to += tuple.getValue(field).toString();
  }
}

}  // namespace

struct FileOutput::Writing {
  Writing(const Config& config, const TaskContext& task)
      : directory(config.getString(kOutputDirectory), {task.runId(), task.unitName(), task.taskIndex(), task.attempt()},
                  config.getBool(kOverwrite)) {}

  void writeBuffer() {
    if (buffer.empty()) return;
    if (!part) part = directory.stage();
    part->write(buffer);
    buffer.clear();
  }

  OutputDirectory directory;
  std::optional<File> part;
  std::string buffer;
};

FileOutput::FileOutput(std::string directory) : FileOutput(Options{std::move(directory)}) {}
FileOutput::FileOutput(Options options) : options_(std::move(options)) {}
FileOutput::~FileOutput() = default;

void FileOutput::declareOptions(Config& options) {
  if (options_.directory.empty()) fail("the output directory is empty");
  options.put(kOutputDirectory, fs::absolute(options_.directory).string());
  options.put(kOverwrite, options_.overwrite);
}

void FileOutput::declareState(StateDeclarer& state) {
  state.member("directory", usedDirectory_);
  state.member("parts", parts_);
}

void FileOutput::start(const Config& config, StreamChannel& /*out*/) {
  const std::string& directory = config.getString(kOutputDirectory);
  std::error_code missing;
  if (!usedDirectory_.empty() && !fs::equivalent(usedDirectory_, directory, missing)) {
    fail("this run has already written rows to '{}', {}", usedDirectory_,
         usedDirectory_ == directory ? "which is gone, or not shared between the slaves"
                                     : "so it cannot go on in '" + directory + "'");
  }
  writing_ = std::make_unique<Writing>(config, context());
}

void FileOutput::execute(const Tuple& tuple) {
  std::string& buffer = writing_->buffer;
  for (std::size_t field = 0; field < tuple.size(); ++field) {
    appendField(buffer, tuple, field);
    buffer += field + 1 < tuple.size() ? '\t' : '\n';
  }
  if (buffer.size() >= kBufferBytes) writing_->writeBuffer();
}

std::string FileOutput::prepare(std::uint64_t /*checkpoint*/) {
  writing_->writeBuffer();
  std::optional<File>& part = writing_->part;
  if (!part) return {};
  part->sync();
  writing_->directory.sync();
  std::string handle = part->path().filename();
  usedDirectory_ = part->path().parent_path();
  ++parts_;
  part.reset();
  return handle;
}

void FileOutput::commit(const std::string& handle) { writing_->directory.publish(handle); }

void FileOutput::abort() { writing_->directory.discardEarlierAttempts(); }

bool FileOutput::redirect(Config& options, const std::string& directory) {
  options.put(kOutputDirectory, directory);
  return true;
}

void FileOutput::complete() { writing_->directory.markComplete(parts_); }

void FileOutput::close() {
  if (writing_->part) discard(writing_->part->path());
  writing_.reset();
}

}  // namespace millrace
