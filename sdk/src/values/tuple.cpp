#include <millrace/tuple.h>

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "values/unpacking.h"

namespace millrace {
namespace {

std::string origin(const StreamInfo& info) { return fmt::format("stream '{}' of unit '{}'", info.stream, info.unit); }

const StreamInfo& nowhere() {
  static const auto info = std::make_shared<const StreamInfo>();
  return *info;
}

std::string brief(detail::ValueView value) {
  constexpr std::size_t kShownBytes = 500;
  if (value.isScalar() || value.word <= kShownBytes) return detail::toValue(value).toString();
  const std::size_t size = value.word;
  if (value.type >= ValueType::List) return fmt::format("a {} of {} bytes", toString(value.type), size);
  value.word = kShownBytes;
  return fmt::format("{}... ({} bytes)", detail::toValue(value).toString(), size);
}

}  // namespace

std::size_t Tuple::search(std::string_view name) const {
  const auto found = std::ranges::find(fields(), name);
  if (found == fields().end()) fail("{} has no field '{}'; its fields are {}", origin(*info_), name, join(fields()));
  return static_cast<std::size_t>(found - fields().begin());
}

void Tuple::throwBadIndex(std::int64_t index) const {
  fail("{} has no field {}; its fields, from 0, are {}", origin(*info_), index, join(fields()));
}

void Tuple::throwBadType(std::size_t index, ValueType wanted) const {
  throwBadField(index, fmt::format("has type {}, but was read as {}", millrace::toString(values_[index].type),
                                   millrace::toString(wanted)));
}

void Tuple::throwBadField(std::size_t index, const std::string& problem) const {
  fail("field '{}' in {} {}", fields()[index], origin(*info_), problem);
}

std::string Tuple::toString() const {
  std::vector<std::string> parts;
  parts.reserve(size());
  for (std::size_t i = 0; i < size(); ++i) parts.push_back(fmt::format("{}={}", fields()[i], brief(values_[i])));
  return fmt::format("({})", join(parts));
}

OwnedTuple Tuple::copy() const { return {*this}; }

struct OwnedTuple::Storage {
  std::shared_ptr<const StreamInfo> info;
  std::string packed;
  detail::Delivery delivery;
  std::vector<detail::ValueView> values;
};

OwnedTuple::OwnedTuple() : Tuple(nowhere(), {}) {}

OwnedTuple::OwnedTuple(const Tuple& tuple) : Tuple(tuple) {
  auto storage = std::make_shared<Storage>();
  storage->info = info_->shared_from_this();
  storage->packed = detail::packAll(values_);
  detail::unpackAll(storage->packed, storage->values);
  values_ = storage->values;
  if (delivery_ != nullptr) delivery_ = &(storage->delivery = *delivery_);
  storage_ = std::move(storage);
}

}  // namespace millrace
