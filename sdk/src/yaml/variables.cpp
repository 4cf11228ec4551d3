#include "yaml/variables.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <sstream>

#include "base/fail.h"

namespace millrace::yaml {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
/// Around the number of a hidden reference. YAML allows neither in a document.
constexpr char kOpen = '\x02';
constexpr char kClose = '\x03';

}  // namespace

Variables::Variables(std::optional<std::string_view> saved) : readsEnvironment_(!saved) {
  std::istringstream entries{std::string(saved.value_or(""))};
  for (std::string name; std::getline(entries, name, '\0');) std::getline(entries, values_[name], '\0');
}

std::string Variables::saved() const {
  std::string text;
  for (const auto& [name, value] : values_) text += fmt::format("{1}{0}{2}{0}", '\0', name, value);
  return text;
}

std::string Variables::protect(std::string_view document) {
  std::string text;
  for (std::size_t start = document.find("${"); start != kNowhere; start = document.find("${")) {
    // One with a quote or a backslash needs the parser.
    const std::size_t end = std::min(document.find_first_of("}\n\"'\\", start), document.size() - 1);
    text += document.substr(0, document[end] == '}' ? start : end + 1);
    if (document[end] == '}') {
      text += fmt::format("{}{}{}", kOpen, hidden_.size(), kClose);
      hidden_.emplace_back(document.substr(start, end + 1 - start));
    }
    document.remove_prefix(end + 1);
  }
  return text += document;
}

std::string Variables::restore(std::string_view scalar) const {
  std::string text;
  for (std::size_t at = 0; at < scalar.size(); ++at) {
    std::size_t index = SIZE_MAX;
    const char* const end =
        scalar[at] == kOpen ? std::from_chars(scalar.begin() + at + 1, scalar.end(), index).ptr : nullptr;
    if (index < hidden_.size() && end != scalar.end() && *end == kClose) {
      text += hidden_[index];
      at = static_cast<std::size_t>(end - scalar.begin());
    } else {
      text += scalar[at];
    }
  }
  return text;
}

std::string Variables::expand(std::string_view scalar) {
  const std::string written = restore(scalar);
  std::string_view rest = written;
  std::string text;
  for (std::size_t start = rest.find("${"); start != kNowhere; start = rest.find("${")) {
    const bool isEscaped = start > 0 && rest[start - 1] == '$';
    const std::size_t end = isEscaped ? start + 1 : rest.find('}', start);
    if (end == kNowhere) fail("a '${{' has no '}}'; write '$${{' for those two characters");
    text += rest.substr(0, start);
    text += isEscaped ? "{" : valueOf(rest.substr(start + 2, end - start - 2));
    rest.remove_prefix(end + 1);
  }
  return text += rest;
}

std::string Variables::valueOf(std::string_view reference) {
  const std::size_t mark = reference.find(":-");
  const std::string name(reference.substr(0, mark));
  if (name.empty() || !std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }) ||
      reference.find("${") != kNowhere)
    fail("'${{{}}}' is no variable; write ${{NAME}} or ${{NAME:-default}}", reference);
  if (const char* const value = readsEnvironment_ ? std::getenv(name.c_str()) : nullptr) values_[name] = value;
  const auto found = values_.find(name);
  if (mark != kNowhere && (found == values_.end() || found->second.empty()))
    return std::string(reference.substr(mark + 2));
  if (found == values_.end()) throw Unset{name};
  return found->second;
}

}  // namespace millrace::yaml
