#include "web/http.h"

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <charconv>

#include "client/render_json.h"

namespace millrace::web {
namespace {

bool decode(std::string& text) {
  std::size_t to = 0;
  for (std::size_t at = 0; at < text.size(); ++at, ++to) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      const char* const digits = &text[at + 1];
      if (text.size() - at < 3 || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return false;
      at += 2;
    }
    text[to] = static_cast<char>(byte);
  }
  text.resize(to);
  return true;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  if (!text.empty()) boost::split(parts, text, [=](char c) { return c == separator; });
  return parts;
}

}  // namespace

bool HttpRequest::setTarget(std::string_view target) {
  if (!target.starts_with('/')) return false;
  const std::size_t mark = std::min(target.find('?'), target.size());
  path = split(target.substr(1, mark - 1), '/');
  for (std::string& pair : split(target.substr(std::min(mark + 1, target.size())), '&')) {
    std::ranges::replace(pair, '+', ' ');
    const std::size_t equals = std::min(pair.find('='), pair.size());
    std::string& value = query[pair.substr(0, equals)] = pair.substr(std::min(equals + 1, pair.size()));
    if (!decode(value)) return false;
  }
  return std::ranges::all_of(path, decode);
}

HttpResponse refusal(int status, const std::string& message) { return {status, dump({{"error", message}}, -1)}; }

}  // namespace millrace::web
