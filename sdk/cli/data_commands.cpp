#include <millrace/detail/arguments.h>
#include <millrace/rpc.h>

#include <array>
#include <iostream>

#include "base/fail.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/text.h"
#include "cli/commands.h"
#include "client/narrator.h"
#include "connectors/files/feed.h"
#include "connectors/records/json_writer.h"
#include "connectors/records/options.h"
#include "connectors/records/problems.h"

namespace millrace::cli {
namespace {

/// Prints the records of one reader after another.
class Peek {
 public:
  Peek(ReadOptions& options, const Arguments& arguments)
      : options_(options), left_(arguments.limit), keepsGoing_(arguments.keepGoing) {}
  ~Peek() { flush(); }

  bool wantsMore() const { return left_ > 0 && std::cout.good(); }
  bool foundBad() const { return foundBad_; }

  void print(RecordReader& reader) {
    while (!reader.readHeader()) await(reader);
    if (const CsvDecoder* table = reader.table()) noteHeader(*table, reader.name());
    const std::vector<std::string> fields = fieldsOf(options_);
    for (RecordReader::Status status{}; wantsMore() && status != RecordReader::Status::End;) {
      status = next(reader);
      if (status == RecordReader::Status::Waiting) await(reader);
      if (status != RecordReader::Status::Record) continue;
      const detail::ValueView line = detail::viewOf(reader.text());
      appendJsonRecord(text_, fields, reader.isPlainLines() ? std::span(&line, 1) : reader.values(),
                       InvalidText::Escape);
      text_ += '\n';
      --left_;
      if (text_.size() >= 64 << 10) flush();
    }
    if (const std::string warning = reader.describeUnseenColumns(); !warning.empty()) logging::tell(warning);
  }

 private:
  void noteHeader(const CsvDecoder& table, const std::string& name) {
    if (table.header().titleRows > 0) logging::tell(describeTitle(table.header(), name));
    if (!options_.columns.empty() || table.fields().empty()) return;
    options_.columns = table.fields();
    options_.hasAllColumns = true;
    checkOptions(options_);
  }

  RecordReader::Status next(RecordReader& reader) {
    try {
      return reader.next();
    } catch (const Malformed& error) {
      const std::string message = fmt::format("'{}', line {}: {}", reader.name(), reader.line(), error.what());
      if (!keepsGoing_) throw Error(message);
      flush();
      logging::tell(message);
      foundBad_ = true;
      return RecordReader::Status::Nothing;
    }
  }

  void flush() {
    std::cout << text_ << std::flush;
    text_.clear();
  }

  void await(const RecordReader& reader) {
    flush();
    std::array<pollfd, 1> ready{{{reader.descriptor(), POLLIN, 0}}};
    waitForDescriptors(ready, 1s);
  }

  ReadOptions& options_;
  std::int64_t left_;
  const bool keepsGoing_;
  bool foundBad_ = false;
  std::string text_;
};

}  // namespace

int peek(const Arguments& arguments) {
  if (arguments.limit < 0) fail("--limit must be 0 or more");
  FileInput::Options options = arguments.input;
  options.path = arguments.words[0];
  if (options.records.format == Format::Auto) options.records.format = guessFormat(fs::current_path(), options);
  checkOptions(options.records);
  Peek peek(options.records, arguments);
  if (isPipe(options.path)) {
    peek.print(PipeReader(options).records());
  } else {
    for (const std::string& path : expandPath(fs::current_path(), options.path)) {
      if (peek.wantsMore()) peek.print(*readWholeFile(options, path));
    }
  }
  return peek.foundBad() ? exit_status::kFailure : exit_status::kSuccess;
}

int callFunction(const Arguments& arguments) {
  RpcClient client(arguments.cluster.master, arguments.cluster.keyFile);
  std::cout << client.call(arguments.words[0], arguments.words[1], arguments.timeout) << '\n';
  return exit_status::kSuccess;
}

}  // namespace millrace::cli
