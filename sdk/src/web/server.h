#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "proto/master.pb.h"
#include "transport/cluster_key.h"
#include "web/listener.h"

namespace millrace::web {

struct Options {
  Address listen;
  /// Names that requests may have as their host, beside addresses, `localhost` and this machine's own.
  std::vector<std::string> hosts;
  /// The tokens are derived from it.
  std::string secret;
  bool isLocalRun;
};

/// Answers as a master does, or throws. It is called from several threads, and gives up once `isStopping`.
using Backend = std::function<pb::Reply(pb::Request request, const std::atomic<bool>& isStopping)>;
Backend masterBackend(const Address& master, const ClusterKey& key);

/// The dashboard and the HTTP API, and who may use them.
class Server {
 public:
  Server(Options options, Backend backend);
  Server(const Server&) = delete;
  ~Server() { isStopping_ = true; }

  Address address() const { return {options_.listen.host, listener_.port()}; }
  pb::WebAccess access() const;

 private:
  enum class Role { None, Reader, Operator };

  Role roleOf(const HttpRequest& request) const;
  bool isOwnHost(const std::string& header) const;
  std::variant<std::size_t, HttpResponse> admit(const HttpRequest& request) const;
  HttpResponse answer(const HttpRequest& request);

  const Options options_;
  const Backend backend_;
  const std::string token_;
  const std::string readOnlyToken_;
  std::atomic<bool> isStopping_{false};
  std::atomic<int> slowRequests_{0};
  Listener listener_;
};

/// Opens the dashboard, logged in.
inline std::string linkOf(const pb::WebAccess& access) { return access.url() + "/?token=" + access.token(); }

}  // namespace millrace::web
