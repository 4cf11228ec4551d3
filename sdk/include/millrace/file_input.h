#pragma once

#include <millrace/record_options.h>
#include <millrace/unit.h>

#include <chrono>
#include <memory>
#include <string>

namespace millrace {

/// Emits each record of some files once: lines, CSV, TSV or JSON Lines, plain or compressed. Large files are split
/// among the tasks. Malformed records go to the stream `kBadRecords`.
class FileInput : public IInput {
 public:
  struct Options {
    /// A file, a directory, a glob, or `-` for standard input. Directories are read to any depth, except for hidden
    /// names and `_SUCCESS`.
    std::string path;
    ReadOptions records{};
    /// As iconv names it, such as `windows-1252`. If empty, the bytes are taken as they are.
    std::string encoding{};
    /// Never ends: reads what is appended and the files that appear, through rotation.
    bool follow = false;
    /// When following, takes a file that has not changed for this long to be complete, and so emits a last record that
    /// has no line end. 0 does that only for files that were rotated away or deleted.
    std::chrono::milliseconds completeAfter{0};
    /// For all tasks together; 0 for no limit.
    double recordsPerSecond = 0;

    void declare(OptionDeclarer& options);
    /// Only `records` and `encoding`.
    void declareDecoding(OptionDeclarer& options);
  };

  explicit FileInput(std::string path);
  explicit FileInput(Options options);
  ~FileInput() override;

  void declareOptions(OptionDeclarer& options) override;
  void resolveOptions() override;
  void declareOutputFields(FieldsDeclarer& declarer) override;
  void declareState(StateDeclarer& state) override;
  std::string discover(const Config& config) override;
  void checkUnchanged(const Config& config, const std::string& discovered) override;
  void start(const Config& config, StreamChannel& out) override;
  void nextTuple() override;
  void end() override;
  void beforeCheckpoint(std::uint64_t checkpoint) override;

 private:
  struct Reading;

  Options options_;
  /// Where a relative path starts.
  std::string base_;
  bool isPipe_ = false;
  bool isFormatGuessed_ = false;
  SplitPositions positions_;
  std::unique_ptr<Reading> reading_;
};

/// The file input for lines, whatever the files' extensions. Each is emitted as the field `line`, without its ending.
class LineInput : public FileInput {
 public:
  explicit LineInput(std::string path) : LineInput(Options{std::move(path)}) {}
  explicit LineInput(Options options) : FileInput(asLines(std::move(options))) {}

 private:
  static Options asLines(Options options) {
    options.records.format = Format::Lines;
    return options;
  }
};

}  // namespace millrace
