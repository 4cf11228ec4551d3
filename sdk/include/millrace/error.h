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

/// For a failure that is no fault of the tuple in hand, such as the death of a helper process. The topology restarts,
/// and the tuple is not taken for poison.
class OutsideError : public Error {
 public:
  using Error::Error;
};

}  // namespace millrace
