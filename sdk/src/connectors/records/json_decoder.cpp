#include <millrace/detail/arguments.h>
#include <millrace/limits.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "connectors/records/decoder.h"
#include "connectors/records/options.h"
#include "connectors/records/problems.h"

namespace millrace {
namespace {

namespace dom = simdjson::dom;
using detail::ValueView;

bool isSameLoosely(std::string_view key, std::string_view loose) {
  for (const char c : key) {
    if (c == ' ' || c == '_' || c == '-') continue;
    if (loose.empty() || loose.front() != (c >= 'A' && c <= 'Z' ? c | ' ' : c)) return false;
    loose.remove_prefix(1);
  }
  return loose.empty();
}

class JsonDecoder final : public Decoder {
 public:
  explicit JsonDecoder(const ReadOptions& options) : Decoder(options), isWhole_(options.columns.empty()) {
    // The record's own object is one level, and simdjson counts the document as another.
    if (parser_.allocate(simdjson::dom::MINIMAL_DOCUMENT_CAPACITY, limits::kValueDepth + 1) != simdjson::SUCCESS)
      throw std::bad_alloc();
    for (const std::string& name : options.columns)
      columns_.push_back({name, looseName(name), declaredType(options, name)});
    for (const auto& [name, type] : options.types) {
      if (isWhole_) columns_.push_back({name, looseName(name), typeNamed(type)});
    }
    values_.resize(isWhole_ ? 1 : columns_.size());
  }

  bool decode(std::string_view record) override {
    record = trimmed(withoutByteOrderMark(record));
    if (record.empty()) return false;
    const dom::object object = parse(record);
    hasDecoded_ = true;
    if (isWhole_) {
      packer_.clear();
      members_.clear();
      packMembers(object, true);
      values_.front() = {ValueType::Map, packer_.size(), packer_.data()};
    } else {
      takeColumns(object);
    }
    return true;
  }

  std::vector<std::string> unseenColumns() const override {
    std::vector<std::string> names;
    for (const Column& column : columns_) {
      if (hasDecoded_ && !column.wasSeen) names.push_back(column.name);
    }
    return names;
  }

 private:
  struct Column {
    std::string name;
    std::string loose;
    std::optional<ValueType> type;
    std::optional<dom::element> found{};
    std::string storage{};
    bool wasSeen = false;
  };
  using Member = std::pair<std::string_view, dom::element>;

  dom::object parse(std::string_view record) {
    dom::element root;
    const simdjson::error_code error = parser_.parse(record.data(), record.size()).get(root);
    if (error == simdjson::DEPTH_ERROR) failRecord("it is nested deeper than the limit of {}", limits::kValueDepth);
    if (error == simdjson::UTF8_ERROR) failRecord("it is not UTF-8; save it as UTF-8, or set the option 'encoding'");
    if (error == simdjson::NUMBER_ERROR) failRecord("it has a number that is misspelt, or does not fit 64 bits");
    if (!record.starts_with('{') || !record.ends_with('}'))
      failRecord("JSON Lines has one whole object on each line, and this is '{}'", excerpt(record));
    if (error != simdjson::SUCCESS) {
      const auto has = [&](std::string_view text) { return record.find(text) != std::string_view::npos; };
      if (has("}\r{")) failRecord("its lines end in carriage returns alone; save it with line feeds");
      if (has("NaN") || has("Infinity")) failRecord("it has NaN or Infinity, or is otherwise not valid JSON");
      failRecord("it is not valid JSON: {}", simdjson::error_message(error));
    }
    return root.get_object().value_unsafe();
  }

  void takeColumns(dom::object object) {
    for (Column& column : columns_) column.found.reset();
    // Keys mostly come in the order of the columns.
    std::size_t next = 0;
    for (const auto [key, element] : object) {
      for (std::size_t tried = 0; tried < columns_.size(); ++tried) {
        Column& column = columns_[next];
        next = next + 1 == columns_.size() ? 0 : next + 1;
        if (column.name != key) continue;
        if (std::exchange(column.found, element)) failRecord("it has the key '{}' twice", key);
        break;
      }
    }
    ValueView* value = values_.data();
    for (Column& column : columns_) {
      if (!column.found) column.found = search(object, column.loose);
      *value++ = column.found ? valueOf(*column.found, column) : ValueView();
    }
  }

