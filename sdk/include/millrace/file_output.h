#pragma once

#include <millrace/record_options.h>
#include <millrace/transactional_output.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace millrace {

/// Writes each tuple once to `part-*` files in a directory. Each file appears whole, and `_SUCCESS` appears only when
/// the inputs ended by themselves.
class FileOutput : public ITransactionalOutput {
 public:
  enum class Compression { None, Gzip, Zstd };

  struct Options {
    std::string directory;
    /// Replaces the files of an earlier run, once this run has something to show. Otherwise they are an error.
    bool overwrite = false;
    /// Lines hold the values as they are, between tabs, so in a tuple of several fields a tab or line feed is an error.
    WriteOptions records{};
    Compression compression = Compression::None;
    /// Puts each row in a directory `field=value` for each of these fields.
    std::vector<std::string> partitionBy{};
    /// A file ends once it has this many bytes before compression, or at the first checkpoint at which it is this old.
    /// It appears at the checkpoint that follows its end.
    std::int64_t rollBytes = std::int64_t{128} << 20;
    std::chrono::milliseconds rollAfter{0};

    void declare(OptionDeclarer& options);
  };

  explicit FileOutput(std::string directory);
  explicit FileOutput(Options options);
  ~FileOutput() override;

  void declareOptions(OptionDeclarer& options) override;
  void resolveOptions() override;
  void declareState(StateDeclarer& state) override;
  void start(const Config& config, StreamChannel& out) override;
  void execute(const Tuple& tuple) override;
  void end() override;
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
