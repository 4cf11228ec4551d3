#include "windows/join_sides.h"

#include "windows/fields.h"

namespace millrace {

JoinSides::JoinSides(const std::array<JoinSide, 2>& sides, const std::vector<EdgeInfo>& sources, bool needsTime)
    : left_(sides[kLeft].source), leftWidth_(sources.front().fields.size()), fields_(sources.front().fields) {
  if (sources.size() != 2) fail("is a join, which reads just its two streams");
  if (sides[kLeft].keys.empty() || sides[kLeft].keys.size() != sides[kRight].keys.size())
    fail("needs as many keys on the left as on the right, and at least one");
  for (const Side side : {kLeft, kRight}) {
    keyFields_[side] = findFields(sources[side].fields, sides[side].keys);
    if (needsTime && sides[side].time.empty()) fail("needs the time field of '{}'", sources[side].fromUnit);
    if (needsTime) timeFields_[side] = findTimeField(sources[side].fields, sides[side].time);
  }
  sideUnits_.assign(leftWidth_, left_.unit);
  const EdgeInfo& right = sources[kRight];
  const std::string& prefix = right.fromUnit == left_.unit ? right.stream : right.fromUnit;
  for (std::size_t field = 0; field < right.fields.size(); ++field) {
    if (std::ranges::count(keyFields_[kRight], field) > 0) continue;
    const std::string& name = right.fields[field];
    rightFields_.push_back(field);
    fields_.push_back(std::ranges::count(sources[kLeft].fields, name) > 0 ? fmt::format("{}_{}", prefix, name) : name);
    sideUnits_.push_back(prefix);
  }
}

std::vector<std::string> JoinSides::fieldsBetween(const std::vector<std::string>& before,
                                                  const std::vector<std::string>& after) const {
  std::vector<std::string> fields = before;
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    const bool isTaken = std::ranges::count(before, fields_[field]) + std::ranges::count(after, fields_[field]) > 0;
    fields.push_back(isTaken ? fmt::format("{}_{}", sideUnits_[field], fields_[field]) : fields_[field]);
  }
  fields.insert(fields.end(), after.begin(), after.end());
  return fields;
}

JoinSides::Side JoinSides::sideOf(const Tuple& tuple) {
  if (std::exchange(lastFields_, &tuple.fields()) != &tuple.fields())
    lastSide_ = tuple.sourceUnit() == left_.unit && tuple.sourceStream() == left_.stream ? kLeft : kRight;
  return lastSide_;
}

bool JoinSides::hasNullKey(Side side, const Tuple& tuple) const {
  return std::ranges::any_of(keyFields_[side], [&](std::uint32_t field) { return tuple.isNull(field); });
}

void JoinSides::join(std::vector<detail::ValueView>& to, Views left, Views right) const {
  const std::size_t start = to.size();
  to.insert(to.end(), left.begin(), left.end());
  to.resize(start + leftWidth_);
  for (std::size_t key = 0; left.empty() && key < keyFields_[kLeft].size(); ++key)
    to[start + keyFields_[kLeft][key]] = right[keyFields_[kRight][key]];
  for (const std::size_t field : rightFields_) to.push_back(right.empty() ? detail::ValueView() : right[field]);
}

std::vector<detail::ValueView> JoinSides::alone(Side side, const Tuple& tuple) const {
  std::vector<detail::ValueView> values;
  join(values, side == kLeft ? tuple.views() : Views(), side == kRight ? tuple.views() : Views());
  return values;
}

}  // namespace millrace
