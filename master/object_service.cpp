#include "master/object_service.h"

#include <millrace/limits.h>

#include "base/fail.h"
#include "base/sha256.h"
#include "base/text.h"
#include "client/master_services.h"
#include "client/package.h"
#include "client/transfer.h"
#include "topology/layout.h"

namespace millrace {
namespace {

bool isOlderThan(const fs::path& path, Duration age) {
  std::error_code error;
  const fs::file_time_type written = fs::last_write_time(path, error);
  return !error && written + age < fs::file_time_type::clock::now();
}

}  // namespace

ObjectService::ObjectService(const fs::path& directory)
    : objects_(directory / "objects"), uploads_(directory / "uploads") {
  makeDirectories(objects_ / packageObject(""));
  makeDirectories(objects_ / checkpointFolder(""));
  makeDirectories(objects_ / lateFolder(""));
  makeDirectories(uploads_);
}

fs::path ObjectService::pathOf(const std::string& name) const {
  const std::string file = fs::path(name).filename();
  const std::string run = fs::path(name).parent_path().filename();
  const bool isPiece = (name == checkpointFolder(run) + "/" + file || name == lateFolder(run) + "/" + file) &&
                       isHex(run, kRunIdDigits) && isPieceObject(file);
  if (!isPiece && !(name == packageObject(file) && isHex(file, kSha256Digits)))
    fail("'{}' is not the name of an object", name);
  return objects_ / name;
}

pb::Reply ObjectService::serve(const pb::Request& request) {
  pb::Reply reply;
  if (request.has_missing_files()) findMissing(request.missing_files().package(), reply);
  if (request.has_put()) put(request.put());
  if (request.has_get()) get(request.get(), reply);
  return reply;
}

void ObjectService::findMissing(const pb::Package& package, pb::Reply& reply) {
  checkPackage(package);
  for (const pb::PackageFile& file : package.files()) {
    const fs::path path = pathOf(packageObject(file.sha256()));
    // A damaged copy counts as missing, so that submitting again repairs it.
    if (fs::exists(path) && sha256OfFile(path) == file.sha256()) {
      fs::last_write_time(path, fs::file_time_type::clock::now());
    } else {
      reply.add_missing_files(file.sha256());
    }
  }
}

void ObjectService::put(const pb::PutRequest& request) {
  const fs::path target = pathOf(request.name());
  if (!isHex(request.upload_id(), kUploadIdDigits)) fail("the upload's id is invalid");
  const bool isPackage = request.name().starts_with(packageObject(""));
  const fs::path draft = uploads_ / request.upload_id();
  // The last part comes again if its reply was lost.
  if (request.last() && request.offset() > 0 && !fs::exists(draft) && fs::exists(target)) return;
  try {
    if (isPackage && request.offset() > limits::kPackageBytes)
      fail("the package is larger than the limit of {} GiB", limits::kPackageBytes >> 30);
    File file(draft, O_WRONLY | O_CREAT, 0600);
    if (file.size() < request.offset())
      fail("the master lost the start of the upload of '{}'; try again", request.name());
    file.writeAt(request.offset(), request.data());
    if (!request.last()) return;
    if (isPackage && sha256OfFile(draft) != target.filename()) {
      fail("the package is damaged: a file does not have its SHA-256 {}. Did it change during the upload?",
           target.filename().string());
    }
    file.sync();
    if (fs::create_directory(target.parent_path())) syncDirectory(target.parent_path().parent_path());
    fs::rename(draft, target);
    syncDirectory(target.parent_path());
  } catch (...) {
    discard(draft);
    throw;
  }
}

void ObjectService::get(const pb::GetRequest& request, pb::Reply& reply) {
  const File file(pathOf(request.name()), O_RDONLY);
  reply.set_data(file.readAt(request.offset(), kPartBytes));
  reply.set_last(reply.data().size() < kPartBytes);
}

void ObjectService::sweep(const std::string& run, const PieceSweep& sweep) {
  sweep.clean(objects_ / checkpointFolder(run));
}

void ObjectService::collectGarbage(const std::set<std::string>& inUse, const std::set<std::string>& ended) {
  for (const fs::path& folder : listDirectory(objects_ / checkpointFolder(""))) {
    // A savepoint is uploaded before its run is submitted.
    if (!inUse.contains(folder.filename()) && (ended.contains(folder.filename()) || isOlderThan(folder, 1h)))
      discard(folder);
  }
  for (const fs::path& folder : listDirectory(objects_ / lateFolder(""))) {
    if (!inUse.contains(lateFolder(folder.filename())) && isOlderThan(folder, 24h * 7)) discard(folder);
  }
  for (const fs::path& upload : listDirectory(uploads_)) {
    if (isOlderThan(upload, 1h)) discard(upload);
  }
  for (const fs::path& file : listDirectory(objects_ / packageObject(""))) {
    if (!inUse.contains(file.filename()) && isOlderThan(file, 1h)) discard(file);
  }
}

}  // namespace millrace
