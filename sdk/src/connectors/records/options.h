#pragma once

#include <millrace/fields_declarer.h>
#include <millrace/record_options.h>
#include <millrace/value.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

inline bool isTabular(Format format) { return format == Format::Csv || format == Format::Tsv; }

inline bool isPlainLines(const ReadOptions& options) {
  return options.format == Format::Lines && options.pattern.empty();
}

/// The names of a pattern's groups, in order. Throws if it is no pattern, or has none.
std::vector<std::string> groupsOf(const std::string& pattern);

/// Throws for options that contradict one another, or that cannot work.
void checkOptions(const ReadOptions& options);

/// The same for an input that is not a file, and so has no extension, nor a header to read at submit.
void resolveStreamOptions(ReadOptions& options);

/// The fields that the records become.
std::vector<std::string> fieldsOf(const ReadOptions& options);

/// Declares them, followed by `more`, and the stream of bad records.
void declareRecordStreams(FieldsDeclarer& declarer, const ReadOptions& options,
                          const std::vector<std::string>& more = {});

std::optional<char> delimiterOf(const ReadOptions& options);

/// As a column's type: an integer where it is spelled as one, and else a double.
inline constexpr ValueType kAnyNumber = ValueType::Null;

ValueType typeNamed(const std::string& name);
std::optional<ValueType> declaredType(const ReadOptions& options, std::string_view column);

/// A column's name in lower case, with `_` for the spaces within it and none around it.
std::string tidyName(std::string_view name);
/// Equal for names that differ only in letter case, spaces, `_` and `-`.
std::string looseName(std::string_view name);

}  // namespace millrace
