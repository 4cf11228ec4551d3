#pragma once

#include <millrace/record_options.h>
#include <millrace/value.h>

#include <memory>
#include <string>
#include <string_view>

#include "connectors/records/spelled_time.h"

namespace cctz {
class time_zone;
}

namespace millrace {

/// Reads times as people spell them. Throws `Malformed` for what is none, and `Error` for what is ambiguous.
class TimeParser {
 public:
  /// Throws for an unknown zone.
  explicit TimeParser(const ReadOptions& options);

  Timestamp parse(std::string_view text);

 private:
  Timestamp fromNumber(std::string_view text) const;
  Timestamp fromLocal(Timestamp local, std::string_view text) const;

  DateOrders order_;
  ReadOptions::EpochUnit unit_;
  std::string pattern_;
  std::shared_ptr<cctz::time_zone> zone_;
  bool isUtc_;
};

}  // namespace millrace
