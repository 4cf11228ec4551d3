#pragma once

#include <string>
#include <utility>

#include "proto/worker.pb.h"

namespace millrace {

inline pb::Failure makeFailure(pb::Failure::Kind kind, std::string message) {
  pb::Failure failure;
  failure.set_kind(kind);
  failure.set_message(std::move(message));
  return failure;
}

}  // namespace millrace
