#include "master/zookeeper/session.h"

#define THREADED
#include <openssl/sha.h>
#include <zookeeper/zookeeper.h>

#include <algorithm>
#include <array>
#include <future>
#include <thread>

#include "base/base64.h"
#include "base/fail.h"
#include "base/sha256.h"
#include "master/master_store.h"

namespace millrace::zookeeper {
namespace {

/// The shortest that a server grants with its default tick.
constexpr int kSessionMillis = 4000;
constexpr Time kConnected = Time::max();

std::string loginFor(const std::string& secret) { return "millrace:" + sha256Of("zookeeper login " + secret); }

std::string identityOf(const std::string& login) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  ::SHA1(reinterpret_cast<const unsigned char*>(login.data()), login.size(), digest.data());
  return "millrace:" + toBase64(digest);
}

bool isCut(int result) { return result == ZCONNECTIONLOSS || result == ZOPERATIONTIMEOUT || result == ZSESSIONMOVED; }

int sizeOf(std::string_view data) { return static_cast<int>(data.size()); }

struct Reading {
  std::optional<Session::Node> node;
  std::promise<int> result;
};

void finishReading(int result, const char* data, int size, const Stat* stat, const void* context) {
  auto& reading = *static_cast<Reading*>(const_cast<void*>(context));
  if (result == ZOK) reading.node = {size > 0 ? std::string(data, size) : "", stat->version, stat->czxid};
  std::promise(std::move(reading.result)).set_value(result);
}

}  // namespace

Location Location::parse(std::string_view text) {
  constexpr std::uint16_t kDefaultPort = 2181;
  const std::size_t slash = std::min(text.find('/'), text.size());
  Location location{parseAddresses(text.substr(0, slash), kDefaultPort), std::string(text.substr(slash))};
  if (location.root.ends_with('/')) location.root.pop_back();
  if (location.root.empty()) location.root = "/millrace";
  if (!isContainedPath(location.root.substr(1)) || location.root.find("//") != std::string::npos)
    fail("'{}' is not a path in ZooKeeper", location.root);
  return location;
}

struct Session::Client {
  static void onEvent(zhandle_t* /*handle*/, int type, int state, const char* /*path*/, void* context) {
    Session& session = *static_cast<Session*>(context);
    if (type == ZOO_SESSION_EVENT) {
      if (state == ZOO_EXPIRED_SESSION_STATE || state == ZOO_AUTH_FAILED_STATE) session.hasExpired_ = true;
      session.cutAt_ = state == ZOO_CONNECTED_STATE ? kConnected : std::min(session.cutAt_.load(), Clock::now());
    }
    session.news_.signal();
  }

  std::string identity;
  std::string scheme = "digest";
  ACL entry{ZOO_PERM_ALL, {scheme.data(), identity.data()}};
  ACL_vector acl{1, &entry};
  std::unique_ptr<zhandle_t, int (*)(zhandle_t*)> handle{nullptr, ::zookeeper_close};
};

Session::Session(const Location& location, const ClusterKey& key)
    : location_(location), client_(new Client{identityOf(loginFor(key.secret()))}) {
  // The library would look names up on the thread that keeps the session alive, and give up if one is gone.
  std::string servers;
  std::string problem;
  for (const Address& server : location.servers) {
    try {
      servers += fmt::format("{}{}:{}", servers.empty() ? "" : ",", server.resolve().host, server.port);
    } catch (const Error& error) {
      problem = error.what();
    }
  }
  if (servers.empty()) throw Deposed(problem);
  client_->handle.reset(::zookeeper_init2(servers.c_str(), Client::onEvent, kSessionMillis, nullptr, this, 0,
                                          [](const char* /*each try to connect*/) {}));
  if (!client_->handle) throw Deposed("cannot call ZooKeeper: " + std::generic_category().message(errno));
  for (const std::string& secret : key.secrets()) {
    const std::string login = loginFor(secret);
    // The library drops a login that it is given between two tries to connect.
    call("", ZOK, [&](zhandle_t* handle) {
      return ::zoo_add_auth(handle, "digest", login.data(), sizeOf(login), nullptr, nullptr);
    });
  }
  // Other clusters may have their roots in the same folders.
  for (std::size_t end = 1; (end = location.root.find('/', end + 1)) != std::string::npos;) {
    const std::string folder = location.root.substr(0, end);
    call("", ZNODEEXISTS, [&](zhandle_t* handle) {
      return ::zoo_create(handle, folder.c_str(), "", 0, &ZOO_OPEN_ACL_UNSAFE, 0, nullptr, 0);
    });
  }
  create("");
}

Session::~Session() = default;

