#include "master/stored_run.h"

#include "storage/seal.h"

namespace millrace {
namespace {

template <class Message>
Message opened(std::string_view sealed, const std::string& run) {
  Message message;
  unseal(sealed, message, "run " + run + " in the master's store");
  return message;
}

std::optional<std::string> sealIfAny(const google::protobuf::MessageLite* message) {
  return message != nullptr ? std::optional(seal(*message)) : std::nullopt;
}

}  // namespace

StoredRun StoredRun::of(std::string id, const pb::Submission* submission, const pb::RunRecord& record,
                        const pb::Discoveries* discoveries) {
  return {std::move(id), sealIfAny(submission), seal(record), sealIfAny(discoveries)};
}

pb::Submission StoredRun::openSubmission() const { return opened<pb::Submission>(submission.value_or(""), id); }

RunStart StoredRun::open() const {
  return {opened<pb::RunRecord>(record, id),
          discoveries ? std::optional(opened<pb::Discoveries>(*discoveries, id)) : std::nullopt};
}

}  // namespace millrace
