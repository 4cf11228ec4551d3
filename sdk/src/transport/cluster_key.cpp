#include "transport/cluster_key.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zmq.h>

#include <array>
#include <ranges>
#include <sstream>

#include "base/fail.h"

namespace millrace {
namespace {

constexpr std::size_t kKeyCharacters = 40;
constexpr std::string_view kFormat = "millrace-key-1";
constexpr std::string_view kReplaced = "replaces";
using KeyText = std::array<char, kKeyCharacters + 1>;

}  // namespace

ClusterKey::ClusterKey(std::string secret) : secrets_{std::move(secret)} {
  const std::string& own = secrets_.front();
  KeyText derived{};
  if (own.size() != kKeyCharacters || own.find('\0') != std::string::npos ||
      ::zmq_curve_public(derived.data(), own.c_str()) != 0) {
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
  std::istringstream words(contents.substr(std::min(start, contents.size())));
  words >> format >> secret;
  try {
    if (format != kFormat) fail("it does not start with '{}'", kFormat);
    ClusterKey key(secret);
    while (words >> format >> secret && format == kReplaced) key.secrets_.push_back(secret);
    return key;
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

void ClusterKey::replace(const fs::path& file) {
  // In case it is replaced again before a master has seen it.
  constexpr int kKeptSecrets = 8;
  const ClusterKey former = load(file);
  std::string contents = fmt::format("{} {}\n", kFormat, generate().secret());
  for (const std::string& secret : former.secrets() | std::views::take(kKeptSecrets))
    contents += fmt::format("{} {}\n", kReplaced, secret);
  const fs::path real = fs::canonical(file);
  struct stat status{};
  if (::stat(real.c_str(), &status) != 0) failWithErrno("cannot read '{}'", file.string());
  replaceFile(real, contents, 0600);
  if (::geteuid() == 0 && ::chown(real.c_str(), status.st_uid, status.st_gid) != 0)
    failWithErrno("cannot give '{}' back to its owner", file.string());
}

}  // namespace millrace
