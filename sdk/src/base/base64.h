#pragma once

#include <openssl/evp.h>

#include <span>
#include <string>

namespace millrace {

inline std::string toBase64(std::span<const unsigned char> bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  ::EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes.data(), static_cast<int>(bytes.size()));
  return text;
}

}  // namespace millrace
