#include "connectors/multilang/message_splitter.h"

#include <millrace/limits.h>

#include <algorithm>

#include "base/fail.h"
#include "connectors/multilang/child_json.h"
#include "connectors/records/problems.h"

namespace millrace {
namespace {

constexpr std::string_view kEnd = "\nend\n";
constexpr std::size_t kNowhere = std::string_view::npos;
/// JSON takes up to six bytes for one.
constexpr std::size_t kMostMessageBytes = 6 * limits::kTupleBytes;

std::optional<Value> readMessage(std::string_view text) {
  std::optional<Value> value = readChildJson(text);
  if (!value || !(value->asMap().contains("command") || value->asMap().contains("pid"))) return std::nullopt;
  return value;
}

}  // namespace

void MessageSplitter::add(std::string_view bytes) {
  // Whole lines without a brace are in no message, and go to the log without waiting for one.
  const std::string_view waiting = std::string_view(buffer_).substr(taken_);
  const std::size_t stray = waiting.substr(0, waiting.find('{')).rfind('\n') + 1;
  passStray(waiting.substr(0, stray));
  buffer_.erase(0, taken_ + stray);
  searched_ -= std::min(searched_, std::exchange(taken_, 0) + stray);
  if (buffer_.size() > kMostMessageBytes) fail("it wrote {} MiB without a line 'end'", kMostMessageBytes >> 20);
  buffer_ += bytes;
}

std::optional<Value> MessageSplitter::next() {
  for (std::size_t end = buffer_.find(kEnd, searched_); end != kNowhere; end = buffer_.find(kEnd, searched_)) {
    const std::string_view block = std::string_view(buffer_).substr(taken_, end - taken_);
    searched_ = taken_ = end + kEnd.size();
    if (std::optional<Value> message = findMessage(block)) return message;
  }
  searched_ = std::max(taken_, buffer_.size() - std::min(buffer_.size(), kEnd.size()));
  return std::nullopt;
}

std::optional<Value> MessageSplitter::findMessage(std::string_view block) {
  // Mostly it is the last line, but it may have several, or follow text that has no line end.
  constexpr int kMostTries = 1000;
  for (const std::size_t from : {block.rfind('\n') + 1, std::size_t{0}}) {
    std::size_t start = block.find('{', from);
    for (int tries = 0; start != kNowhere && tries < kMostTries; ++tries, start = block.find('{', start + 1)) {
      std::optional<Value> message = readMessage(block.substr(start));
      if (!message) continue;
      passStray(block.substr(0, start));
      return message;
    }
  }
  if (block.find("\"command\"") != kNowhere)
    fail("it sent a message that is not valid JSON: {}",
         excerpt(block.substr(block.rfind('\n', block.rfind("\"command\"")) + 1)));
  passStray(block);
  return std::nullopt;
}

void MessageSplitter::finish() {
  passStray(std::string_view(buffer_).substr(taken_));
  searched_ = taken_ = buffer_.size();
}

void MessageSplitter::passStray(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (!trimmed(line).empty()) onStray_(line);
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
}

}  // namespace millrace
