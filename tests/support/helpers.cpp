#include "tests/support/helpers.h"

#include <algorithm>
#include <random>
#include <sstream>
#include <thread>

#include "base/fail.h"
#include "base/process.h"
#include "base/text.h"

namespace millrace::test {

void await(const std::string& what, const std::function<bool()>& condition) {
  for (const Time deadline = Clock::now() + kPatience; !condition(); std::this_thread::sleep_for(5ms)) {
    if (Clock::now() > deadline) fail("gave up waiting for {}", what);
  }
}

std::string errorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "(no error)";
}

std::uint64_t numberFromEnvironment(const char* name, std::uint64_t fallback) {
  const std::string text = environmentValue(name);
  return text.empty() ? fallback : std::stoull(text);
}

std::vector<std::string> linesOf(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::vector<std::string> sorted(std::vector<std::string> lines) {
  std::ranges::sort(lines);
  return lines;
}

void writeFile(const fs::path& path, std::string_view contents) {
  makeDirectories(path.parent_path());
  File(path, O_WRONLY | O_CREAT | O_TRUNC).write(contents);
}

std::vector<std::string> readParts(const fs::path& directory) {
  std::string text;
  for (const fs::path& file : listDirectory(directory)) {
    if (file.filename().string().starts_with("part-")) text += readFile(file);
  }
  return sorted(linesOf(text));
}

std::vector<std::string> namesIn(const fs::path& directory) {
  std::vector<std::string> names;
  for (const fs::path& entry : listDirectory(directory)) names.push_back(entry.filename());
  return names;
}

Corpus::Corpus(int words, int distinct) {
  std::mt19937 random(static_cast<unsigned>(words));
  std::map<std::string, int> tally;
  for (int i = 0; i < words; ++i) {
    const auto rank = random() % (1 + random() % static_cast<unsigned>(distinct));
    const std::string word = std::string(rank % 23, rank % 7 == 0 ? '\xe9' : 'w') + std::to_string(rank);
    ++tally[word];
    text += word + (random() % 8 == 0 ? "\n" : random() % 5 == 0 ? " \t" : " ");
  }
  for (const auto& [word, count] : tally) counts.push_back(fmt::format("{}\t{}", word, count));
  std::ranges::sort(counts);
}

TempDir::TempDir() : path_(fs::temp_directory_path() / ("millrace-test-" + randomHex(12))) {
  makePrivateDirectory(path_);
}

}  // namespace millrace::test
