// The word count with no engine: one thread, the SDK's word splitter, and absl::flat_hash_map.
#include <absl/container/flat_hash_map.h>
#include <millrace/words.h>

#include <cstdint>
#include <fstream>
#include <iostream>
#include <string>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: bench_plain_loop INPUT OUTPUT\n";
    return 2;
  }
  absl::flat_hash_map<std::string, std::int64_t> counts;
  std::ifstream input(argv[1], std::ios::binary);
  for (std::string line; std::getline(input, line);) {
    millrace::forEachWord(line, [&](std::string_view word) { ++counts[absl::string_view(word.data(), word.size())]; });
  }
  std::ofstream output(argv[2], std::ios::binary);
  for (const auto& [word, count] : counts) output << word << '\t' << count << '\n';
  output.close();
  return input.eof() && output ? 0 : 1;
}
