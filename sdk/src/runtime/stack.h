#pragma once

#include <string>

namespace millrace {

/// Each of these gives the frames of the user's code, one to a line, with a line feed before each.

/// The stack at which the exception now being handled was thrown, if a task threw it.
std::string stackOfCurrentException();

/// From a signal handler: the stack at which the signal came.
std::string stackOfSignal();

}  // namespace millrace
