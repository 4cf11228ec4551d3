#include "launch/last_words.h"

#include <millrace/detail/packing.h>
#include <unistd.h>

namespace millrace {

void leaveLastWords(int fd, const pb::Failure* failure) {
  std::string words(sizeof(std::uint32_t), '\0');
  if (failure != nullptr) failure->AppendToString(&words);
  detail::store(words.data(), static_cast<std::uint32_t>(words.size() - sizeof(std::uint32_t)));
  [[maybe_unused]] const ssize_t written = ::pwrite(fd, words.data(), words.size(), 0);
}

std::optional<pb::Failure> readLastWords(int fd) {
  constexpr std::uint32_t kLongest = 16 << 20;
  std::uint32_t size = 0;
  if (::pread(fd, &size, sizeof size, 0) != sizeof size || size == 0 || size > kLongest) return std::nullopt;
  std::string words(size, '\0');
  pb::Failure failure;
  if (::pread(fd, words.data(), size, sizeof size) != size || !failure.ParseFromString(words)) return std::nullopt;
  return failure;
}

}  // namespace millrace
