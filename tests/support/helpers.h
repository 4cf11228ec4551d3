#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/file.h"

namespace millrace::test {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

/// How long any one thing may take. It only bounds a hang, so it is generous.
inline constexpr Duration kPatience = 90s;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

/// Throws if `condition` does not come true in time.
void await(const std::string& what, const std::function<bool()>& condition);

/// The message of the exception that `action` throws, or "(no error)".
std::string errorOf(const std::function<void()>& action);

std::uint64_t numberFromEnvironment(const char* name, std::uint64_t fallback);

std::vector<std::string> linesOf(const std::string& text);
std::vector<std::string> sorted(std::vector<std::string> lines);
void writeFile(const fs::path& path, std::string_view contents);

/// The lines of all part files in `directory`, sorted.
std::vector<std::string> readParts(const fs::path& directory);
std::vector<std::string> namesIn(const fs::path& directory);

/// Seeded text of about `words` words, and the `word<TAB>count` lines that it should give, sorted.
struct Corpus {
  explicit Corpus(int words, int distinct = 5000);
  std::string text;
  std::vector<std::string> counts;
};

class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir() { discard(path_); }

  const fs::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  fs::path path_;
};

}  // namespace millrace::test
