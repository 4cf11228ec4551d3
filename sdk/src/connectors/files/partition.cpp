#include "connectors/files/partition.h"

#include <fmt/core.h>
#include <xxhash.h>

#include "connectors/records/encoder.h"
#include "connectors/records/utf8.h"

namespace millrace {
namespace {

/// Hive's spelling, which Spark and DuckDB read too.
constexpr std::string_view kNull = "__HIVE_DEFAULT_PARTITION__";
constexpr std::size_t kLongestName = 200;

void appendEscaped(std::string& to, std::string_view text, bool escapesFirst) {
  std::optional<bool> isText;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= 0x80 && !isText) isText = isUtf8(text);
    const bool isPlain = byte >= 0x80 ? *isText : std::isalnum(byte) != 0 || c == '-' || c == '_' || c == '.';
    if (std::exchange(escapesFirst, false) || !isPlain) {
      to += fmt::format("%{:02X}", byte);
    } else {
      to += c;
    }
  }
}

}  // namespace

void namePartition(std::string& directory, const Tuple& tuple, const std::vector<std::size_t>& fields) {
  directory.clear();
  for (const std::size_t field : fields) {
    const std::size_t start = directory.size();
    const std::string& name = tuple.fields()[field];
    appendEscaped(directory, std::string_view(name).substr(0, kLongestName / 4), name.starts_with('.'));
    std::string text;
    appendText(text, tuple.views()[field]);
    appendEscaped(directory += '=', tuple.isNull(field) ? kNull : text, text == kNull);
    if (directory.size() - start > kLongestName) {
      std::size_t cut = start + kLongestName;
      while ((directory[cut] & 0xC0) == 0x80 || directory[cut - 1] == '%' || directory[cut - 2] == '%') --cut;
      directory.resize(cut);
      directory += fmt::format("~{:016x}", XXH3_64bits(text.data(), text.size()));
    }
    directory += '/';
  }
}

}  // namespace millrace
