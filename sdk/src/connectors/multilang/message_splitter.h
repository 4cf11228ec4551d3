#pragma once

#include <millrace/value.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace millrace {

/// Cuts a child's standard output into messages, each a JSON object and a line `end`, and into the stray text between.
class MessageSplitter {
 public:
  explicit MessageSplitter(std::function<void(std::string_view line)> onStray) : onStray_(std::move(onStray)) {}

  /// Throws if a message is over the limit.
  void add(std::string_view bytes);
  /// A map with `command` or `pid`. Throws for a message that is damaged.
  std::optional<Value> next();
  /// At the end of the output.
  void finish();

 private:
  std::optional<Value> findMessage(std::string_view block);
  void passStray(std::string_view text);

  std::function<void(std::string_view)> onStray_;
  std::string buffer_;
  /// What is before the first has been taken, and no end line starts before the second.
  std::size_t taken_ = 0;
  std::size_t searched_ = 0;
};

}  // namespace millrace
