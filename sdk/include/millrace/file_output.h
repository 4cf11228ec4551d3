#pragma once

#include <millrace/transactional_output.h>

#include <cstdint>
#include <memory>
#include <string>

namespace millrace {

/// Writes each tuple as a line of tab-separated values to `part-*` files in a directory. Each file appears whole, and
/// `_SUCCESS` appears only when the inputs ended by themselves. Text is written as it is, so in a tuple of several
/// fields a tab or line feed is an error.
class FileOutput : public ITransactionalOutput {
 public:
  struct Options {
    std::string directory;
    /// Replaces the files of an earlier run, once this run has something to show. Otherwise they are an error.
    bool overwrite = false;
  };

  explicit FileOutput(std::string directory);
  explicit FileOutput(Options options);
  ~FileOutput() override;

  void declareOptions(Config& options) override;
  void declareState(StateDeclarer& state) override;
  void start(const Config& config, StreamChannel& out) override;
  void execute(const Tuple& tuple) override;
  std::string prepare(std::uint64_t checkpoint) override;
  void commit(const std::string& handle) override;
  void abort() override;
  void complete() override;
  bool redirect(Config& options, const std::string& directory) override;
  void close() override;

 private:
  struct Writing;

  Options options_;
  /// Where earlier attempts have put rows, if they have.
  std::string usedDirectory_;
  std::uint64_t parts_ = 0;
  std::unique_ptr<Writing> writing_;
};

}  // namespace millrace
