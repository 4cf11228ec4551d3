#include <millrace/file_input.h>

#include <cmath>

#include "base/fail.h"
#include "base/paths.h"
#include "connectors/files/following_feed.h"
#include "connectors/files/listed_feed.h"
#include "connectors/files/pace.h"
#include "connectors/files/recoder.h"
#include "connectors/records/options.h"
#include "launch/overlap.h"

namespace millrace {
namespace {

pb::FileListing parseListing(const std::string& discovered) {
  pb::FileListing listing;
  if (!listing.ParseFromString(discovered)) fail("the listing of the input files is damaged");
  return listing;
}

/// From the first file that has any.
std::vector<std::string> columnsOfHeader(const FileInput::Options& options, const fs::path& base) {
  for (const std::string& path : visibleFiles(base, options.path)) {
    const std::unique_ptr<RecordReader> reader = readWholeFile(options, path);
    reader->readHeader();
    if (std::vector<std::string> fields = reader->table()->fields(); !fields.empty()) return fields;
  }
  if (visibleFiles(base, options.path).empty()) {
    fail(
        "there is no file at '{}'; if it is only on the slaves, or is yet to come, the option 'columns' must name the "
        "columns",
        (base / options.path).string());
  }
  fail("'{}' has no header that can be read from here, so the option 'columns' must name the columns", options.path);
}

/// Only the first task reads.
class PipeFeed final : public Feed {
 public:
  PipeFeed(const FileInput::Options& options, TaskContext& task) : task_(task) {
    if (task.cluster())
      failFatally("standard input and pipes do not reach a cluster; run with --local, or read a file");
    if (task.taskIndex() == 0) pipe_.emplace(options);
  }

  bool pump(RecordEmitter& emitter, int budget) override {
    const auto status = pipe_ ? emitter.pump(pipe_->records(), budget) : RecordReader::Status::End;
    if (status == RecordReader::Status::Waiting) task_.idleFor(1s, pipe_->records().descriptor());
    return status != RecordReader::Status::End;
  }
  double share() const override { return pipe_ ? 1 : 0; }

 private:
  TaskContext& task_;
  std::optional<PipeReader> pipe_;
};

}  // namespace

struct FileInput::Reading {
  std::unique_ptr<Feed> feed;
  RecordEmitter emitter;
  Pace pace;
};

void FileInput::Options::declare(OptionDeclarer& options) {
  options.require(file_options::kPath, path, "a file, a directory, a glob, or - for standard input");
  declareDecoding(options);
  options.add(file_options::kFollow, follow, "go on with what is appended, and with new files");
  options.add("complete-after", completeAfter, "when following, how long a last record may wait for its line end");
  options.add("rate", recordsPerSecond, "read at most this many records a second, in all tasks together");
}

void FileInput::Options::declareDecoding(OptionDeclarer& options) {
  records.declare(options);
  options.add("encoding", encoding, "what the text is converted from, such as windows-1252 or utf-16");
}

FileInput::FileInput(std::string path) : FileInput(Options{std::move(path)}) {}
FileInput::FileInput(Options options) : options_(std::move(options)) {}
FileInput::~FileInput() = default;

void FileInput::declareOptions(OptionDeclarer& options) {
  options_.declare(options);
  options.add(file_options::kBase, base_, "");
  options.add("is-pipe", isPipe_, "");
  options.add("is-format-guessed", isFormatGuessed_, "");
}

void FileInput::resolveOptions() {
  if (!std::isfinite(options_.recordsPerSecond) || options_.recordsPerSecond < 0)
    millrace::fail("the rate must be 0 or more records per second, not {}", options_.recordsPerSecond);
  base_ = fs::path(options_.path).is_absolute() ? "/" : fs::current_path().string();
  isPipe_ = isPipe(options_.path);
  recoded(nullptr, options_.encoding, {});
  ReadOptions& records = options_.records;
  isFormatGuessed_ = records.format == Format::Auto && records.pattern.empty();
  if (records.format == Format::Auto) records.format = guessFormat(base_, options_);
  if (isPipe_) return resolveStreamOptions(records);
  checkOptions(records);
  if (!isTabular(records.format) || !records.columns.empty()) return;
  records.columns = columnsOfHeader(options_, base_);
  records.hasAllColumns = true;
  checkOptions(records);
}

void FileInput::declareOutputFields(FieldsDeclarer& declarer) { declareRecordStreams(declarer, options_.records); }

void FileInput::declareState(StateDeclarer& state) {
  if (isPipe_ || !options_.follow) state.bounded();
  isPipe_ ? state.caveat("reads a pipe, which cannot replay") : state.positions("splits", positions_);
}

std::string FileInput::discover(const Config& /*config*/) {
  if (isPipe_) return {};
  if (!options_.follow) return listFiles(base_, options_.path, !options_.encoding.empty()).SerializeAsString();
  // The clock that file times come from.
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return std::to_string(now.tv_sec * 1000000 + now.tv_nsec / 1000);
}

void FileInput::checkUnchanged(const Config& /*config*/, const std::string& discovered) {
  const bool wasFollowing = discovered.find_first_not_of("0123456789") == std::string::npos;
  if (wasFollowing != options_.follow) millrace::fail("the option 'follow' has changed since the run began");
  if (!options_.follow)
    checkSameFiles(parseListing(discovered), listFiles(base_, options_.path, !options_.encoding.empty()));
}

void FileInput::start(const Config& /*config*/, StreamChannel& out) {
  std::unique_ptr<Feed> feed;
  if (isPipe_) {
    feed = std::make_unique<PipeFeed>(options_, context());
  } else if (options_.follow) {
    // After a restart, a file may be missing because it is being rotated.
    checkVisible(base_, options_.path, context().attempt() > 1);
    const Timestamp began(std::chrono::microseconds(std::stoll(context().discovered())));
    feed = std::make_unique<FollowingFeed>(options_, base_, began, isFormatGuessed_, context(), positions_);
  } else {
    pb::FileListing listing = parseListing(context().discovered());
    checkNothingUnlisted(base_, options_.path, listing);
    for (const pb::ListedFile& file : listing.files()) {
      if (isFormatGuessed_) checkGuessedFormat(options_.records.format, file.path());
    }
    feed = std::make_unique<ListedFeed>(options_, std::move(listing), context(), positions_);
  }
  const Pace pace(options_.recordsPerSecond * feed->share());
  reading_.reset(new Reading{std::move(feed), {context(), out}, pace});
}

void FileInput::nextTuple() {
  // Several records a call are cheaper, and few keep checkpoints and Ctrl-C prompt.
  constexpr int kRecordsPerCall = 16;
  auto& [feed, emitter, pace] = *reading_;
  const int allowed = pace.allowance(kRecordsPerCall);
  if (allowed == 0) return context().idleFor(pace.pause());
  const std::uint64_t before = emitter.records();
  if (!feed->pump(emitter, allowed)) channel().emitEnd();
  pace.spend(emitter.records() - before);
}

void FileInput::end() { reading_->feed->end(); }

void FileInput::beforeCheckpoint(std::uint64_t /*checkpoint*/) { reading_->feed->save(); }

}  // namespace millrace
