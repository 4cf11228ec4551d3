#include "transport/cluster_key.h"

#include <zmq.h>

#include <array>
#include <sstream>

#include "base/fail.h"

namespace millrace {
namespace {

constexpr std::size_t kKeyCharacters = 40;
constexpr std::string_view kFormat = "millrace-key-1";
using KeyText = std::array<char, kKeyCharacters + 1>;

}  // namespace

ClusterKey::ClusterKey(std::string secret) : secret_(std::move(secret)) {
  KeyText derived{};
  if (secret_.size() != kKeyCharacters || secret_.find('\0') != std::string::npos ||
      ::zmq_curve_public(derived.data(), secret_.c_str()) != 0) {
    fail("the key is not {} characters of Z85", kKeyCharacters);
  }
  public_ = derived.data();
}

ClusterKey ClusterKey::generate() {
  KeyText publicKey{};
  KeyText secret{};
  if (::zmq_curve_keypair(publicKey.data(), secret.data()) != 0) failWithErrno("cannot make a CURVE key");
  return ClusterKey(secret.data());
}

ClusterKey ClusterKey::load(const fs::path& file) {
  if (!fs::exists(file)) {
    fail(
        "there is no cluster key at '{}'. Start a cluster here with 'millrace up', or copy the key from the master's "
        "host and name it with --key-file",
        file.string());
  }
  // Tolerates what an editor or a paste may add around the two words.
  const std::string contents = File(file, O_RDONLY).readAt(0, 4096);
  const std::size_t start = contents.find(kFormat);
  std::string format;
  std::string secret;
  if (start != std::string::npos) std::istringstream(contents.substr(start)) >> format >> secret;
  try {
    if (format != kFormat) fail("it does not start with '{}'", kFormat);
    return ClusterKey(secret);
  } catch (const Error& error) {
    fail("'{}' is not a cluster key: {}", file.string(), error.what());
  }
}

ClusterKey ClusterKey::loadOrCreate(const fs::path& file) {
  if (!fs::exists(file)) {
    makePrivateDirectory(fs::absolute(file).parent_path());
    createFile(file, fmt::format("{} {}\n", kFormat, generate().secret()), 0600);
  }
  return load(file);
}

}  // namespace millrace
