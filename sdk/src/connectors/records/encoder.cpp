#include "connectors/records/encoder.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/fail.h"
#include "base/text.h"
#include "connectors/records/json_writer.h"
#include "connectors/records/options.h"

namespace millrace {
namespace {

/// Any delimiter that a reader might try is quoted, not only the one in use.
constexpr auto kNeedsQuotes = [] {
  std::array<bool, 256> needs{};
  for (const char c : std::string_view(",;\t|\"\r\n")) needs[static_cast<unsigned char>(c)] = true;
  return needs;
}();

bool couldBeFormula(std::string_view text) {
  if (text.empty() || text.front() > '@') return false;
  if (text.front() == '\t' || text.front() == '\r') return true;
  text.remove_prefix(std::min(text.find_first_not_of(" \n"), text.size()));
  if (text.starts_with('=') || text.starts_with('@')) return true;
  if (!text.starts_with('-') && !text.starts_with('+')) return false;
  // A number with a sign computes nothing.
  double number = 0;
  return text.size() > 1 && (text[1] > '9' || std::from_chars(text.data() + 1, text.data() + text.size(), number).ptr !=
                                                  text.data() + text.size());
}

void appendLine(std::string& to, const Tuple& tuple) {
  const std::size_t fields = tuple.size();
  for (std::size_t field = 0; field < fields; ++field) {
    const detail::ValueView& value = tuple.views()[field];
    if (field > 0) to += '\t';
    if (value.type != ValueType::String && value.type != ValueType::Bytes) {
      appendText(to, value);
      continue;
    }
    const std::string_view text = value.bytes();
    if (fields > 1 && (text.find('\t') != std::string_view::npos || text.find('\n') != std::string_view::npos)) {
      fail("field '{}' holds a tab or a line feed, which would break its row; choose the format csv, tsv or jsonl",
           tuple.fields()[field]);
    }
    to += text;
  }
}

}  // namespace

void appendText(std::string& to, const detail::ValueView& value) {
  switch (value.type) {
    case ValueType::Null:
      return;
    case ValueType::String:
      return void(to += value.bytes());
    case ValueType::Bytes:
      return void(to += toHex(value.bytes()));
    case ValueType::Double:
      return appendNumber(to, std::bit_cast<double>(value.word));
    case ValueType::Timestamp:
      return appendTime(to, static_cast<std::int64_t>(value.word));
    default:
      return appendJson(to, value, InvalidText::Refuse);
  }
}

void Encoder::appendCell(std::string& to, std::string_view text, bool isAlone) const {
  // Without quotes, a row of one empty cell would be an empty line.
  bool isQuoted = isAlone && text.find_first_not_of(' ') == std::string_view::npos;
  for (const char c : text) isQuoted |= kNeedsQuotes[static_cast<unsigned char>(c)];
  if (isQuoted) to += '"';
  if (options_.guardFormulas && couldBeFormula(text)) to += '\'';
  for (std::size_t quote = isQuoted ? text.find('"') : text.size(); quote < text.size(); quote = text.find('"')) {
    to.append(text.substr(0, quote + 1)) += '"';
    text.remove_prefix(quote + 1);
  }
  to += text;
  if (isQuoted) to += '"';
}

void Encoder::appendRow(std::string& to, const Tuple& tuple) const {
  const char delimiter = options_.format == Format::Tsv ? '\t' : ',';
  for (const detail::ValueView& value : tuple.views()) {
    if (value.type == ValueType::String) {
      appendCell(to, value.bytes(), tuple.size() == 1);
    } else if (value.isScalar() && value.type != ValueType::Null) {
      appendText(to, value);
    } else {
      std::string text;
      appendText(text, value);
      appendCell(to, text, tuple.size() == 1);
    }
    to += delimiter;
  }
  to.pop_back();
}

void Encoder::append(std::string& to, const Tuple& tuple) const {
  const std::size_t before = to.size();
  try {
    if (options_.format == Format::JsonLines)
      return appendJsonRecord(to, tuple.fields(), tuple.views(), InvalidText::Refuse);
    isTabular(options_.format) ? appendRow(to, tuple) : appendLine(to, tuple);
  } catch (const Error&) {
    to.resize(before);
    throw;
  }
}

std::string Encoder::header(const TaskContext& context) const {
  std::string text;
  if (!isTabular(options_.format) || !options_.header) return text;
  const std::vector<std::string> fields = incomingFields(context);
  if (fields == std::vector<std::string>{"record"})
    context.logger().warn("its one column is 'record'; for a column for each key of JSON, name the input's 'columns'");
  for (const std::string& field : fields) {
    appendCell(text, field, fields.size() == 1);
    text += &field == &fields.back() ? '\n' : options_.format == Format::Tsv ? '\t' : ',';
  }
  return text;
}

std::string_view Encoder::extension() const {
  return std::array{"", "", ".csv", ".tsv", ".jsonl"}[static_cast<std::size_t>(options_.format)];
}

std::vector<std::string> incomingFields(const TaskContext& context) {
  const std::vector<EdgeInfo> sources = context.sources();
  for (const EdgeInfo& source : sources) {
    if (source.fields == sources.front().fields) continue;
    failFatally("it reads the fields {} from '{}', but {} from '{}'; they must agree", join(sources.front().fields),
                sources.front().fromUnit, join(source.fields), source.fromUnit);
  }
  return sources.front().fields;
}

std::size_t indexOfField(const std::vector<std::string>& fields, const std::string& name, std::string_view option) {
  const auto found = std::ranges::find(fields, name);
  if (found == fields.end())
    failFatally("the option '{}' names '{}', but the fields are {}", option, name, join(fields));
  return static_cast<std::size_t>(found - fields.begin());
}

}  // namespace millrace
