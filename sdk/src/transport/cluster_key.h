#pragma once

#include <string>

#include "base/file.h"

namespace millrace {

/// The one CURVE key pair that every member and client of a cluster holds.
class ClusterKey {
 public:
  /// `secret` is 40 characters of Z85.
  explicit ClusterKey(std::string secret);

  static ClusterKey generate();
  static ClusterKey load(const fs::path& file);
  static ClusterKey loadOrCreate(const fs::path& file);

  const std::string& secret() const { return secret_; }
  const std::string& publicKey() const { return public_; }

 private:
  std::string secret_;
  std::string public_;
};

}  // namespace millrace
