#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "proto/worker.pb.h"

namespace millrace {

// A failure's message goes on with these parts, in this order, where it has them.
inline constexpr std::string_view kTuplePart = "\n  tuple from ";
inline constexpr std::string_view kStackPart = "\n  stack:";

inline std::string messageBefore(std::string_view part, const std::string& message) {
  return message.substr(0, message.find(part));
}

inline pb::Failure makeFailure(pb::Failure::Kind kind, std::string message) {
  pb::Failure failure;
  failure.set_kind(kind);
  failure.set_message(std::move(message));
  return failure;
}

}  // namespace millrace
