#include "client/transfer.h"

#include "base/text.h"

namespace millrace {

void upload(const Ask& master, const std::string& name, const std::function<std::string(std::uint64_t)>& readPart) {
  const std::string uploadId = randomHex(kUploadIdDigits);
  bool last = false;
  for (std::uint64_t offset = 0; !last;) {
    pb::Request request;
    pb::PutRequest& put = *request.mutable_put();
    put.set_name(name);
    put.set_upload_id(uploadId);
    put.set_offset(offset);
    put.set_data(readPart(offset));
    last = put.data().size() < kPartBytes;
    put.set_last(last);
    const bool restarts = master(std::move(request)).restart_upload();
    offset = restarts ? 0 : offset + kPartBytes;
    last &= !restarts;
  }
}

void download(const Ask& master, const std::string& name, const std::function<void(std::string_view)>& takePart) {
  pb::Request request;
  pb::GetRequest& get = *request.mutable_get();
  get.set_name(name);
  while (true) {
    const pb::Reply reply = master(request);
    takePart(reply.data());
    if (reply.last()) return;
    get.set_offset(get.offset() + reply.data().size());
  }
}

}  // namespace millrace
