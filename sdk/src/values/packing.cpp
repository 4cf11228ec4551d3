#include <millrace/limits.h>

#include "base/fail.h"
#include "values/unpacking.h"

namespace millrace::detail {
namespace {

void checkDepth(int depth) {
  if (depth > limits::kValueDepth) fail("lists and maps are nested deeper than the limit of {}", limits::kValueDepth);
}

ValueView viewAtDepth(const Value& value, std::string& storage, int depth) {
  checkDepth(depth);
  const auto append = [&](const Value& element) {
    std::string inner;
    appendPacked(storage, viewAtDepth(element, inner, depth + 1));
  };
  const ValueType type = value.type();
  switch (type) {
    case ValueType::Null:
      return {};
    case ValueType::Bool:
      return {type, value.asBool() ? 1U : 0U};
    case ValueType::Int:
      return {type, static_cast<std::uint64_t>(value.asInt())};
    case ValueType::Double:
      return {type, std::bit_cast<std::uint64_t>(value.asDouble())};
    case ValueType::Timestamp:
      return {type, static_cast<std::uint64_t>(value.asTimestamp().time_since_epoch().count())};
    case ValueType::String:
      return {type, value.asString().size(), value.asString().data()};
    case ValueType::Bytes:
      return {type, value.asBytes().size(), value.asBytes().data()};
    case ValueType::List:
      for (const Value& element : value.asList()) append(element);
      break;
    case ValueType::Map:
      for (const auto& [key, element] : value.asMap()) {
        appendPacked(storage, {ValueType::String, key.size(), key.data()});
        append(element);
      }
      break;
  }
  return {type, storage.size(), storage.data()};
}

Value valueAtDepth(const ValueView& view, int depth) {
  checkDepth(depth);
  switch (view.type) {
    case ValueType::Null:
      return {};
    case ValueType::Bool:
      return view.word != 0;
    case ValueType::Int:
      return static_cast<std::int64_t>(view.word);
    case ValueType::Double:
      return std::bit_cast<double>(view.word);
    case ValueType::Timestamp:
      return Timestamp(Timestamp::duration(static_cast<std::int64_t>(view.word)));
    case ValueType::String:
      return view.bytes();
    case ValueType::Bytes:
      return Bytes{std::string(view.bytes())};
    case ValueType::List:
    case ValueType::Map:
      break;
  }
  std::vector<ValueView> elements;
  unpackAll(view.bytes(), elements);
  if (view.type == ValueType::List) {
    List list;
    list.reserve(elements.size());
    for (const ValueView& element : elements) list.push_back(valueAtDepth(element, depth + 1));
    return list;
  }
  Map map;
  for (std::size_t i = 0; i < elements.size(); i += 2) {
    if (i + 1 == elements.size() || elements[i].type != ValueType::String) throwDamagedValues();
    map.emplace_hint(map.end(), elements[i].bytes(), valueAtDepth(elements[i + 1], depth + 1));
  }
  return map;
}

}  // namespace

void throwDamagedValues() { fail("packed values are damaged"); }

void appendPacked(std::string& to, const ValueView& value) {
  if (!value.isScalar() && value.word > UINT32_MAX) fail("a value of {} bytes is too large", value.word);
  const std::size_t start = to.size();
  to.resize(start + packedSize(value));
  pack(to.data() + start, value);
}

ValueView viewOf(const Value& value, std::string& storage) { return viewAtDepth(value, storage, 0); }

Value toValue(const ValueView& view) { return valueAtDepth(view, 0); }

void unpackAll(std::string_view packed, std::vector<ValueView>& values) {
  values.clear();
  const char* const end = packed.data() + packed.size();
  for (const char* from = packed.data(); from != end;) from = unpack(from, end, values.emplace_back());
}

std::string packAll(std::span<const ValueView> values) {
  std::string packed;
  for (const ValueView& value : values) appendPacked(packed, value);
  return packed;
}

}  // namespace millrace::detail
