#include "cli/package_file.h"

#include <archive.h>
#include <archive_entry.h>
#include <millrace/limits.h>
#include <sys/file.h>

#include <functional>
#include <memory>

#include "base/fail.h"
#include "base/sha256.h"
#include "base/text.h"
#include "client/cluster_location.h"
#include "client/package.h"

namespace millrace::cli {
namespace {

constexpr std::size_t kPartSize = 1 << 20;
using Archive = std::unique_ptr<archive, int (*)(archive*)>;

/// Removes a path unless it was renamed.
struct Draft {
  Draft(const Draft&) = delete;
  explicit Draft(const fs::path& target) : path(target.parent_path() / fmt::format(".draft-{}", randomHex(12))) {}
  ~Draft() { discard(path); }
  const fs::path path;
};

class Reader {
 public:
  explicit Reader(const fs::path& path) : file_(path, O_RDONLY) {
    ::archive_read_support_filter_zstd(archive_.get());
    ::archive_read_support_format_tar(archive_.get());
    check(::archive_read_open_fd(archive_.get(), file_.fd(), kPartSize));
  }

  /// The next entry must be this plain file.
  void read(const std::string& name, std::uint64_t mostBytes, const std::function<void(std::string_view)>& take) {
    archive_entry* entry = nullptr;
    const bool isOver = check(::archive_read_next_header(archive_.get(), &entry)) == ARCHIVE_EOF;
    const char* const found = isOver ? nullptr : ::archive_entry_pathname(entry);
    if (found == nullptr || found != name || ::archive_entry_filetype(entry) != AE_IFREG ||
        static_cast<std::uint64_t>(::archive_entry_size(entry)) > mostBytes)
      refuse(fmt::format("it lacks the file '{}'", name));
    while (const la_ssize_t count = check(::archive_read_data(archive_.get(), part_.data(), part_.size())))
      take({part_.data(), static_cast<std::size_t>(count)});
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    fail("'{}' is damaged, or is no package: {}", file_.path().string(), reason);
  }

 private:
  la_ssize_t check(la_ssize_t result) const {
    const char* const error = ::archive_error_string(archive_.get());
    if (result < 0) refuse(error != nullptr ? error : "it cannot be read");
    return result;
  }

  const File file_;
  const Archive archive_{::archive_read_new(), ::archive_read_free};
  std::string part_ = std::string(kPartSize, '\0');
};

/// Paths come from the checked manifest and never from the archive, and only plain files are made.
void extract(Reader& reader, const pb::Package& package, const fs::path& directory) {
  for (const pb::PackageFile& file : package.files()) {
    const fs::path path = directory / file.path();
    makeDirectories(path.parent_path());
    File out(path, O_WRONLY | O_CREAT | O_EXCL, 0555);
    reader.read(file.path(), file.size(), [&](std::string_view part) { out.write(part); });
    out.sync();
    if (sha256OfFile(path) != file.sha256()) reader.refuse(fmt::format("'{}' does not match its SHA-256", file.path()));
  }
}

void removeUnused(const fs::path& store) {
  for (const fs::path& path : listDirectory(store)) {
    std::error_code gone;
    if (fs::last_write_time(path, gone) > fs::file_time_type::clock::now() - 24h * 7 || gone) continue;
    const Descriptor directory(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    const Draft aside(path);
    if (::flock(directory.get(), LOCK_EX | LOCK_NB) == 0) fs::rename(path, aside.path, gone);
  }
}

}  // namespace

void writePackageFile(const pb::PackageListing& listing, const fs::path& target) {
  const Draft draft(target);
  File out(draft.path, O_WRONLY | O_CREAT | O_EXCL);
  const Archive writer(::archive_write_new(), ::archive_write_free);
  const auto check = [&](la_ssize_t result) {
    if (result < 0) fail("cannot write '{}': {}", target.string(), ::archive_error_string(writer.get()));
  };
  check(::archive_write_add_filter_zstd(writer.get()));
  // This format stores names as bytes, whatever the locale.
  check(::archive_write_set_format_gnutar(writer.get()));
  check(::archive_write_open_fd(writer.get(), out.fd()));
  const auto begin = [&](const std::string& name, std::uint64_t size) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(::archive_entry_new(), ::archive_entry_free);
    ::archive_entry_set_pathname(entry.get(), name.c_str());
    ::archive_entry_set_mode(entry.get(), AE_IFREG | 0555);
    ::archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size));
    check(::archive_write_header(writer.get(), entry.get()));
  };
  const auto write = [&](const std::string& bytes) {
    check(::archive_write_data(writer.get(), bytes.data(), bytes.size()));
  };
  begin(kManifest, listing.package().ByteSizeLong());
  write(listing.package().SerializeAsString());
  for (int index = 0; index < listing.sources_size(); ++index) {
    const pb::PackageFile& file = listing.package().files(index);
    const File source(listing.sources(index), O_RDONLY);
    begin(file.path(), file.size());
    for (std::uint64_t offset = 0; offset < file.size(); offset += kPartSize) write(source.readAt(offset, kPartSize));
  }
  check(::archive_write_close(writer.get()));
  out.sync();
  fs::rename(draft.path, target);
}

UnpackedPackage unpack(const fs::path& file) {
  Reader reader(file);
  std::string manifest;
  reader.read(kManifest, 4 * limits::kPlanBytes, [&](std::string_view part) { manifest += part; });
  pb::Package package;
  if (!package.ParseFromString(manifest)) reader.refuse("its manifest cannot be read");
  checkPackage(package);

  const fs::path store = millraceHome() / "unpacked";
  makePrivateDirectory(millraceHome());
  makePrivateDirectory(store);
  const fs::path directory = store / sha256OfFile(file);
  std::error_code isMissing;
  fs::last_write_time(directory, fs::file_time_type::clock::now(), isMissing);
  if (isMissing) {
    const Draft draft(directory);
    extract(reader, package, draft.path);
    createFile(draft.path / kManifest, manifest);
    // Another process may have been quicker.
    fs::rename(draft.path, directory, isMissing);
  }
  // Left open, so that the lock outlives an exec.
  if (::flock(::open(directory.c_str(), O_RDONLY), LOCK_SH) != 0) failWithErrno("cannot use '{}'", directory.string());
  removeUnused(store);
  return {directory, directory / package.files(0).path()};
}

}  // namespace millrace::cli
