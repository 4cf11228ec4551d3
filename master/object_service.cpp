#include "master/object_service.h"

#include <millrace/limits.h>

#include "base/fail.h"
#include "base/sha256.h"
#include "base/text.h"
#include "client/package.h"
#include "client/transfer.h"
#include "storage/piece_store.h"
#include "topology/layout.h"

namespace millrace {
namespace {

void checkName(const std::string& name) {
  const std::string file = fs::path(name).filename();
  const std::string run = fs::path(name).parent_path().filename();
  const bool isPiece = (name == checkpointFolder(run) + "/" + file || name == lateFolder(run) + "/" + file) &&
                       isHex(run, kRunIdDigits) && isPieceObject(file);
  if (!isPiece && !(name == packageObject(file) && isHex(file, kSha256Digits)))
    fail("'{}' is not the name of an object", name);
}

std::int64_t ago(Duration age) { return unixMillis() - age / 1ms; }

}  // namespace

ObjectService::ObjectService(std::unique_ptr<ObjectStore> storage, fs::path uploads)
    : storage_(std::move(storage)), uploads_(std::move(uploads)) {
  makeDirectories(uploads_);
}

pb::Reply ObjectService::serve(const pb::Request& request) {
  pb::Reply reply;
  if (request.has_missing_files()) findMissing(request.missing_files().package(), reply);
  if (request.has_put()) put(request.put(), reply);
  if (request.has_get()) get(request.get(), reply);
  return reply;
}

bool ObjectService::isIntact(const pb::PackageFile& file) {
  std::uint64_t offset = 0;
  std::optional<std::string> part;
  const std::string digest = sha256OfParts([&]() -> std::string_view {
    if (part && part->size() < ObjectStore::kPartBytes) return {};
    part = storage_->read(packageObject(file.sha256()), std::exchange(offset, offset + ObjectStore::kPartBytes),
                          ObjectStore::kPartBytes);
    return part ? *part : std::string_view();
  });
  return part && digest == file.sha256();
}

void ObjectService::findMissing(const pb::Package& package, pb::Reply& reply) {
  checkPackage(package);
  for (const pb::PackageFile& file : package.files()) {
    // A damaged copy counts as missing, so that submitting again repairs it.
    isIntact(file) ? storage_->touch(packageObject(file.sha256())) : reply.add_missing_files(file.sha256());
  }
}

void ObjectService::put(const pb::PutRequest& request, pb::Reply& reply) {
  const std::string& name = request.name();
  checkName(name);
  if (!isHex(request.upload_id(), kUploadIdDigits)) fail("the upload's id is invalid");
  const bool isPackage = name.starts_with(packageObject(""));
  if (request.offset() == 0 && request.last() && !isPackage) return storage_->put(name, request.data());
  const fs::path draft = uploads_ / request.upload_id();
  try {
    if (isPackage && request.offset() > limits::kPackageBytes)
      fail("the package is larger than the limit of {} GiB", limits::kPackageBytes >> 30);
    File file(draft, O_RDWR | O_CREAT, 0600);
    // Another master took them, or this is the last part again because its reply was lost.
    reply.set_restart_upload(file.size() < request.offset());
    if (reply.restart_upload()) return;
    file.writeAt(request.offset(), request.data());
    if (!request.last()) return;
    if (isPackage && name != packageObject(sha256OfFile(draft))) {
      fail("the package is damaged: a file does not have its SHA-256 {}. Did it change during the upload?",
           fs::path(name).filename().string());
    }
    std::string part;
    storage_->write(name, file.size(), [&](std::uint64_t offset, std::size_t bytes) -> std::string_view {
      return part = file.readAt(offset, bytes);
    });
  } catch (...) {
    discard(draft);
    throw;
  }
  discard(draft);
}

void ObjectService::get(const pb::GetRequest& request, pb::Reply& reply) {
  checkName(request.name());
  std::optional<std::string> part = storage_->read(request.name(), request.offset(), kPartBytes);
  if (!part) fail("the storage has no object '{}'", request.name());
  reply.set_last(part->size() < kPartBytes);
  reply.set_data(std::move(*part));
}

void ObjectService::removeFolder(const std::string& folder, std::int64_t writtenAt, std::int64_t ifBefore,
                                 const std::function<void()>& confirm) {
  std::vector<std::string> names;
  for (const ObjectStore::Entry& entry : storage_->list(folder)) {
    writtenAt = std::max(writtenAt, entry.writtenUnixMillis);
    names.push_back(folder + "/" + entry.name);
  }
  if (writtenAt >= ifBefore) return;
  names.push_back(folder);
  confirm();
  storage_->remove(names);
}

void ObjectService::collectGarbage(const std::set<std::string>& inUse, const std::set<std::string>& ended,
                                   const std::function<void()>& confirm) {
  for (const fs::path& upload : listDirectory(uploads_)) {
    if (fs::last_write_time(upload) + 1h < fs::file_time_type::clock::now()) discard(upload);
  }
  for (const auto& [run, writtenAt] : storage_->list(checkpointFolder(""))) {
    // A savepoint is uploaded before its run is submitted.
    if (!inUse.contains(run))
      removeFolder(checkpointFolder(run), writtenAt, ended.contains(run) ? INT64_MAX : ago(1h), confirm);
  }
  for (const auto& [lineage, writtenAt] : storage_->list(lateFolder(""))) {
    if (!inUse.contains(lateFolder(lineage))) removeFolder(lateFolder(lineage), writtenAt, ago(24h * 7), confirm);
  }
  for (const auto& [digest, writtenAt] : storage_->list(packageObject(""))) {
    if (inUse.contains(digest) || writtenAt >= ago(1h)) continue;
    confirm();
    storage_->remove({packageObject(digest)});
  }
  storage_->abortWrites(ago(24h));
}

}  // namespace millrace
