#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "transport/address.h"
#include "web/http.h"

namespace millrace::web {

/// Speaks HTTP on threads of its own. A client that is slow or sends too much is cut off, and holds up no other.
class Listener {
 public:
  struct Handler {
    /// Sees a request before its body, and must not wait. Returns the most bytes that the body may have, or a response.
    std::function<std::variant<std::size_t, HttpResponse>(const HttpRequest&)> admit;
    /// It may wait, and several run at once.
    std::function<HttpResponse(const HttpRequest&)> answer;
  };

  /// Throws if it cannot listen.
  Listener(const Address& address, Handler handler);
  ~Listener();

  std::uint16_t port() const;

 private:
  class Acceptor;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace millrace::web
