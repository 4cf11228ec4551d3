#include "connectors/records/json_writer.h"

#include <cmath>
#include <optional>

#include "base/text.h"
#include "connectors/records/problems.h"
#include "connectors/records/utf8.h"
#include "values/unpacking.h"

namespace millrace {
namespace {

/// The size of the character that starts `text`, or 0 if none does.
std::size_t sizeOfCharacter(std::string_view text) {
  const auto size = static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(text.front())));
  return isUtf8(text.substr(0, size)) ? size : 0;
}

void appendString(std::string& to, std::string_view text, InvalidText invalid) {
  to += '"';
  std::optional<bool> isValid;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if (byte >= 0x20 && byte < 0x7f && byte != '"' && byte != '\\') continue;
    if (byte >= 0x80) {
      if (!isValid) isValid = isUtf8(text);
      if (*isValid) continue;
      if (invalid == InvalidText::Refuse)
        fail("JSON cannot hold '{}', which is not UTF-8; emit it as Bytes", excerpt(text));
      if (const std::size_t size = sizeOfCharacter(text.substr(at)); size > 0) {
        at += size - 1;
        continue;
      }
    }
    to += text.substr(copied, at - copied);
    copied = at + 1;
    const std::size_t known = std::string_view("\"\\\n\r\t").find(text[at]);
    to += known != std::string_view::npos ? std::string{'\\', "\"\\nrt"[known]}
                                          : fmt::format("\\u{}{:02x}", byte < 0x80 ? "00" : "dc", byte);
  }
  to.append(text.substr(copied)) += '"';
}

void appendDouble(std::string& to, double number) {
  if (!std::isfinite(number))
    return void(to += std::isnan(number) ? "\"NaN\"" : number > 0 ? "\"Infinity\"" : "\"-Infinity\"");
  const std::size_t start = to.size();
  appendNumber(to, number);
  // So that it reads back as a double.
  if (to.find_first_of(".e", start) == std::string::npos) to += ".0";
}

void appendContainer(std::string& to, const detail::ValueView& container, InvalidText invalid) {
  const bool isMap = container.type == ValueType::Map;
  to += isMap ? '{' : '[';
  const char* const end = container.data + container.word;
  std::size_t count = 0;
  for (const char* from = container.data; from != end; ++count) {
    if (count > 0) to += isMap && count % 2 == 1 ? ':' : ',';
    detail::ValueView element;
    from = detail::unpack(from, end, element);
    appendJson(to, element, invalid);
  }
  to += isMap ? '}' : ']';
}

}  // namespace

void appendJson(std::string& to, const detail::ValueView& value, InvalidText invalid) {
  switch (value.type) {
    case ValueType::Null:
      return void(to += "null");
    case ValueType::Bool:
      return void(to += value.word != 0 ? "true" : "false");
    case ValueType::Int:
      return appendNumber(to, static_cast<std::int64_t>(value.word));
    case ValueType::Double:
      return appendDouble(to, std::bit_cast<double>(value.word));
    case ValueType::Timestamp:
      appendTime(to += '"', static_cast<std::int64_t>(value.word));
      return void(to += '"');
    case ValueType::String:
      return appendString(to, value.bytes(), invalid);
    case ValueType::Bytes:
      return appendString(to, toHex(value.bytes()), invalid);
    case ValueType::List:
    case ValueType::Map:
      return appendContainer(to, value, invalid);
  }
}

void appendJsonRecord(std::string& to, const std::vector<std::string>& fields,
                      std::span<const detail::ValueView> values, InvalidText invalid) {
  if (values.size() == 1 && values.front().type == ValueType::Map && fields.front() == "record")
    return appendJson(to, values.front(), invalid);
  for (std::size_t field = 0; field < values.size(); ++field) {
    appendString(to += field == 0 ? '{' : ',', fields[field], invalid);
    appendJson(to += ':', values[field], invalid);
  }
  to += '}';
}

}  // namespace millrace
