#pragma once

#include <stdexcept>

namespace millrace {

/// What the SDK throws. The message says what failed, where, and what to do next.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// For a unit to throw when trying again cannot help. The topology fails at once, with no restart.
class FatalError : public Error {
 public:
  using Error::Error;
};

}  // namespace millrace
