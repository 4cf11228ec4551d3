#pragma once

#include <millrace/file_input.h>

#include <memory>

#include "base/file.h"
#include "connectors/records/record_emitter.h"

namespace millrace {

/// One task's share of what a file input reads.
class Feed {
 public:
  virtual ~Feed() = default;

  /// Emits at most `budget` records. Returns false at the end.
  virtual bool pump(RecordEmitter& emitter, int budget) = 0;
  /// Brings the input's positions up to date.
  virtual void save() {}
  /// Nothing more will be read, though there may be more.
  virtual void end() {}
  /// Its part of the input's rate.
  virtual double share() const = 0;
};

/// Whether the path is `-`, or names a pipe or a device.
bool isPipe(const std::string& path);

/// The format that the extensions of the path, or else of its files, stand for. Throws if they differ.
Format guessFormat(const fs::path& base, const FileInput::Options& options);
/// Throws if the file's extension says otherwise, as that of one which the submitter did not see may.
void checkGuessedFormat(Format guessed, const std::string& path);

/// `options` must outlive these.
std::unique_ptr<RecordReader> readRecords(const FileInput::Options& options, std::unique_ptr<ByteSource> source,
                                          const std::string& name, bool mayBeCompressed);
std::unique_ptr<RecordReader> readWholeFile(const FileInput::Options& options, const std::string& path);

/// Standard input, a pipe or a device.
class PipeReader {
 public:
  explicit PipeReader(const FileInput::Options& options);
  RecordReader& records() { return *reader_; }

 private:
  std::optional<File> file_;
  std::unique_ptr<RecordReader> reader_;
};

}  // namespace millrace
