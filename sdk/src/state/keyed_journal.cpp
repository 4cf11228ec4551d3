#include "state/keyed_journal.h"

#include <algorithm>
#include <array>

#include "values/key.h"

namespace millrace {
namespace {

using detail::Slot;

/// A pass takes at most this many pieces, and begins at the latest after as many.
constexpr std::size_t kPiecesPerPass = 256;
/// So many keys cost next to nothing, so a small table is written whole each time.
constexpr std::size_t kFewKeys = 256;
constexpr std::size_t kLookahead = 16;

}  // namespace

KeyedJournal::KeyedJournal(detail::KeyedTable& table, detail::ValueCodec codec, std::uint64_t seed, bool tracksChanges)
    : table_(table), codec_(std::move(codec)) {
  table.scatter_ = (std::uint64_t{detail::hashWord(seed)} << 32) | detail::hashWord(~seed) | 1;
  table.tracksChanges_ = tracksChanges;
}

void KeyedJournal::write(Slot& slot, detail::ByteWriter& out) {
  const bool isLive = slot.has(Slot::kLive);
  const bool wasStored = slot.storedIn != 0;
  slot.flags &= ~Slot::kChanged;
  if (!isLive && !wasStored) return;
  if (wasStored && slot.storedIn != mark_) --behind_;
  stored_ = stored_ + (isLive ? 1 : 0) - (wasStored ? 1 : 0);
  slot.storedIn = isLive ? mark_ : 0;
  ++entries_;
  const std::string_view key = slot.key();
  out.writeNumber(2 * key.size() + (isLive ? 0 : 1));
  out.writeRaw(key);
  if (table_.ops_.isScoped) out.writeNumber(static_cast<std::uint64_t>(table_.scopeOf(slot)));
  if (isLive) out.writeSizedBy([&] { codec_.write(out, table_.valueOf(slot)); });
}

void KeyedJournal::writeChanged(detail::ByteWriter& out) {
  const std::vector<std::uint32_t>& changed = table_.changed_;
  for (std::size_t i = 0; i < changed.size(); ++i) {
    if (i + kLookahead < changed.size()) __builtin_prefetch(&table_.slotAt(changed[i + kLookahead]), 1);
    write(table_.slotAt(changed[i]), out);
  }
  table_.changed_.clear();
}

void KeyedJournal::beginPass() {
  inPass_ = true;
  mark_ = mark_ == 1 ? 2 : 1;
  behind_ = stored_;
  cursor_ = 0;
  piecesBeforePass_ = pieces_;
  entriesBeforePass_ = entries_;
}

void KeyedJournal::continuePass(std::size_t entries, detail::ByteWriter& out) {
  if (std::exchange(rehashesSeen_, table_.rehashes_) != table_.rehashes_) cursor_ = 0;
  const std::size_t goal = behind_ - std::min(behind_, entries);
  const std::uint8_t oldMark = mark_ == 1 ? 2 : 1;
  // Whether a slot is behind cannot be predicted, so those of a stretch are first picked out without a branch.
  // A table is a whole number of stretches.
  std::array<Slot*, 64> picked{};
  while (behind_ > goal) {
    std::size_t count = 0;
    for (const std::size_t end = cursor_ + picked.size(); cursor_ < end; ++cursor_) {
      picked[count] = &table_.slotAt(cursor_);
      count += picked[count]->storedIn == oldMark ? 1 : 0;
    }
    for (std::size_t i = 0; i < count; ++i) write(*picked[i], out);
  }
}

std::optional<std::size_t> KeyedJournal::writePiece(detail::ByteWriter& out) {
  const std::size_t changes = table_.changed_.size();
  const std::size_t live = table_.live_;
  // After many keys were erased, the old pieces are retired though nothing more changes.
  const std::size_t outdated = entries_ > 2 * live + kFewKeys && changes == 0 ? entries_ - live : 0;
  if (changes == 0 && outdated == 0) return std::nullopt;
  if (!inPass_ && (entries_ + changes > live + live / 4 || pieces_ >= kPiecesPerPass || stored_ <= kFewKeys))
    beginPass();
  writeChanged(out);
  ++pieces_;
  if (inPass_) continuePass(std::max({2 * changes, outdated / 16, live / kPiecesPerPass, kFewKeys}), out);

  if (!inPass_ || behind_ > 0) return 0;
  inPass_ = false;
  pieces_ -= piecesBeforePass_;
  entries_ -= entriesBeforePass_;
  return piecesBeforePass_;
}

void KeyedJournal::reserve(std::size_t keys) { table_.rehash(keys + 1); }

template <class IsWanted>
std::size_t KeyedJournal::read(std::string_view piece, bool isOwn, const IsWanted& isWanted) {
  struct Entry {
    detail::CurrentKey key;
    std::optional<std::string_view> value;
  };
  const auto restore = [&](const Entry& entry) {
    if (!isOwn) {
      if (!entry.value) return void(table_.erase(entry.key));
      detail::ByteReader value(*entry.value);
      return codec_.read(value, table_.obtain(entry.key));
    }
    const std::size_t home = table_.homeOf(entry.key.hash);
    Slot& slot = table_.slotAt(entry.value ? table_.claim(entry.key, home) : table_.probe(entry.key, home));
    if (slot.flags == 0) return;
    slot.storedIn = entry.value ? mark_ : 0;
    if (!entry.value) return table_.eraseValue(slot);
    detail::ByteReader value(*entry.value);
    codec_.read(value, table_.valueOf(slot));
  };

  // Each entry waits here while its slot is being fetched.
  std::array<Entry, kLookahead> ahead;
  std::size_t count = 0;
  for (detail::ByteReader in(piece); in.remaining() > 0;) {
    const std::uint64_t head = in.readNumber();
    Entry next{detail::storedKey(in.readRaw(head / 2)), std::nullopt};
    const bool wanted = isWanted(next.key.hash);
    if (table_.ops_.isScoped) next.key = next.key.at(static_cast<std::int64_t>(in.readNumber()));
    if (head % 2 == 0) next.value = in.readSized();
    if (!wanted) continue;
    table_.prefetchExactly(next.key.hash);
    Entry& entry = ahead[count % kLookahead];
    if (count++ >= kLookahead) restore(entry);
    entry = next;
  }
  for (std::size_t i = count - std::min(count, kLookahead); i < count; ++i) restore(ahead[i % kLookahead]);
  return count;
}

void KeyedJournal::readPiece(std::string_view piece) {
  entries_ += read(piece, true, [](std::uint32_t /*hash*/) { return true; });
  ++pieces_;
  stored_ = table_.live_;
}

void KeyedJournal::adoptPiece(std::string_view piece, const std::function<bool(std::uint32_t)>& isWanted) {
  read(piece, false, isWanted);
}

}  // namespace millrace
