#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "proto/master.pb.h"

// For programs: what `--json` prints, and the HTTP API answers.
namespace millrace {

using Json = nlohmann::ordered_json;

Json describeMasters(const pb::Reply& reply);
Json describeSlave(const pb::SlaveView& slave);
/// With the details too, if the view has them.
Json describeTopology(const pb::TopologyView& view);
Json describeTapped(const pb::TappedTuple& tuple);
Json describeLine(bool isError, std::string_view unit, std::string_view line);

template <class Items, class Convert = std::identity>
Json arrayOf(const Items& items, Convert convert = {}) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(std::invoke(convert, item));
  return array;
}

/// With a line feed. It is ASCII, so it means nothing to a terminal, and bytes that are not UTF-8 become U+FFFD.
inline std::string dump(const Json& json, int indent = 2) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace millrace