void Session::check() const {
  if (hasExpired_) throw Deposed("its session with ZooKeeper has expired");
  const Time cutAt = cutAt_;
  if (cutAt != kConnected &&
      Clock::now() - cutAt > std::chrono::milliseconds(::zoo_recv_timeout(client_->handle.get())))
    throw Deposed("cannot reach ZooKeeper at " + toString(location_.servers));
}

template <class Request>
int Session::call(const std::string& path, int tolerated, Request request) {
  int result = ZCONNECTIONLOSS;
  // A server that hangs up at each try would otherwise be asked for ever.
  for (int tries = 0; tries < 10 && isCut(result); ++tries) {
    if (tries > 0) std::this_thread::sleep_for(50ms);
    for (check(); cutAt_.load() != kConnected; check()) std::this_thread::sleep_for(5ms);
    result = request(client_->handle.get());
  }
  if (result == ZOK || result == tolerated) return result;
  if (result == ZNOAUTH) {
    fail(
        "ZooKeeper does not let this master at '{}': all masters must have the same cluster key. Another cluster needs "
        "a path of its own, as in --zookeeper HOST:2181/NAME",
        absolute(path));
  }
  throw Deposed(fmt::format("ZooKeeper failed at '{}': {}", absolute(path), ::zerror(result)));
}

bool Session::create(const std::string& path, std::string_view data) {
  return call(path, ZNODEEXISTS, [&](zhandle_t* handle) {
           return ::zoo_create(handle, absolute(path).c_str(), data.data(), sizeOf(data), &client_->acl, 0, nullptr, 0);
         }) == ZOK;
}

std::string Session::enlist(const std::string& prefix, std::string_view data) {
  std::string made(absolute(prefix).size() + 16, '\0');
  call(prefix, ZOK, [&](zhandle_t* handle) {
    const int result = ::zoo_create(handle, absolute(prefix).c_str(), data.data(), sizeOf(data), &client_->acl,
                                    ZOO_EPHEMERAL_SEQUENTIAL, made.data(), sizeOf(made));
    // The node may have been made, and would then stand in the way of a second.
    return isCut(result) ? ZSESSIONEXPIRED : result;
  });
  made.resize(made.find('\0'));
  return made.substr(made.rfind('/') + 1);
}

std::vector<std::optional<Session::Node>> Session::read(const std::vector<std::string>& paths) {
  std::vector<std::optional<Node>> nodes(paths.size());
  call("", ZOK, [&](zhandle_t* handle) {
    std::vector<Reading> readings(paths.size());
    std::vector<std::future<int>> results;
    for (std::size_t index = 0; index < paths.size(); ++index) {
      results.push_back(readings[index].result.get_future());
      const int refusal = ::zoo_aget(handle, absolute(paths[index]).c_str(), 0, finishReading, &readings[index]);
      if (refusal != ZOK) readings[index].result.set_value(refusal);
    }
    int failure = ZOK;
    for (std::size_t index = 0; index < paths.size(); ++index) {
      const int result = results[index].get();
      if (result != ZOK && result != ZNONODE && result != ZNOAUTH) failure = result;
      nodes[index] = std::move(readings[index].node);
    }
    return failure;
  });
  return nodes;
}

std::vector<std::string> Session::children(const std::string& path, bool watches) {
  String_vector found{};
  call(path, ZOK,
       [&](zhandle_t* handle) { return ::zoo_get_children(handle, absolute(path).c_str(), watches ? 1 : 0, &found); });
  std::vector<std::string> names(found.data, found.data + found.count);
  ::deallocate_String_vector(&found);
  std::ranges::sort(names);
  return names;
}

bool Session::apply(const std::vector<Change>& changes) {
  std::vector<std::string> paths(changes.size());
  std::vector<zoo_op_t> operations(changes.size());
  for (std::size_t index = 0; index < changes.size(); ++index) {
    const auto& [kind, path, data, version] = changes[index];
    const char* const full = (paths[index] = absolute(path)).c_str();
    zoo_op_t* const operation = &operations[index];
    if (kind == Change::Kind::Create)
      ::zoo_create_op_init(operation, full, data.data(), sizeOf(data), &client_->acl, 0, nullptr, 0);
    if (kind == Change::Kind::Set) ::zoo_set_op_init(operation, full, data.data(), sizeOf(data), version, nullptr);
    if (kind == Change::Kind::Remove) ::zoo_delete_op_init(operation, full, version);
  }
  std::vector<zoo_op_result_t> results(changes.size());
  return call(changes.back().path, ZBADVERSION, [&](zhandle_t* handle) {
           return ::zoo_multi(handle, static_cast<int>(changes.size()), operations.data(), results.data());
         }) == ZOK;
}

void Session::restrict(const std::string& path) {
  call(path, ZOK, [&](zhandle_t* handle) { return ::zoo_set_acl(handle, absolute(path).c_str(), -1, &client_->acl); });
}

}  // namespace millrace::zookeeper
