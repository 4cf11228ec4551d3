#include "web/listener.h"

// clang-format off: Asio 1.74 needs this first under C++20.
#include <utility>
// clang-format on

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <list>
#include <optional>
#include <thread>

#include "base/clock.h"
#include "base/fail.h"

namespace millrace::web {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using Problem = boost::system::error_code;

constexpr std::size_t kMostConnections = 256;
constexpr std::uint32_t kHeaderBytes = 16 << 10;
constexpr Duration kHeaderPatience = 10s;
constexpr Duration kBodyPatience = 60s;
constexpr std::size_t kAnsweringThreads = 6;

/// One connection. All but `answer` runs on the thread that serves the sockets.
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(tcp::socket socket, const Listener::Handler& handler, asio::thread_pool& pool)
      : socket_(std::move(socket)), timer_(socket_.get_executor()), handler_(handler), pool_(pool) {}

  bool isAdmitted() const { return isAdmitted_; }
  void close() {
    Problem ignored;
    ignored = socket_.close(ignored);
  }

  void readHeader() {
    isAdmitted_ = false;
    parser_.emplace().header_limit(kHeaderBytes);
    parser_->body_limit(UINT64_MAX);
    limitTime(kHeaderPatience);
    http::async_read_header(socket_, buffer_, *parser_, then(&Session::onHeader));
  }

 private:
  using Step = void (Session::*)(const Problem&);
  std::function<void(const Problem&, std::size_t)> then(Step step) {
    return
        [self = shared_from_this(), step](const Problem& problem, std::size_t /*bytes*/) { ((*self).*step)(problem); };
  }

  void limitTime(Duration patience) {
    timer_.expires_after(patience);
    timer_.async_wait([weak = weak_from_this()](const Problem& cancelled) {
      if (const auto self = weak.lock(); self && !cancelled) self->close();
    });
  }

  void refuseFor(const Problem& problem) {
    if (problem == http::error::header_limit) return write(refusal(431, "the request's header is too large"), false);
    if (problem == http::error::body_limit) return write(refusal(413, "the request's body is too large"), false);
    const bool isMalformed = problem.category() == make_error_code(http::error::bad_method).category() &&
                             problem != http::error::end_of_stream && problem != http::error::partial_message;
    if (isMalformed) write(refusal(400, "the request is malformed: " + problem.message()), false);
  }

  void onHeader(const Problem& problem) {
    if (problem) return refuseFor(problem);
    const auto& head = parser_->get();
    request_ = {std::string(head.method_string()),
                {},
                {},
                std::string(head[http::field::host]),
                std::string(head[http::field::origin]),
                std::string(head[http::field::authorization])};
    if (!request_.setTarget(std::string(head.target())))
      return write(refusal(400, "the request's path is malformed"), false);
    auto verdict = handler_.admit(request_);
    if (auto* response = std::get_if<HttpResponse>(&verdict))
      return write(std::move(*response), parser_->is_done() && parser_->keep_alive());
    const std::size_t limit = std::get<std::size_t>(verdict);
    if (parser_->content_length().value_or(0) > limit || (limit == 0 && !parser_->is_done()))
      return refuseFor(http::error::body_limit);
    isAdmitted_ = true;
    parser_->body_limit(limit);
    limitTime(kBodyPatience);
    if (!boost::beast::iequals(head[http::field::expect], "100-continue")) return readBody({});
    response_ = {http::status::continue_, head.version()};
    http::async_write(socket_, response_, then(&Session::readBody));
  }

  void readBody(const Problem& problem) {
    buffer_.reserve(64 << 10);
    if (!problem) http::async_read(socket_, buffer_, *parser_, then(&Session::onBody));
  }

  void onBody(const Problem& problem) {
    if (problem) return refuseFor(problem);
    timer_.cancel();
    request_.body = std::move(parser_->get().body());
    asio::post(pool_, [self = shared_from_this()]() mutable {
      HttpResponse response = self->handler_.answer(self->request_);
      const auto executor = self->socket_.get_executor();
      asio::post(executor, [self = std::move(self), response = std::move(response)]() mutable {
        self->write(std::move(response), self->parser_->keep_alive());
      });
    });
  }

