#pragma once

#include <string>
#include <vector>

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
  /// Writes a new key into `file`, which keeps its owner.
  static void replace(const fs::path& file);

  const std::string& secret() const { return secrets_.front(); }
  const std::string& publicKey() const { return public_; }
  /// This key's secret, and then those that it replaced. They admit nobody, and only open what was stored with them.
  const std::vector<std::string>& secrets() const { return secrets_; }

 private:
  std::vector<std::string> secrets_;
  std::string public_;
};

}  // namespace millrace
