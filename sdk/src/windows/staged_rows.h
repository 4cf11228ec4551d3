#pragma once

#include <millrace/detail/keyed_table.h>
#include <millrace/detail/shortcut.h>

#include <vector>

#include "windows/plain_part.h"

namespace millrace {

/// Adds the tuples that `emit` has left on a stage to a combiner's table: those of one slice, with a scalar key.
class StagedRows {
 public:
  /// All must outlive it.
  StagedRows(detail::Stage& stage, detail::KeyedTable& table, const std::vector<PlainPart>& parts)
      : stage_(stage), table_(table), parts_(parts) {}

  /// Lets the stage, which is empty, take tuples whose types are those of `example`.
  void admit(std::span<const detail::ValueView> example, std::size_t keyField);
  /// Empties the stage into the slice that begins then.
  void addTo(std::int64_t slice);
  /// After the table was cleared.
  void forgetStates() { ++epoch_; }

 private:
  static constexpr std::size_t kRows = 256;
  static constexpr std::size_t kRecentKeys = 1 << 16;

  /// Keys are mostly ids that are close together, so their low bits find a state sooner than the table can.
  struct Recent {
    std::uint64_t key = 0;
    char* states = nullptr;
    std::uint64_t epoch = 0;
  };

  template <class Add>
  void addRows(std::span<const std::uint64_t> words, Add add);

  detail::Stage& stage_;
  detail::KeyedTable& table_;
  const std::vector<PlainPart>& parts_;
  std::vector<ValueType> types_;
  std::size_t keyField_ = 0;
  std::vector<std::uint64_t> words_;
  std::vector<Recent> recent_;
  /// Those of `recent_` that have another are out of date.
  std::uint64_t epoch_ = 1;
  std::int64_t slice_ = 0;
  std::uint64_t rehashes_ = 0;
};

}  // namespace millrace
