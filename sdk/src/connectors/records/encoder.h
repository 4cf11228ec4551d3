#pragma once

#include <millrace/record_options.h>
#include <millrace/task_context.h>
#include <millrace/tuple.h>

#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// Turns tuples into the text of records, without a line end.
class Encoder {
 public:
  explicit Encoder(WriteOptions options) : options_(options) {}

  /// Throws for a value that the format cannot hold, and then appends nothing.
  void append(std::string& to, const Tuple& tuple) const;

  /// What starts a file of what the task reads, with its line end. Throws for a table of streams that differ.
  std::string header(const TaskContext& context) const;

  /// Such as `.csv`.
  std::string_view extension() const;

 private:
  void appendCell(std::string& to, std::string_view text, bool isAlone) const;
  void appendRow(std::string& to, const Tuple& tuple) const;

  WriteOptions options_;
};

/// A value as people read it: a string as it is, null as nothing, bytes in hexadecimal, and a list or map as JSON.
void appendText(std::string& to, const detail::ValueView& value);

/// The fields of the streams that an output reads. Throws unless they agree.
std::vector<std::string> incomingFields(const TaskContext& context);

/// The index of `name` in `fields`. Throws, naming `option`, if it is not there.
std::size_t indexOfField(const std::vector<std::string>& fields, const std::string& name, std::string_view option);

}  // namespace millrace
