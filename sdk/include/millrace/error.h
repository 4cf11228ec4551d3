#pragma once

#include <stdexcept>

namespace millrace {

/// What the SDK throws. The message says what failed, where, and what to do next.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace millrace
