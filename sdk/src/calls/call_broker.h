#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "base/clock.h"
#include "proto/master.pb.h"

namespace millrace {

/// Fixed, because a request's field is its call's id and then the function's name.
constexpr std::size_t kCallIdDigits = 32;

/// Holds calls between their clients and the topologies that serve them, in memory, with no socket or clock. Each call
/// is handed out once.
class CallBroker {
 public:
  using Send = std::function<void(const std::string& peer, const pb::Reply& reply)>;

  explicit CallBroker(Send send) : send_(std::move(send)) {}

  /// Returns false if the request is not about calls.
  bool take(const std::string& peer, const pb::Request& request, Time now);
  /// Call often. Answers those who have waited long enough.
  void expire(Time now);

 private:
  struct Waiter {
    std::string peer;
    std::uint64_t request = 0;
    Time since;
  };
  struct Waiting {
    pb::Call call;
    Waiter client;
    bool isHandedOut = false;
  };
  struct Function {
    /// Ids, some of which may have timed out.
    std::deque<std::string> queue;
    std::deque<Waiter> fetchers;
    std::optional<Time> lastFetch;
  };
  using Calls = std::map<std::string, Waiting>;

  void add(const pb::Call& call, const Waiter& client);
  void handOut(Function& function);
  Calls::iterator finish(Calls::iterator call, pb::Reply reply);
  void answer(const Waiter& waiter, pb::Reply reply) const;

  Send send_;
  Calls calls_;
  std::map<std::string, Function> functions_;
  std::size_t bytes_ = 0;
  Time nextExpiry_;
};

}  // namespace millrace
