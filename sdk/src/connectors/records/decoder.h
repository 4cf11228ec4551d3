#pragma once

#include <millrace/detail/packing.h>
#include <millrace/record_options.h>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "connectors/records/number_parser.h"
#include "connectors/records/time_parser.h"

namespace millrace {

/// Turns the text of one record into values.
class Decoder {
 public:
  /// For records that come one by one, with no header.
  static std::unique_ptr<Decoder> make(const ReadOptions& options);

  virtual ~Decoder() = default;

  /// Returns false for a record that is empty. Throws `Malformed`.
  virtual bool decode(std::string_view record) = 0;

  /// After `decode`: throws `Malformed` if a required column has no value.
  void checkRequired() const;

  /// The columns that were asked for, and that none of the records so far has had.
  virtual std::vector<std::string> unseenColumns() const { return {}; }

  /// They last until the next `decode`, and as long as its text.
  std::span<const detail::ValueView> values() const { return values_; }

 protected:
  explicit Decoder(const ReadOptions& options) : numbers_(options.decimalMark), times_(options) {}

  void require(const std::vector<std::string>& columns, const std::vector<std::string>& fields);

  /// `text` as a value of the type that was declared for `column`.
  detail::ValueView convert(std::string_view text, ValueType type, std::string_view column);

  std::vector<detail::ValueView> values_;
  NumberParser numbers_;

 private:
  detail::ValueView parse(std::string_view text, ValueType type);

  TimeParser times_;
  std::vector<std::pair<std::size_t, std::string>> required_;
};

std::unique_ptr<Decoder> makeJsonDecoder(const ReadOptions& options);
std::unique_ptr<Decoder> makePatternDecoder(const ReadOptions& options);

}  // namespace millrace
