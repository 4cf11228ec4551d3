#pragma once

#include <millrace/detail/keyed_table.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace millrace {

/// Stores a keyed table as a series of pieces, each with the keys that changed since the one before.
///
/// Old pieces are retired without being read again. Once they hold much that is outdated, a pass begins: each piece
/// also takes some unchanged keys, in proportion to the changed ones. When every key has been written in the pass, the
/// pieces before it are no longer needed. So each checkpoint costs what changed, and the series stays within a few
/// times the size of the table.
///
/// An entry is a number (twice the key's size, plus 1 if it was erased), the key's packed values, in a scoped
/// table its scope, and unless it was
/// erased the value's size and the value.
class KeyedJournal {
 public:
  /// `seed` tells this task's table from others. Without `tracksChanges` there can be no `writePiece`.
  KeyedJournal(detail::KeyedTable& table, detail::ValueCodec codec, std::uint64_t seed, bool tracksChanges);

  /// Writes the next piece, and returns how many of the series' oldest pieces it retires. If nothing has changed, and
  /// little is outdated, there is no piece, and no result.
  std::optional<std::size_t> writePiece(detail::ByteWriter& out);

  /// To restore: first the number of keys that the table will have, then each piece from the oldest on.
  void reserve(std::size_t keys);
  void readPiece(std::string_view piece);
  /// Takes the keys whose hashes `isWanted` from a piece of another task's series. They count as changed.
  void adoptPiece(std::string_view piece, const std::function<bool(std::uint32_t hash)>& isWanted);

  std::size_t keys() const { return table_.live_; }

 private:
  /// Returns the number of entries.
  template <class IsWanted>
  std::size_t read(std::string_view piece, bool isOwn, const IsWanted& isWanted);
  void write(detail::Slot& slot, detail::ByteWriter& out);
  void writeChanged(detail::ByteWriter& out);
  void beginPass();
  void continuePass(std::size_t entries, detail::ByteWriter& out);

  detail::KeyedTable& table_;
  detail::ValueCodec codec_;
  std::size_t pieces_ = 0;
  std::size_t entries_ = 0;
  /// The keys for which the pieces hold a value.
  std::size_t stored_ = 0;

  /// 1 and 2 in turn.
  std::uint8_t mark_ = 1;
  bool inPass_ = false;
  /// Stored keys that this pass has not written yet.
  std::size_t behind_ = 0;
  std::size_t cursor_ = 0;
  std::uint64_t rehashesSeen_ = 0;
  std::size_t piecesBeforePass_ = 0;
  std::size_t entriesBeforePass_ = 0;
};

}  // namespace millrace
