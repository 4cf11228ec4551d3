#include "connectors/rpc/local_broker.h"

#include <xxhash.h>

#include <array>
#include <fstream>

#include "base/fail.h"
#include "calls/call_broker.h"
#include "client/cluster_location.h"

namespace millrace {
namespace {

fs::path directoryOf(const std::string& function) {
  return millraceHome() / "functions" / fmt::format("{:016x}", XXH3_64bits(function.data(), function.size()));
}

/// It belongs to the open file, so that the same process can look for it too.
struct flock wholeFile() {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  return lock;
}

File takeLock(const fs::path& directory, const std::string& function) {
  makePrivateDirectory(millraceHome());
  makePrivateDirectory(directory);
  File file(directory / "lock", O_RDWR | O_CREAT, 0600);
  struct flock lock = wholeFile();
  if (::fcntl(file.fd(), F_OFD_SETLK, &lock) != 0) fail("another local run serves the function '{}' already", function);
  discard(directory / "access");
  return file;
}

}  // namespace

LocalBroker::LocalBroker(const std::string& function)
    : directory_(directoryOf(function)), lock_(takeLock(directory_, function)) {
  zmq::socket_t socket = network_.socket(zmq::socket_type::router);
  const Address address = network_.listen(socket, {"127.0.0.1", 0});
  replaceFile(directory_ / "access", fmt::format("{} {}\n", address.toString(), key_.secret()), 0600);
  thread_ = std::thread(&LocalBroker::serve, this, std::move(socket));
}

LocalBroker::~LocalBroker() {
  discard(directory_ / "access");
  stop_.signal();
  thread_.join();
}

std::optional<ClusterAccess> LocalBroker::find(const std::string& function) {
  const fs::path directory = directoryOf(function);
  const Descriptor file(::open((directory / "lock").c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock = wholeFile();
  if (!file || ::fcntl(file.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return std::nullopt;
  ClusterAccess access;
  return std::ifstream(directory / "access") >> access.master >> access.secretKey ? std::optional(access)
                                                                                  : std::nullopt;
}

void LocalBroker::serve(zmq::socket_t socket) {
  CallBroker broker([&](const std::string& peer, const pb::Reply& reply) {
    if (trySend(socket, zmq::message_t(peer), true)) trySend(socket, toMessage(reply));
  });
  for (std::array items{readable(stop_.fd()), readable(socket)}; items[0].revents == 0;) {
    waitForSockets(items, 50ms);
    while (const std::optional<zmq::message_t> peer = tryReceive(socket)) {
      const std::optional<zmq::message_t> body = tryReceive(socket);
      pb::Request request;
      if (body && request.ParseFromArray(body->data(), static_cast<int>(body->size())))
        broker.take(peer->to_string(), request, Clock::now());
    }
    broker.expire(Clock::now());
  }
}

}  // namespace millrace
