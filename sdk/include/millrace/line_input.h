#pragma once

#include <millrace/unit.h>

#include <memory>
#include <string>

namespace millrace {

/// Emits each line of some text files once, as the field `line`, without its line ending (LF or CRLF) or a leading
/// UTF-8 byte-order mark. The files are listed once, when the run starts, and large ones are split among the tasks.
class LineInput : public IInput {
 public:
  struct Options {
    /// A file, a directory or a glob. Directories are read to any depth, except for hidden names and `_SUCCESS`.
    std::string path;
    /// For all tasks together; 0 for no limit.
    double linesPerSecond = 0;
  };

  explicit LineInput(std::string path);
  explicit LineInput(Options options);
  ~LineInput() override;

  void declareOptions(Config& options) override;
  void declareOutputFields(FieldsDeclarer& declarer) override;
  void declareState(StateDeclarer& state) override;
  std::string discover(const Config& config) override;
  void checkUnchanged(const Config& config, const std::string& discovered) override;
  void start(const Config& config, StreamChannel& out) override;
  void nextTuple() override;

 private:
  struct Reading;

  void openNextSplit();

  Options options_;
  SplitPositions positions_;
  std::unique_ptr<Reading> reading_;
};

}  // namespace millrace
