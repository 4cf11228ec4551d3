#include "master/zookeeper/cipher.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <boost/algorithm/hex.hpp>
#include <memory>

#include "base/fail.h"
#include "base/sha256.h"

namespace millrace::zookeeper {
namespace {

constexpr int kNonceBytes = 12;
constexpr int kTagBytes = 16;
constexpr std::size_t kContentsAt = 1 + kNonceBytes;

const unsigned char* bytesOf(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

/// Works in place on a whole node. Returns false if its tag is wrong.
bool crypt(bool encrypts, const std::string& key, std::string_view path, std::string& node) {
  const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> owner(::EVP_CIPHER_CTX_new(), ::EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* const context = owner.get();
  auto* const contents = reinterpret_cast<unsigned char*>(&node[kContentsAt]);
  const auto size = static_cast<int>(node.size() - kContentsAt - kTagBytes);
  unsigned char* const tag = contents + size;
  int written = 0;
  return ::EVP_CipherInit_ex(context, ::EVP_aes_256_gcm(), nullptr, bytesOf(key), contents - kNonceBytes,
                             encrypts ? 1 : 0) == 1 &&
         ::EVP_CipherUpdate(context, nullptr, &written, bytesOf(path), static_cast<int>(path.size())) == 1 &&
         ::EVP_CipherUpdate(context, contents, &written, contents, size) == 1 &&
         (encrypts || ::EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, kTagBytes, tag) == 1) &&
         ::EVP_CipherFinal_ex(context, tag, &written) == 1 &&
         (!encrypts || ::EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, kTagBytes, tag) == 1);
}

}  // namespace

Cipher::Cipher(const ClusterKey& key) {
  for (const std::string& secret : key.secrets())
    keys_.push_back(boost::algorithm::unhex(sha256Of("zookeeper contents " + secret)));
}

std::string Cipher::close(std::string_view path, std::string_view contents) const {
  std::string node(kContentsAt, kFormat);
  node.append(contents).append(kTagBytes, '\0');
  if (::RAND_bytes(reinterpret_cast<unsigned char*>(&node[1]), kNonceBytes) != 1 ||
      !crypt(true, keys_.front(), path, node))
    fail("cannot encrypt '{}' for ZooKeeper", path);
  return node;
}

Cipher::Opened Cipher::open(std::string_view path, std::string_view closed) const {
  if (closed.size() < kContentsAt + kTagBytes || closed.front() != kFormat)
    fail("the node '{}' in ZooKeeper is damaged, or is from a newer Millrace", path);
  for (const std::string& key : keys_) {
    std::string node(closed);
    if (crypt(false, key, path, node))
      return {node.substr(kContentsAt, node.size() - kContentsAt - kTagBytes), &key != &keys_.front()};
  }
  fail("the node '{}' in ZooKeeper is damaged, or was written with another cluster key", path);
}

}  // namespace millrace::zookeeper
