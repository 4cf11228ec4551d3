#include "base/secrets.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <string_view>

namespace millrace {

bool namesSecret(const std::string& name) {
  std::string text = boost::to_lower_copy(name);
  const bool isKey = text.ends_with("key") || text.find("key=") != std::string::npos;
  std::erase_if(text, [](char c) { return c == '-' || c == '_' || c == '.'; });
  return isKey || std::ranges::any_of(
                      std::initializer_list<std::string_view>{"pass", "pwd", "secret", "token", "credential", "auth",
                                                              "bearer", "apikey", "accesskey", "privatekey", "keypem",
                                                              "jaas", "signature", "hook"},
                      [&](std::string_view word) { return text.find(word) != std::string::npos; });
}

std::string masked(const std::string& name, const std::string& value) {
  constexpr std::size_t kLongest = 500;
  // Such as `password=...` in a connection string, `--token ...` in a command, or `user:password@host` in a URL.
  const bool hasParts = value.find_first_of("=: ") != std::string::npos;
  const bool hasLogin = value.find('@') != std::string::npos && value.find(':') < value.rfind('@');
  const bool isSecret = namesSecret(name) || (hasParts && namesSecret(value)) || hasLogin;
  return isSecret && !value.empty() ? "***" : value.size() > kLongest ? value.substr(0, kLongest) + "..." : value;
}

}  // namespace millrace
