#pragma once

#include <atomic>
#include <mutex>
#include <streambuf>
#include <string>
#include <string_view>

namespace millrace {

/// Standard output and standard error, with a progress line on a terminal that never gets in their way.
/// For any thread.
class Console {
 public:
  /// Writes to whatever `std::cout` writes to now.
  Console();
  ~Console() { showProgress({}); }

  /// Returns false if the text could not be written.
  bool print(std::string_view text);
  bool hasFailed() const { return failed_; }
  void printError(std::string_view text);
  /// A message from the engine to the user.
  void tell(std::string_view message);
  /// Replaces the progress line. Empty text removes it.
  void showProgress(std::string_view text);

 private:
  void eraseProgress();

  std::streambuf* output_;
  const bool isTerminal_;
  std::mutex outputMutex_;
  std::mutex terminalMutex_;
  std::atomic<bool> failed_{false};
  bool showsProgress_ = false;
};

}  // namespace millrace
