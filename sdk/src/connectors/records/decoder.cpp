#include "connectors/records/decoder.h"

#include <millrace/detail/arguments.h>
#include <strings.h>

#include <algorithm>

#include "base/text.h"
#include "connectors/records/csv_decoder.h"
#include "connectors/records/options.h"
#include "connectors/records/problems.h"

namespace millrace {
namespace {

bool isOneOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    return word.size() == text.size() && ::strncasecmp(word.data(), text.data(), word.size()) == 0;
  });
}

class LineDecoder final : public Decoder {
 public:
  explicit LineDecoder(const ReadOptions& options) : Decoder(options) { values_.resize(1); }

  bool decode(std::string_view record) override {
    values_.front() = detail::viewOf(record);
    return true;
  }
};

}  // namespace

std::unique_ptr<Decoder> Decoder::make(const ReadOptions& options) {
  if (isTabular(options.format)) return std::make_unique<CsvDecoder>(options, headerless(options));
  if (isPlainLines(options)) return std::make_unique<LineDecoder>(options);
  auto decoder = options.format == Format::JsonLines ? makeJsonDecoder(options) : makePatternDecoder(options);
  decoder->require(options.required, fieldsOf(options));
  return decoder;
}

void Decoder::require(const std::vector<std::string>& columns, const std::vector<std::string>& fields) {
  for (const std::string& column : columns) {
    const auto found = std::ranges::find(fields, looseName(column), looseName);
    if (found == fields.end()) fail("the option 'required' names '{}', but the columns are {}", column, join(fields));
    required_.emplace_back(found - fields.begin(), column);
  }
}

void Decoder::checkRequired() const {
  for (const auto& [field, column] : required_) {
    const detail::ValueView& value = values_[field];
    if (value.type == ValueType::Null || (value.type == ValueType::String && value.word == 0))
      failRecord("the column '{}' has no value", column);
  }
}

detail::ValueView Decoder::parse(std::string_view text, ValueType type) {
  if (text.empty() ||
      ((text.front() < '0' || text.front() > '9') && isOneOf(text, {"null", "na", "n/a", "#n/a", "\\n"})))
    return {};
  if (type == ValueType::Int) return detail::viewOf(numbers_.parseInt(text));
  if (type == ValueType::Double) return detail::viewOf(numbers_.parseDouble(text));
  if (type == kAnyNumber) return numbers_.parseNumber(text);
  if (type == ValueType::Timestamp) return detail::viewOf(times_.parse(text));
  if (isOneOf(text, {"true", "t", "yes", "y", "on", "1"})) return detail::viewOf(true);
  if (isOneOf(text, {"false", "f", "no", "n", "off", "0"})) return detail::viewOf(false);
  failRecord("'{}' is neither true nor false", excerpt(text));
}

detail::ValueView Decoder::convert(std::string_view text, ValueType type, std::string_view column) {
  if (type == ValueType::String) return detail::viewOf(text);
  try {
    return parse(trimmed(text), type);
  } catch (const Malformed& error) {
    failRecord("in column '{}', {}", column, error.what());
  } catch (const Error& error) {
    fail("in column '{}', {}", column, error.what());
  }
}

}  // namespace millrace
