#include "launch/handover.h"

#include <millrace/limits.h>

#include <sstream>

#include "base/fail.h"
#include "client/master_services.h"
#include "client/narrator.h"
#include "client/operations.h"
#include "client/transfer.h"
#include "topology/layout.h"

namespace millrace {

Handover::Handover(const TopologyBuilder& builder, const pb::Plan& plan, const RunOptions& options)
    : options_(options), package_(builder) {
  submission_.set_attached(!options.detach && options.requestFile.empty());
  submission_.set_run_id(randomHex(kRunIdDigits));
  *submission_.mutable_plan() = plan;
  *submission_.mutable_package() = package_.description();
  submission_.mutable_arguments()->Assign(options.arguments.begin(), options.arguments.end());
  submission_.set_submitted_unix_ms(unixMillis());
  submission_.set_directory(fs::current_path());
}

void Handover::uploadPackage(MasterClient& master, Console& console) const {
  if (const std::uint64_t bytes = package_.upload(master); bytes > 0)
    console.tell(fmt::format("uploaded {} bytes of the package", abbreviate(static_cast<double>(bytes))));
}

std::optional<Savepoint> Handover::openSavepoint() const {
  if (options_.savepoint.empty()) return std::nullopt;
  Savepoint savepoint(options_.savepoint, submission_.plan(), options_.dropped);
  if (submission_.plan().state_dir().empty()) return savepoint;
  StateDirectory directory(submission_.plan().state_dir());
  savepoint.copyTo(directory);
  return std::nullopt;
}

pb::Request Handover::prepare(MasterClient& master, Console& console) const {
  uploadPackage(master, console);
  pb::Request request;
  const std::optional<Savepoint> savepoint = openSavepoint();
  *(savepoint ? request.mutable_resume()->mutable_submission() : request.mutable_submit()) = submission_;
  if (!savepoint) return request;
  *request.mutable_resume()->mutable_savepoint() = savepoint->saved();
  for (const std::string& piece : piecesOf(savepoint->saved())) {
    const File source(savepoint->pathOf(piece), O_RDONLY);
    upload(asking(master), checkpointFolder(submission_.run_id()) + "/" + piece,
           [&](std::uint64_t offset) { return source.readAt(offset, kPartBytes); });
  }
  return request;
}

int Handover::upgrade(MasterClient& master, Console& console, const std::string& errand) const {
  uploadPackage(master, console);
  pb::ChangeRequest change;
  std::istringstream lines(errand);
  std::getline(lines, *change.mutable_topology());
  for (std::string unit; std::getline(lines, unit);) change.add_dropped(unit);
  *change.mutable_upgrade() = submission_;
  return changeTopology(master, console, std::move(change));
}

int Handover::save(Console& console) const {
  pb::PreparedSubmission prepared;
  prepared.set_format_version(kPackageFormat);
  *prepared.mutable_request()->mutable_submission() = submission_;
  std::vector<fs::path> sources(package_.listing().sources().begin(), package_.listing().sources().end());
  if (const std::optional<Savepoint> savepoint = openSavepoint()) {
    *prepared.mutable_request()->mutable_savepoint() = savepoint->saved();
    for (const std::string& piece : piecesOf(savepoint->saved())) sources.push_back(savepoint->pathOf(piece));
  }
  std::uint64_t bytes = 0;
  for (const fs::path& source : sources) {
    bytes += fs::file_size(source);
    if (bytes > limits::kHttpUploadBytes)
      fail("the HTTP API takes up to {} MiB; submit it with millrace", limits::kHttpUploadBytes >> 20);
    prepared.add_objects(readFile(source));
  }
  // Its settings may hold secrets.
  replaceFile(options_.requestFile, prepared.SerializeAsString(), 0600);
  console.tell(fmt::format("wrote '{}', to post to /api/topologies", options_.requestFile));
  return exit_status::kSuccess;
}

}  // namespace millrace
