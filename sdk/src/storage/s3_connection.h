#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "proto/storage.pb.h"
#include "storage/patience.h"

namespace millrace {

/// As S3 wants the parts of a URL written.
std::string uriEncoded(std::string_view text, bool keepsSlashes);

/// Sends signed requests through libcurl, which is loaded at the first: most processes never need it, and it would
/// slow the start of each. For one thread at a time.
class S3Connection {
 public:
  struct Request {
    const char* method;
    /// BUCKET or BUCKET/KEY.
    std::string path;
    /// In the order that the signature needs, which libcurl 7.88 does not see to.
    std::map<std::string, std::string> query{};
    std::vector<std::string> headers{};
    std::string_view body{};
  };
  struct Response {
    long status = 0;
    std::string body;
    std::string etag;
  };

  explicit S3Connection(pb::StorageAccess access) : access_(std::move(access)) {}

  /// Throws `StorageOutage` if there is no answer, and gives up once `isCancelled`.
  Response send(const Request& request, const std::function<bool()>& isCancelled);

 private:
  std::string urlOf(const Request& request) const;
  void configure();

  const pb::StorageAccess access_;
  /// Keeps the connection open between requests.
  std::shared_ptr<void> handle_;
};

}  // namespace millrace
