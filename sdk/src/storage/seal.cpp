#include "storage/seal.h"

#include <millrace/detail/packing.h>
#include <xxhash.h>

#include "base/fail.h"

namespace millrace {
namespace {

constexpr std::string_view kMagic = "MILLRACE";
constexpr std::size_t kFormatAt = kMagic.size();
constexpr std::size_t kChecksumAt = kFormatAt + sizeof kCheckpointFormat;
constexpr std::size_t kMessageAt = kChecksumAt + sizeof(std::uint64_t);

}  // namespace

std::uint64_t checksumOf(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string seal(const google::protobuf::MessageLite& message) {
  std::string sealed(kMagic);
  sealed.resize(kMessageAt);
  if (!message.AppendToString(&sealed)) fail("a checkpoint's description is too large to store");
  detail::store(&sealed[kFormatAt], kCheckpointFormat);
  detail::store(&sealed[kChecksumAt], checksumOf(std::string_view(sealed).substr(kMessageAt)));
  return sealed;
}

void unseal(std::string_view sealed, google::protobuf::MessageLite& message, std::string_view what) {
  if (sealed.size() < kMessageAt || !sealed.starts_with(kMagic)) fail("{} is damaged, or is not Millrace's", what);
  const auto format = detail::load<std::uint32_t>(&sealed[kFormatAt]);
  if (format != kCheckpointFormat)
    fail("{} has format {}, and this Millrace reads format {}", what, format, kCheckpointFormat);
  const std::string_view body = sealed.substr(kMessageAt);
  if (detail::load<std::uint64_t>(&sealed[kChecksumAt]) != checksumOf(body) ||
      !message.ParseFromArray(body.data(), static_cast<int>(body.size()))) {
    fail("{} is damaged: its checksum is wrong", what);
  }
}

}  // namespace millrace
