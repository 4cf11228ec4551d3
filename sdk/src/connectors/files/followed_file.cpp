#include "connectors/files/followed_file.h"

#include <xxhash.h>

#include "base/fail.h"
#include "connectors/files/compression.h"
#include "connectors/files/file_source.h"

namespace millrace {
namespace {

constexpr std::size_t kHeadBytes = 1024;
constexpr std::uint64_t kTailBytes = 256;

std::uint64_t hashOf(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace

/// Ends only when told to, and gives nothing that was read after the file was truncated.
class FollowedFile::Source final : public FileSource {
 public:
  explicit Source(const FollowedFile& owner) : FileSource(owner.file_, 0), owner_(owner) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    size_ = owner_.identity.size();
    buffer = clip(buffer);
    if (buffer.empty()) return isComplete ? std::optional<std::size_t>(0) : std::nullopt;
    if (!peek(buffer) || !owner_.continues(owner_.identity)) return std::nullopt;
    offset_ += buffer.size();
    return buffer.size();
  }

  bool isComplete = false;

 private:
  const FollowedFile& owner_;
};

FollowedFile::FollowedFile(const std::string& path)
    : file_(std::make_shared<File>(path, O_RDONLY)),
      isCompressed_(millrace::isCompressed(file_->readAt(0, kMagicBytes))) {
  identity.set_inode(refresh().st_ino);
  identity.set_path(path);
  identity.set_first_path(path);
}

const struct stat& FollowedFile::refresh() {
  if (::fstat(file_->fd(), &status_) == 0) return status_;
  // Over NFS, that is how a file looks that another host has deleted.
  if (errno != ESTALE) failWithErrno("cannot read '{}'", identity.path());
  status_.st_nlink = 0;
  return status_;
}

std::string FollowedFile::readHead() const {
  if (!isCompressed_) return file_->readAt(0, kHeadBytes);
  const auto source = decompressed(std::make_unique<FileSource>(file_, file_->size()), identity.path());
  std::string head(kHeadBytes, '\0');
  std::size_t filled = 0;
  for (std::size_t size = 1; size > 0 && filled < kHeadBytes; filled += size)
    size = source->read(std::span(head).subspan(filled)).value();
  return head.substr(0, filled);
}

std::uint64_t FollowedFile::hashTail(std::uint64_t size) const {
  return hashOf(file_->readAt(size - std::min(size, kTailBytes), std::min(size, kTailBytes)));
}

bool FollowedFile::startsLike(const pb::FollowedFile& known) const {
  return hashOf(readHead().substr(0, known.head_size())) == known.head();
}

bool FollowedFile::continues(const pb::FollowedFile& known) const {
  return hashTail(known.size()) == known.tail() && startsLike(known);
}

bool FollowedFile::update() {
  const auto size = static_cast<std::uint64_t>(status_.st_size);
  const timespec before = std::exchange(updatedFor_, status_.st_mtim);
  if (size == identity.size() && before.tv_sec == updatedFor_.tv_sec && before.tv_nsec == updatedFor_.tv_nsec)
    return true;
  // The new look comes first, so that a truncation in between is not missed.
  const std::string head = readHead();
  const std::uint64_t tail = hashTail(size);
  if (identity.size() > 0 && (size < identity.size() || !continues(identity))) return false;
  identity.set_head_size(static_cast<std::uint32_t>(head.size()));
  identity.set_head(hashOf(head));
  identity.set_size(size);
  identity.set_tail(tail);
  return true;
}

bool FollowedFile::hasWork(bool isComplete) const {
  return drainedAt_ != identity.size() || (isComplete && endsWithinRecord_);
}

bool FollowedFile::pump(const FileInput::Options& options, RecordEmitter& emitter, int& budget, bool isComplete) {
  if (!reader_) {
    // Decompression cannot wait for more, so it takes the file as it is.
    source_ = isCompressed_ ? nullptr : new Source(*this);
    std::unique_ptr<ByteSource> source(source_ != nullptr ? source_ : new FileSource(file_, identity.size()));
    reader_ = readRecords(options, std::move(source), identity.path(), isCompressed_);
    reader_->resumeAt(position);
  }
  if (source_ != nullptr) source_->isComplete = isComplete;
  if (reader_->name() != identity.path()) reader_->rename(identity.path());
  clock->select();
  const RecordReader::Status result = emitter.pump(*reader_, budget);
  if (reader_->isPlaced()) position = reader_->position();
  if (result == RecordReader::Status::Record) return true;
  clock->setCaughtUp(true);
  endsWithinRecord_ = result != RecordReader::Status::End && reader_->hasUnfinishedRecord();
  const bool spansLines = endsWithinRecord_ && reader_->hasUnfinishedLines();
  if (!spansLines || stuckAt_ == Time::max() || stuckPosition_ != position)
    stuckAt_ = spansLines ? Clock::now() + 5s : Time::max();
  stuckPosition_ = position;
  // Most files never grow again, and need no buffer.
  if (!std::exchange(drainedAt_, identity.size()) || result == RecordReader::Status::End) reader_.reset();
  return false;
}

}  // namespace millrace
