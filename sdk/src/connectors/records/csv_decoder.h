#pragma once

#include <string>
#include <vector>

#include "connectors/records/csv_header.h"
#include "connectors/records/decoder.h"

namespace millrace {

class CsvDecoder final : public Decoder {
 public:
  /// Throws if the header lacks a column of the options.
  CsvDecoder(const ReadOptions& options, CsvHeader header);

  const CsvHeader& header() const { return header_; }
  std::vector<std::string> fields() const;

  bool decode(std::string_view record) override;
  bool decode(const CsvRow& row);

 private:
  struct Column {
    std::string field;
    std::size_t cell;
    ValueType type = ValueType::String;
  };

  void findColumns(const ReadOptions& options);
  void check(const CsvRow& row) const;

  CsvHeader header_;
  bool trims_;
  std::vector<Column> columns_;
  CsvRow row_;
  std::string unquoted_;
};

}  // namespace millrace
