#pragma once

#include <functional>
#include <streambuf>
#include <string_view>

namespace millrace {

/// While it lives, `std::cout` collects each task's text until a line is whole, so that tasks' lines never mix.
class TaskPrinting : private std::streambuf {
 public:
  /// Takes whole lines from tasks, and any text from other threads. Returns false if it could not write.
  using Sink = std::function<bool(std::string_view text)>;

  explicit TaskPrinting(Sink sink);
  ~TaskPrinting() override;

 private:
  std::streamsize xsputn(const char* data, std::streamsize size) override;
  int_type overflow(int_type character) override;

  Sink sink_;
  std::streambuf* previous_;
};

}  // namespace millrace
