#include <millrace/file_output.h>

#include "base/fail.h"
#include "connectors/files/part_writer.h"
#include "connectors/files/partition.h"
#include "connectors/records/encoder.h"
#include "launch/overlap.h"

namespace millrace {

struct FileOutput::Writing {
  Writing(const Options& options, TaskContext& task)
      : encoder(options.records), parts(options, task, encoder.header(task), encoder.extension()) {
    for (const std::string& field : options.partitionBy)
      partitionFields.push_back(indexOfField(incomingFields(task), field, "partition-by"));
  }

  const Encoder encoder;
  PartWriter parts;
  std::vector<std::size_t> partitionFields;
  std::string partition;
};

void FileOutput::Options::declare(OptionDeclarer& options) {
  options.require(file_options::kDirectory, directory, "the directory for the result");
  options.add(file_options::kOverwrite, overwrite, "replace an earlier result in that directory");
  records.declare(options);
  options.add("compression", compression, {"none", "gzip", "zstd"}, "how to compress the files");
  options.add("partition-by", partitionBy, "the fields whose values name a row's directories");
  options.add("roll-bytes", rollBytes, "end a file at this size");
  options.add("roll-after", rollAfter, "end a file at this age; by default at each checkpoint");
}

FileOutput::FileOutput(std::string directory) : FileOutput(Options{std::move(directory)}) {}
FileOutput::FileOutput(Options options) : options_(std::move(options)) {}
FileOutput::~FileOutput() = default;

void FileOutput::declareOptions(OptionDeclarer& options) { options_.declare(options); }

void FileOutput::resolveOptions() {
  if (options_.rollBytes < 1) fail("the option 'roll-bytes' must be at least 1");
  options_.directory = fs::absolute(options_.directory);
}

void FileOutput::declareState(StateDeclarer& state) {
  state.member("directory", usedDirectory_,
               [](std::string& own, const std::string& former, const FormerTask& /*task*/) {
                 if (!former.empty()) own = former;
               });
  // Parts are named by the task's index.
  state.member("parts", parts_, [this](std::uint64_t& own, std::uint64_t former, const FormerTask& task) {
    if (task.index == context().taskIndex()) own = former;
  });
}

void FileOutput::start(const Config& /*config*/, StreamChannel& /*out*/) {
  const std::string& directory = options_.directory;
  std::error_code missing;
  if (!usedDirectory_.empty() && !fs::equivalent(usedDirectory_, directory, missing)) {
    fail("this run has already written rows to '{}', {}", usedDirectory_,
         usedDirectory_ == directory ? "which is gone, or not shared between the slaves"
                                     : "so it cannot go on in '" + directory + "'");
  }
  writing_ = std::make_unique<Writing>(options_, context());
}

void FileOutput::execute(const Tuple& tuple) {
  Writing& writing = *writing_;
  if (!writing.partitionFields.empty()) namePartition(writing.partition, tuple, writing.partitionFields);
  writing.parts.append(writing.partition, [&](std::string& buffer) {
    writing.encoder.append(buffer, tuple);
    buffer += '\n';
  });
}

void FileOutput::end() { writing_->parts.finish(); }

std::string FileOutput::prepare(std::uint64_t /*checkpoint*/) {
  std::string handle = writing_->parts.prepare(parts_);
  if (!handle.empty()) usedDirectory_ = options_.directory;
  return handle;
}

void FileOutput::commit(const std::string& handle) { writing_->parts.commit(handle); }

void FileOutput::abort() { writing_->parts.directory().discardEarlierAttempts(); }

bool FileOutput::redirect(Config& options, const std::string& directory) {
  options.put(file_options::kDirectory, directory);
  // The test compares lines, however they are cut into files.
  options.put("header", false);
  options.put("compression", "none");
  return true;
}

void FileOutput::complete() {
  writing_->parts.close();
  writing_->parts.directory().markComplete(parts_);
}

void FileOutput::close() {
  const std::unique_ptr<Writing> writing = std::move(writing_);
  writing->parts.close();
}

}  // namespace millrace
