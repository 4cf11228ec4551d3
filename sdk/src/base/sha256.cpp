#include "base/sha256.h"

// The EVP interface would load OpenSSL's providers, which costs each process 3 MB and several milliseconds.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <array>

#include "base/text.h"

namespace millrace {

std::string sha256OfParts(const std::function<std::string_view()>& next) {
  SHA256_CTX context;
  SHA256_Init(&context);
  for (std::string_view part = next(); !part.empty(); part = next()) SHA256_Update(&context, part.data(), part.size());
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(digest.data(), &context);
  return toHex({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

std::string sha256OfFile(const fs::path& path) {
  const File file(path, O_RDONLY);
  std::string buffer(std::size_t{64} << 10, '\0');
  std::uint64_t offset = 0;
  return sha256OfParts([&] {
    const std::size_t count = file.readAt(offset, std::span(buffer));
    offset += count;
    return std::string_view(buffer).substr(0, count);
  });
}

std::string sha256Of(std::string_view bytes) {
  return sha256OfParts([&] { return std::exchange(bytes, {}); });
}

}  // namespace millrace
