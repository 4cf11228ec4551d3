#pragma once

#include <map>
#include <string>
#include <vector>

namespace millrace::web {

struct HttpRequest {
  std::string method;
  /// Its parts between slashes, decoded.
  std::vector<std::string> path;
  std::map<std::string, std::string> query;
  std::string host;
  std::string origin;
  std::string authorization;
  std::string body;

  /// Returns false if `target` is malformed.
  bool setTarget(std::string_view target);
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string type = "application/json";
  /// What the page's own script and style carry.
  std::string nonce{};
};

/// `{"error": message}`.
HttpResponse refusal(int status, const std::string& message);

}  // namespace millrace::web
