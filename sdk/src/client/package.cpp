#include "client/package.h"

#include <link.h>
#include <millrace/limits.h>

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/log.h"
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
  // The program itself and the kernel's library have no directory in their names.
  std::erase_if(libraries, [&](const fs::path& library) {
    return !library.has_parent_path() ||
           (!library.filename().string().starts_with("libmillrace") && belongsToSystem(library));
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

using Resources = std::map<std::string, std::string, std::less<>>;

void addFile(Resources& resources, const std::string& name, const fs::path& path) {
  if (!fs::is_regular_file(path))
    fail("the resource '{}' {}", path.string(), fs::exists(path) ? "is not a file" : "does not exist");
  if (!isContainedPath(name)) fail("the resource name '{}' must be a relative path without '.' or '..'", name);
  if (!resources.emplace(name, fs::absolute(path)).second) fail("two resources are named '{}'", name);
  checkSize(0, resources.size());
}

void addDirectory(Resources& resources, const fs::path& name, const fs::path& directory) {
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(directory, fs::directory_options::follow_directory_symlink)) {
    const fs::path within = entry.path().lexically_relative(directory);
    if (!entry.is_directory()) addFile(resources, name == "." ? within : name / within, entry.path());
  }
}

}  // namespace

std::string libraryPathOf(const fs::path& directory) {
  const std::string inherited = environmentValue("LD_LIBRARY_PATH");
  return (directory / "lib").string() + (inherited.empty() ? "" : ":" + inherited);
}

std::optional<fs::path> unpackedPackage() {
  const fs::path directory = thisExecutable().parent_path().parent_path();
  return fs::exists(directory / kManifest) ? std::optional(directory) : std::nullopt;
}

Resources findResources(const TopologyBuilder& builder) {
  Resources resources;
  const std::optional<fs::path> package = unpackedPackage();
  pb::Package manifest;
  if (package) manifest.ParseFromString(readFile(*package / kManifest));
  for (const pb::PackageFile& file : manifest.files()) {
    if (file.path().starts_with(kResourceFolder))
      addFile(resources, file.path().substr(kResourceFolder.size()), *package / file.path());
  }
  for (const auto& [path, givenName] : builder.resources()) {
    const fs::path ownName = (fs::absolute(path.empty() ? "." : path) / "").lexically_normal().parent_path().filename();
    const fs::path name = givenName.empty() ? ownName : fs::path(givenName);
    if (package && fs::exists(*package / kResourceFolder / name)) {
      if (fs::exists(path)) logging::tell(fmt::format("using the package's copy of '{}'", path));
    } else {
      fs::is_directory(path) ? addDirectory(resources, name, path) : addFile(resources, name, path);
    }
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
  const Resources resources = findResources(builder);
  for (const fs::path& library : librariesToSend()) {
    // A plugin travels as a resource.
    const auto isPlugin = [&](const auto& resource) {
      return library == resource.second && resource.first.starts_with(kOwnResources);
    };
    if (std::ranges::none_of(resources, isPlugin))
      files.emplace_back("lib/" + library.filename().string(), fs::absolute(library));
  }
  for (const auto& [name, path] : resources) files.emplace_back(std::string(kResourceFolder) + name, path);

  std::uint64_t bytes = 0;
  for (const auto& [name, source] : files) bytes += fs::file_size(source);
  checkSize(bytes, files.size());

  listing_.mutable_package()->set_format_version(kPackageFormat);
  for (const auto& [name, source] : files) {
    pb::PackageFile& file = *listing_.mutable_package()->add_files();
    file.set_path(name);
    file.set_size(fs::file_size(source));
    file.set_sha256(sha256OfFile(source));
    listing_.add_sources(source);
  }
}

std::uint64_t OwnPackage::upload(MasterClient& master) const {
  pb::Request request;
  *request.mutable_missing_files()->mutable_package() = description();
  const pb::Reply reply = master.call(request);
  std::set<std::string> missing(reply.missing_files().begin(), reply.missing_files().end());
  std::uint64_t bytes = 0;
  for (int index = 0; index < description().files_size(); ++index) {
    const pb::PackageFile& file = description().files(index);
    if (missing.erase(file.sha256()) == 0) continue;
    const File source(listing_.sources(index), O_RDONLY);
    millrace::upload(asking(master), packageObject(file.sha256()),
                     [&](std::uint64_t offset) { return source.readAt(offset, kPartBytes); });
    bytes += file.size();
  }
  return bytes;
}

}  // namespace millrace
