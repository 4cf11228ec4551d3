#include "connectors/files/feed.h"

#include <unistd.h>

#include "base/fail.h"
#include "base/paths.h"
#include "connectors/files/compression.h"
#include "connectors/files/file_source.h"
#include "connectors/files/recoder.h"
#include "connectors/records/options.h"

namespace millrace {

namespace {

Format formatOfName(const std::string& name) {
  const std::string extension = tidyName(fs::path(withoutCompression(name)).extension().string());
  if (extension == ".csv") return Format::Csv;
  if (extension == ".tsv" || extension == ".tab") return Format::Tsv;
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json") return Format::JsonLines;
  return Format::Lines;
}

}  // namespace

void checkGuessedFormat(Format guessed, const std::string& path) {
  if (formatOfName(path) != guessed && formatOfName(path) != Format::Lines)
    failFatally("'{}' seems not to have the format that was guessed at submit; set the option 'format'", path);
}

bool isPipe(const std::string& path) {
  std::error_code missing;
  return path == "-" || fs::is_fifo(path, missing) || fs::is_character_file(path, missing) ||
         fs::is_socket(path, missing);
}

Format guessFormat(const fs::path& base, const FileInput::Options& options) {
  if (!options.records.pattern.empty()) return Format::Lines;
  const std::string& pattern = options.path;
  const Format named = formatOfName(pattern);
  const std::vector<std::string> files =
      named == Format::Lines ? visibleFiles(base, pattern) : std::vector<std::string>();
  for (const std::string& file : files) {
    if (formatOfName(file) == formatOfName(files.front())) continue;
    fail("'{}' and '{}' seem to have different formats; set the option 'format', or narrow the path with a glob",
         files.front(), file);
  }
  const Format format = files.empty() ? named : formatOfName(files.front());
  // Lines have no columns.
  return format == Format::Lines && !options.records.columns.empty() ? Format::Csv : format;
}

std::unique_ptr<RecordReader> readRecords(const FileInput::Options& options, std::unique_ptr<ByteSource> source,
                                          const std::string& name, bool mayBeCompressed) {
  if (mayBeCompressed) source = decompressed(std::move(source), name);
  return std::make_unique<RecordReader>(options.records, recoded(std::move(source), options.encoding, name), name);
}

std::unique_ptr<RecordReader> readWholeFile(const FileInput::Options& options, const std::string& path) {
  const auto file = std::make_shared<File>(path, O_RDONLY);
  return readRecords(options, std::make_unique<FileSource>(file, file->size()), path, true);
}

PipeReader::PipeReader(const FileInput::Options& options) {
  // Opening a pipe would otherwise wait for its writer. Until it has had one, it is not readable.
  if (options.path != "-") file_.emplace(options.path, O_RDONLY | O_NONBLOCK);
  reader_ = readRecords(options, std::make_unique<DescriptorSource>(file_ ? file_->fd() : STDIN_FILENO),
                        file_ ? options.path : "standard input", true);
}

}  // namespace millrace