  void write(HttpResponse response, bool keepsAlive) {
    response_ = {static_cast<http::status>(response.status), 11, std::move(response.body)};
    response_.set(http::field::content_type, response.type);
    response_.set(http::field::cache_control, "no-store");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.set("Referrer-Policy", "no-referrer");
    response_.set(
        "Content-Security-Policy",
        "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'" +
            (response.nonce.empty()
                 ? ""
                 : fmt::format("; connect-src 'self'; img-src data:; script-src 'nonce-{0}'; style-src 'nonce-{0}'",
                               response.nonce)));
    if (response.status == 401) response_.set(http::field::www_authenticate, "Bearer");
    response_.keep_alive(keepsAlive);
    response_.prepare_payload();
    if (std::exchange(request_, {}).method == "HEAD") response_.body().clear();
    limitTime(kBodyPatience);
    http::async_write(socket_, response_, then(&Session::onWritten));
  }

  void onWritten(const Problem& problem) {
    if (problem) return;
    if (std::exchange(response_, {}).keep_alive()) return readHeader();
    // Closing with bytes unread would reset the connection, and the client might not see why.
    Problem ignored;
    ignored = socket_.shutdown(tcp::socket::shutdown_send, ignored);
    isAdmitted_ = false;
    limitTime(1s);
    discardInput({});
  }

  void discardInput(const Problem& problem) {
    buffer_.clear();
    if (!problem) socket_.async_read_some(buffer_.prepare(64 << 10), then(&Session::discardInput));
  }

  tcp::socket socket_;
  asio::steady_timer timer_;
  const Listener::Handler& handler_;
  asio::thread_pool& pool_;
  boost::beast::flat_buffer buffer_{1 << 20};
  std::optional<http::request_parser<http::string_body>> parser_;
  HttpRequest request_;
  http::response<http::string_body> response_;
  bool isAdmitted_ = false;
};

}  // namespace

class Listener::Acceptor {
 public:
  Acceptor(const Address& address, Handler handler)
      : handler_(std::move(handler)),
        acceptor_(context_, {asio::ip::make_address(address.resolve().host), address.port}),
        port_(acceptor_.local_endpoint().port()) {
    ::fcntl(acceptor_.native_handle(), F_SETFD, FD_CLOEXEC);
    accept();
    thread_ = std::thread([this] { context_.run(); });
  }
  Acceptor(const Acceptor&) = delete;
  ~Acceptor() {
    context_.stop();
    thread_.join();
    pool_.stop();
    pool_.join();
  }

  std::uint16_t port() const { return port_; }

 private:
  void accept() {
    acceptor_.async_accept([this](const Problem& problem, tcp::socket socket) {
      // Such as for lack of descriptors, which would otherwise make it spin.
      if (problem) std::this_thread::sleep_for(10ms);
      if (!problem && makeRoom()) {
        const auto session = std::make_shared<Session>(std::move(socket), handler_, pool_);
        sessions_.push_back(session);
        session->readHeader();
      }
      accept();
    });
  }

  /// At the limit, the oldest connection that has no request under way gives way.
  bool makeRoom() {
    std::erase_if(sessions_, [](const auto& session) { return session.expired(); });
    for (auto entry = sessions_.begin(); sessions_.size() >= kMostConnections && entry != sessions_.end(); ++entry) {
      const auto session = entry->lock();
      if (!session || session->isAdmitted()) continue;
      session->close();
      sessions_.erase(entry);
      break;
    }
    return sessions_.size() < kMostConnections;
  }

  const Handler handler_;
  asio::io_context context_;
  asio::thread_pool pool_{kAnsweringThreads};
  tcp::acceptor acceptor_;
  const std::uint16_t port_;
  std::list<std::weak_ptr<Session>> sessions_;
  std::thread thread_;
};

Listener::Listener(const Address& address, Handler handler) {
  try {
    acceptor_ = std::make_unique<Acceptor>(address, std::move(handler));
  } catch (const boost::system::system_error& error) {
    fail("cannot serve HTTP at {}: {}", address.toString(), error.code().message());
  }
}

Listener::~Listener() = default;

std::uint16_t Listener::port() const { return acceptor_->port(); }

}  // namespace millrace::web
