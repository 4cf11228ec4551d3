#include "connectors/multilang/child_json.h"

#include <millrace/limits.h>

#include <charconv>
#include <utility>

#include "base/fail.h"
#include "connectors/records/json_writer.h"

namespace millrace {
namespace {

class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  bool isAtEnd() { return skipSpace().empty(); }

  bool read(Value& value, int depth) {
    // A message and its tuple are two levels.
    if (depth > limits::kValueDepth + 2) fail("a value is nested deeper than the limit of {}", limits::kValueDepth);
    if (skipSpace().starts_with('"')) return readAs<std::string>(value, [&](auto& text) { return readString(text); });
    if (take("[")) {
      return readAs<List>(
          value, [&](List& list) { return readItems("]", [&] { return read(list.emplace_back(), depth + 1); }); });
    }
    if (take("{")) {
      return readAs<Map>(value, [&](Map& map) {
        return readItems("}", [&] {
          std::string key;
          return readString(key) && take(":") && read(map[key], depth + 1);
        });
      });
    }
    for (const bool truth : {true, false}) {
      if (take(truth ? "true" : "false")) return value = truth, true;
    }
    return take("null") ? (value = nullptr, true) : readNumber(value);
  }

 private:
  std::string_view skipSpace() {
    while (!rest_.empty() && static_cast<unsigned char>(rest_.front()) <= ' ') rest_.remove_prefix(1);
    return rest_;
  }
  bool take(std::string_view word) {
    if (!skipSpace().starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  template <class T, class Fill>
  static bool readAs(Value& value, Fill fill) {
    T content;
    const bool isValid = fill(content);
    value = std::move(content);
    return isValid;
  }

  template <class ReadItem>
  bool readItems(std::string_view close, ReadItem readItem) {
    if (take(close)) return true;
    do {
      if (!readItem()) return false;
    } while (take(","));
    return take(close);
  }

  bool readNumber(Value& value) {
    double number = 0;
    std::int64_t whole = 0;
    const auto asDouble = std::from_chars(rest_.begin(), rest_.end(), number);
    const auto asWhole = std::from_chars(rest_.begin(), rest_.end(), whole);
    if (asDouble.ec == std::errc::invalid_argument) return false;
    const bool isWhole = asWhole.ptr == asDouble.ptr;
    const std::string_view text(rest_.begin(), asDouble.ptr);
    if ((isWhole ? asWhole : asDouble).ec != std::errc())
      fail("the number {} does not fit 64 bits", text.substr(0, 60));
    value = isWhole ? Value(whole) : Value(number);
    rest_.remove_prefix(text.size());
    return true;
  }

  std::optional<std::uint32_t> readHex() {
    std::uint32_t code = 0;
    if (rest_.size() < 4 || std::from_chars(rest_.begin(), rest_.begin() + 4, code, 16).ptr != rest_.begin() + 4)
      return std::nullopt;
    rest_.remove_prefix(4);
    return code;
  }

  bool readCharacter(std::string& text) {
    std::optional<std::uint32_t> code = readHex();
    if (code >= 0xD800 && code < 0xDC00 && rest_.starts_with("\\u")) {
      const std::string_view before = std::exchange(rest_, rest_.substr(2));
      const std::optional<std::uint32_t> low = readHex();
      if (low >= 0xDC00 && low < 0xE000) {
        code = 0x10000 + ((*code - 0xD800) << 10) + (*low - 0xDC00);
      } else {
        rest_ = before;
      }
    }
    if (!code) return false;
    const bool isByte = *code < 0x80 || (*code >= 0xDC80 && *code <= 0xDCFF);
    const int more = isByte ? 0 : *code < 0x800 ? 1 : *code < 0x10000 ? 2 : 3;
    text += static_cast<char>(isByte ? *code : (0xFF80U >> more) | *code >> 6 * more);
    for (int part = more - 1; part >= 0; --part) text += static_cast<char>(0x80 | (*code >> 6 * part & 0x3F));
    return true;
  }

  bool readString(std::string& text) {
    if (!take("\"")) return false;
    while (true) {
      std::size_t plain = 0;
      while (plain < rest_.size() && rest_[plain] != '"' && rest_[plain] != '\\') ++plain;
      text += rest_.substr(0, plain);
      rest_.remove_prefix(plain);
      if (take("\"")) return true;
      if (rest_.size() < 2) return false;
      const char letter = rest_[1];
      rest_.remove_prefix(2);
      const std::size_t known = std::string_view("\"\\/bfnrt").find(letter);
      if (known != std::string_view::npos) {
        text += "\"\\/\b\f\n\r\t"[known];
      } else if (letter != 'u' || !readCharacter(text)) {
        return false;
      }
    }
  }

  std::string_view rest_;
};

}  // namespace

std::optional<Value> readChildJson(std::string_view text) {
  Reader reader(text);
  Value value;
  if (!reader.read(value, 0) || !reader.isAtEnd()) return std::nullopt;
  return value;
}

std::string jsonOf(const Value& value) {
  std::string storage;
  std::string json;
  appendJson(json, detail::viewOf(value, storage), InvalidText::Escape);
  return json;
}

}  // namespace millrace
