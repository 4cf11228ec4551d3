#include "web/server.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <strings.h>

#include <algorithm>

#include <mutex>

#include "base/sha256.h"
#include "client/master_client.h"
#include "control/view.h"
#include "web/api.h"
#include "web/page.h"

namespace millrace::web {
namespace {

bool isSameSecret(const std::string& given, const std::string& own) {
  return given.size() == own.size() && ::CRYPTO_memcmp(given.data(), own.data(), own.size()) == 0;
}

}  // namespace

Backend masterBackend(const Address& master, const ClusterKey& key) {
  struct Idle {
    std::mutex mutex;
    std::vector<std::unique_ptr<MasterClient>> clients;
  };
  return [master, key, idle = std::make_shared<Idle>()](pb::Request request, const std::atomic<bool>& isStopping) {
    std::unique_lock lock(idle->mutex);
    if (idle->clients.empty()) idle->clients.push_back(std::make_unique<MasterClient>(Addresses{master}, key));
    const auto giveBack = [&](MasterClient* client) {
      const std::lock_guard again(idle->mutex);
      idle->clients.emplace_back(client);
    };
    const std::unique_ptr<MasterClient, decltype(giveBack)> client(idle->clients.back().release(), giveBack);
    idle->clients.pop_back();
    lock.unlock();
    client->abandonWhen([&isStopping] { return isStopping.load(); });
    if (request.has_cache()) request.mutable_cache()->set_client(client->identity());
    return client->call(std::move(request));
  };
}

Server::Server(Options options, Backend backend)
    : options_(std::move(options)),
      backend_(std::move(backend)),
      token_(sha256Of("operator " + options_.secret)),
      readOnlyToken_(sha256Of("reader " + options_.secret)),
      listener_(options_.listen, {std::bind_front(&Server::admit, this), std::bind_front(&Server::answer, this)}) {}

pb::WebAccess Server::access() const {
  Address shown = address();
  if (shown.isWildcard()) shown.host = options_.hosts.empty() ? machineName() : options_.hosts.front();
  pb::WebAccess access;
  access.set_url("http://" + shown.toString());
  access.set_token(token_);
  access.set_read_only_token(readOnlyToken_);
  return access;
}

Server::Role Server::roleOf(const HttpRequest& request) const {
  constexpr std::string_view kScheme = "Bearer ";
  const bool hasHeader = ::strncasecmp(request.authorization.c_str(), kScheme.data(), kScheme.size()) == 0;
  // Only the page takes it from its link.
  const bool isLink = request.path.empty() && request.query.contains("token");
  const std::string token = hasHeader ? request.authorization.substr(kScheme.size())
                            : isLink  ? request.query.at("token")
                                      : "";
  return isSameSecret(token, token_) ? Role::Operator : isSameSecret(token, readOnlyToken_) ? Role::Reader : Role::None;
}

// A name that somebody else controls could be pointed at this address, to reach it from their page.
bool Server::isOwnHost(const std::string& header) const {
  const std::string name =
      header.starts_with('[') ? header.substr(1, header.find(']') - 1) : header.substr(0, header.rfind(':'));
  in6_addr number{};
  if (::inet_pton(AF_INET, name.c_str(), &number) == 1 || ::inet_pton(AF_INET6, name.c_str(), &number) == 1)
    return true;
  std::vector<std::string> names = options_.hosts;
  names.insert(names.end(), {"localhost", machineName(), options_.listen.host});
  return std::ranges::any_of(names,
                             [&](const std::string& own) { return ::strcasecmp(own.c_str(), name.c_str()) == 0; });
}

std::variant<std::size_t, HttpResponse> Server::admit(const HttpRequest& request) const {
  if (!isOwnHost(request.host))
    return refusal(403, "this server does not go by that host name; add it with --http-host");
  if (!request.origin.empty() && request.origin != "http://" + request.host &&
      request.origin != "https://" + request.host)
    return refusal(403, "requests from other origins are refused");
  const Role role = roleOf(request);
  const Route* const route = findRoute(request);
  if (request.path.empty() && request.method == "GET")
    return role == Role::None ? loginPage() : dashboardPage(role == Role::Operator, options_.isLocalRun);
  if (role == Role::None && (route == nullptr || route->needs != Route::Needs::Nothing))
    return refusal(401, "this needs a token, as 'Authorization: Bearer TOKEN'; 'millrace ui --json' shows it");
  if (route == nullptr) {
    return findRoute(request, true) != nullptr ? refusal(405, "that path does not take this method")
                                               : refusal(404, "there is no such path; /api/openapi.json lists them");
  }
  if (route->needs == Route::Needs::Operator && role != Role::Operator)
    return refusal(403, "the read-only token cannot do this");
  for (const auto& [name, value] : request.query) {
    if (std::ranges::count(route->query, name, &Route::Parameter::name) == 0)
      return refusal(400, "it takes no parameter '" + name + "'");
  }
  // Nobody without a token may hold a connection by sending a body slowly.
  return route->method == "GET" ? 0 : route->mostBodyBytes;
}

HttpResponse Server::answer(const HttpRequest& request) {
  // So that some threads are always free for the others.
  constexpr int kMostSlowRequests = 3;
  const Route& route = *findRoute(request);
  const auto ask = [&](pb::Request asked) {
    pb::Reply reply = backend_(std::move(asked), isStopping_);
    if (roleOf(request) != Role::Operator) std::ranges::for_each(*reply.mutable_topologies(), hideTuples);
    return reply;
  };
  HttpResponse response = refusal(429, "too many calls and uploads are under way");
  try {
    if (!route.isSlow || ++slowRequests_ <= kMostSlowRequests) response = route.answer({request, route, ask});
  } catch (const Unreachable& error) {
    response = refusal(503, error.what());
  } catch (const std::exception& error) {
    response = refusal(std::string_view(error.what()).starts_with("there is no ") ? 404 : 400, error.what());
  }
  if (route.isSlow) --slowRequests_;
  return response;
}

}  // namespace millrace::web
