#include "client/package.h"

#include <dlfcn.h>
#include <link.h>
#include <millrace/limits.h>

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/process.h"
#include "base/sha256.h"
#include "base/text.h"
#include "client/transfer.h"

namespace millrace {
namespace {

bool belongsToSystem(const fs::path& library) {
  const std::string path = fs::weakly_canonical(library).string();
  return std::ranges::any_of(std::initializer_list<std::string_view>{"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"},
                             [&](std::string_view directory) { return path.starts_with(directory); });
}

std::vector<fs::path> librariesToSend() {
  std::vector<fs::path> libraries;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* found) {
        static_cast<std::vector<fs::path>*>(found)->emplace_back(info->dlpi_name);
        return 0;
      },
      &libraries);
  Dl_info own{};
  ::dladdr(reinterpret_cast<const void*>(&librariesToSend), &own);
  // The program itself and the kernel's library have no directory in their names.
  std::erase_if(libraries, [&](const fs::path& library) {
    return !library.has_parent_path() || (library != own.dli_fname && belongsToSystem(library));
  });
  return libraries;
}

void checkSize(std::uint64_t bytes, std::size_t files) {
  if (bytes > limits::kPackageBytes) {
    fail("the package has {} bytes; the limit is {} GiB. Keep large data on the slaves, and pass its path", bytes,
         limits::kPackageBytes >> 30);
  }
  if (files > limits::kPackageFiles) fail("the package has {} files; the limit is {}", files, limits::kPackageFiles);
}

}  // namespace

std::map<std::string, std::string, std::less<>> findResources(const TopologyBuilder& builder) {
  std::map<std::string, std::string, std::less<>> resources;
  for (const auto& [path, givenName] : builder.resources()) {
    const std::string name = givenName.empty() ? fs::path(path).filename().string() : givenName;
    if (!fs::is_regular_file(path))
      fail("the resource '{}' {}", path, fs::exists(path) ? "is not a file" : "does not exist");
    if (!isContainedPath(name)) fail("the resource name '{}' must be a relative path without '.' or '..'", name);
    if (!resources.emplace(name, fs::absolute(path)).second) fail("two resources are named '{}'", name);
  }
  return resources;
}

void checkPackage(const pb::Package& package) {
  if (package.format_version() != kPackageFormat) {
    fail("the package has format {}, and this version of Millrace reads format {}", package.format_version(),
         kPackageFormat);
  }
  if (package.files().empty()) fail("the package is damaged: it has no executable");
  std::uint64_t bytes = 0;
  std::set<std::string> paths;
  for (const pb::PackageFile& file : package.files()) {
    if (!isHex(file.sha256(), kSha256Digits) || !isContainedPath(file.path()) || !paths.insert(file.path()).second) {
      fail("the package is damaged: its entry '{}' is invalid", file.path());
    }
    bytes += std::min(file.size(), limits::kPackageBytes + 1);
  }
  checkSize(bytes, paths.size());
}

OwnPackage::OwnPackage(const TopologyBuilder& builder) {
  std::vector<std::pair<std::string, fs::path>> files{
      {"bin/" + thisExecutable().filename().string(), "/proc/self/exe"}};
  for (const fs::path& library : librariesToSend()) files.emplace_back("lib/" + library.filename().string(), library);
  for (const auto& [name, path] : findResources(builder)) files.emplace_back(std::string(kResourceFolder) + name, path);

  std::uint64_t bytes = 0;
  for (const auto& [name, source] : files) bytes += fs::file_size(source);
  checkSize(bytes, files.size());

  package_.set_format_version(kPackageFormat);
  for (const auto& [name, source] : files) {
    pb::PackageFile& file = *package_.add_files();
    file.set_path(name);
    file.set_size(fs::file_size(source));
    file.set_sha256(sha256OfFile(source));
    sourceBySha256_.emplace(file.sha256(), source);
  }
}

void OwnPackage::upload(MasterClient& master) const {
  pb::Request request;
  *request.mutable_missing_files()->mutable_package() = package_;
  const pb::Reply reply = master.call(request);
  for (const std::string& sha256 : reply.missing_files()) {
    const File source(sourceBySha256_.at(sha256), O_RDONLY);
    millrace::upload(master, packageObject(sha256),
                     [&](std::uint64_t offset) { return source.readAt(offset, kPartBytes); });
  }
}

}  // namespace millrace