  /// By a key that is spelt another way, or along a path with dots.
  static std::optional<dom::element> search(dom::object object, std::string_view loose) {
    const std::size_t dot = loose.find('.');
    for (const auto [key, element] : object) {
      if (isSameLoosely(key, loose)) return element;
      if (dot != std::string_view::npos && element.is_object() && isSameLoosely(key, loose.substr(0, dot)))
        return search(element.get_object().value_unsafe(), loose.substr(dot + 1));
    }
    return std::nullopt;
  }

  ValueView valueOf(dom::element element, Column& column) {
    column.wasSeen = true;
    const std::optional<ValueView> plain = viewOfPlain(element);
    if (plain && (!column.type || plain->type == column.type || plain->type == ValueType::Null)) return *plain;
    if (!column.type) {
      packer_.clear();
      members_.clear();
      packContents(element);
      column.storage.swap(packer_);
      return {typeOfContainer(element), column.storage.size(), column.storage.data()};
    }
    if (element.is_string()) return convert(plain->bytes(), *column.type, column.name);
    // JSON's numbers are not ambiguous, whatever the options say of text.
    if (plain && element.is_number() && column.type == kAnyNumber) return *plain;
    if (element.is_number() && (column.type == ValueType::Double || column.type == kAnyNumber))
      return detail::viewOf(element.get_double().value_unsafe());
    column.storage = simdjson::minify(element);
    if (element.is_number() && column.type == ValueType::Int) {
      const double number = element.get_double().value_unsafe();
      if (number != std::trunc(number) || std::abs(number) > 0x1p53)
        failRecord("in column '{}', {} is not a whole number of 64 bits", column.name, column.storage);
      return detail::viewOf(static_cast<std::int64_t>(number));
    }
    return convert(column.storage, *column.type, column.name);
  }

  /// None for what has no value of its own: a list, a map, or a number that is too large.
  static std::optional<ValueView> viewOfPlain(dom::element element) {
    switch (element.type()) {
      case dom::element_type::STRING:
        return detail::viewOf(element.get_string().value_unsafe());
      case dom::element_type::INT64:
        return detail::viewOf(element.get_int64().value_unsafe());
      case dom::element_type::DOUBLE:
        return detail::viewOf(element.get_double().value_unsafe());
      case dom::element_type::BOOL:
        return detail::viewOf(element.get_bool().value_unsafe());
      case dom::element_type::NULL_VALUE:
        return ValueView();
      default:
        return std::nullopt;
    }
  }

  static ValueType typeOfContainer(dom::element element) {
    return element.is_array() ? ValueType::List : ValueType::Map;
  }

  void pack(dom::element element) {
    if (const std::optional<ValueView> plain = viewOfPlain(element)) return detail::appendPacked(packer_, *plain);
    detail::appendPacked(packer_, {typeOfContainer(element), 0, nullptr});
    const std::size_t start = packer_.size();
    packContents(element);
    detail::store(&packer_[start - sizeof(std::uint32_t)], static_cast<std::uint32_t>(packer_.size() - start));
  }

  void packContents(dom::element element) {
    if (element.is_object()) return packMembers(element.get_object().value_unsafe(), false);
    dom::array array;
    if (element.get(array) != simdjson::SUCCESS) {
      failRecord("{} does not fit a signed 64-bit integer; declare its type as string or double",
                 simdjson::minify(element));
    }
    for (const dom::element each : array) pack(each);
  }

  void packMembers(dom::object object, bool isRecord) {
    const std::size_t first = members_.size();
    for (const auto [key, element] : object) members_.emplace_back(key, element);
    const std::size_t last = members_.size();
    std::ranges::sort(std::span(members_).subspan(first), {}, &Member::first);
    for (std::size_t at = first; at < last; ++at) {
      const auto [key, element] = members_[at];
      if (at > first && members_[at - 1].first == key) failRecord("it has the key '{}' twice", excerpt(key));
      detail::appendPacked(packer_, detail::viewOf(key));
      Column* typed = nullptr;
      for (Column& column : columns_) typed = isRecord && isSameLoosely(key, column.loose) ? &column : typed;
      typed != nullptr ? detail::appendPacked(packer_, valueOf(element, *typed)) : pack(element);
    }
    members_.resize(first);
  }

  /// The record is one map, and `columns_` only give types.
  const bool isWhole_;
  bool hasDecoded_ = false;
  dom::parser parser_;
  std::vector<Column> columns_;
  std::string packer_;
  /// Those of the objects that are being packed, innermost last.
  std::vector<Member> members_;
};

}  // namespace

std::unique_ptr<Decoder> makeJsonDecoder(const ReadOptions& options) { return std::make_unique<JsonDecoder>(options); }

}  // namespace millrace
