#include <millrace/line_input.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "base/clock.h"
#include "base/fail.h"
#include "connectors/file_listing.h"
#include "connectors/line_reader.h"
#include "connectors/overlap.h"

namespace millrace {
namespace {

using namespace file_options;

constexpr const char* kRate = "line-input.rate";

/// Lets lines through at a steady rate.
class Pace {
 public:
  explicit Pace(double perSecond = 0) : perSecond_(perSecond) {}

  /// How many of `wanted` lines may go now.
  int allowance(int wanted) {
    if (perSecond_ == 0) return wanted;
    // Time spent blocked is made up for only briefly, so that no burst follows it.
    const Time now = Clock::now();
    saved_ = std::min(saved_ + toSeconds(now - std::exchange(last_, now)) * perSecond_, 1 + perSecond_ / 10);
    return static_cast<int>(std::min<double>(saved_, wanted));
  }
  void spend(int lines) { saved_ -= lines; }

  /// How long to wait when nothing may go.
  Duration pause() const {
    const std::chrono::duration<double> untilNext(std::clamp((1 - saved_) / perSecond_, 0.001, 0.05));
    return std::chrono::duration_cast<Duration>(untilNext);
  }

 private:
  double perSecond_;
  double saved_ = 0;
  Time last_ = Clock::now();
};

pb::FileListing parseListing(const std::string& discovered) {
  pb::FileListing listing;
  if (!listing.ParseFromString(discovered)) fail("the listing of the input files is damaged");
  return listing;
}

}  // namespace

struct LineInput::Reading {
  pb::FileListing listing;
  std::deque<Split> unopened;
  /// Of the split that is open.
  std::int64_t* position = nullptr;
  LineReader reader;
  Pace pace;
};

LineInput::LineInput(std::string path) : LineInput(Options{std::move(path)}) {}
LineInput::LineInput(Options options) : options_(std::move(options)) {}
LineInput::~LineInput() = default;

void LineInput::declareOptions(Config& options) {
  if (options_.path.empty()) millrace::fail("the input path is empty");
  if (!std::isfinite(options_.linesPerSecond) || options_.linesPerSecond < 0) {
    millrace::fail("the rate must be 0 or more lines per second, not {}", options_.linesPerSecond);
  }
  options.put(kInputPath, options_.path);
  options.put(kInputBase, fs::path(options_.path).is_absolute() ? "/" : fs::current_path().string());
  options.put(kRate, options_.linesPerSecond);
}

void LineInput::declareOutputFields(FieldsDeclarer& declarer) { declarer.declare({"line"}); }

void LineInput::declareState(StateDeclarer& state) {
  state.positions("splits", positions_);
  state.bounded();
}

std::string LineInput::discover(const Config& config) {
  return listFiles(config.getString(kInputBase), config.getString(kInputPath)).SerializeAsString();
}

void LineInput::checkUnchanged(const Config& config, const std::string& discovered) {
  checkSameFiles(parseListing(discovered), listFiles(config.getString(kInputBase), config.getString(kInputPath)));
}

void LineInput::start(const Config& config, StreamChannel& /*out*/) {
  reading_ = std::make_unique<Reading>();
  reading_->listing = parseListing(context().discovered());
  checkNothingUnlisted(config.getString(kInputBase), config.getString(kInputPath), reading_->listing);
  const std::vector<Split> splits = splitFiles(reading_->listing);
  double allBytes = 0;
  double ownBytes = 0;
  for (std::size_t i = 0; i < splits.size(); ++i) {
    const auto bytes = static_cast<double>(splits[i].end - splits[i].begin);
    allBytes += bytes;
    if (static_cast<int>(i % static_cast<std::size_t>(context().taskCount())) != context().taskIndex()) continue;
    ownBytes += bytes;
    reading_->unopened.push_back(splits[i]);
  }
  if (ownBytes > 0) reading_->pace = Pace(config.getDouble(kRate) * ownBytes / allBytes);
}

void LineInput::openNextSplit() {
  Reading& reading = *reading_;
  const Split split = reading.unopened.front();
  reading.unopened.pop_front();
  const auto entry = positions_.try_emplace(fmt::format("{}:{}", split.file, split.begin), split.begin).first;
  const auto from = static_cast<std::uint64_t>(entry->second);
  if (from >= split.end) return;
  const pb::ListedFile& listed = reading.listing.files(split.file);
  reading.reader.open(openListed(listed), listed.size(), from, split.end);
  reading.position = &entry->second;
}

void LineInput::nextTuple() {
  // Several lines a call are cheaper, and few keep checkpoints and Ctrl-C prompt.
  constexpr int kLinesPerCall = 16;
  Reading& reading = *reading_;
  StreamChannel& out = channel();
  const int allowed = reading.pace.allowance(kLinesPerCall);
  if (allowed == 0) context().idleFor(reading.pace.pause());
  for (int lines = 0; lines < allowed;) {
    if (const std::optional<std::string_view> line = reading.reader.next()) {
      out.emit(*line);
      *reading.position = static_cast<std::int64_t>(reading.reader.position());
      ++lines;
    } else if (reading.unopened.empty()) {
      return out.emitEnd();
    } else {
      openNextSplit();
    }
  }
  reading.pace.spend(allowed);
}

}  // namespace millrace
