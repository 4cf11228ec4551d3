#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::yaml {

/// Puts values in place of `${NAME}` and `${NAME:-default}`. That happens after parsing, so a value is only ever text.
class Variables {
 public:
  /// Thrown for one that has neither a value nor a default.
  struct Unset {
    std::string name;
  };

  /// From the environment, or in a worker from what the submitter's `saved` gave.
  explicit Variables(std::optional<std::string_view> saved = std::nullopt);

  /// Hides the references in a document from the parser, to which their braces would mean something.
  std::string protect(std::string_view document);
  /// For a scalar of a protected document. Throws `Error` for a reference that is misspelt.
  std::string expand(std::string_view scalar);
  /// A scalar as it was written.
  std::string restore(std::string_view scalar) const;

  /// The values that were used.
  std::string saved() const;

 private:
  std::string valueOf(std::string_view reference);

  const bool readsEnvironment_;
  std::map<std::string, std::string> values_;
  std::vector<std::string> hidden_;
};

}  // namespace millrace::yaml
