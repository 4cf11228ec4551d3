#include "calls/call_broker.h"

#include <fmt/core.h>
#include <millrace/limits.h>

namespace millrace {
namespace {

constexpr Duration kLongestFetch = 500ms;
/// A topology that has just been submitted gets this long to ask for its calls.
constexpr Duration kUnknownGrace = 3s;
/// One that has asked is waited for this long, since it may be busy or recovering.
constexpr Duration kFunctionMemory = 10min;

std::size_t weightOf(const pb::Call& call) { return call.ByteSizeLong() + 1024; }

pb::Reply refusal(std::string error) {
  pb::Reply reply;
  reply.set_error(std::move(error));
  return reply;
}

}  // namespace

bool CallBroker::take(const std::string& peer, const pb::Request& request, Time now) {
  const Waiter waiter{peer, request.id(), now};
  if (request.has_call()) {
    add(request.call(), waiter);
  } else if (request.has_fetch_calls()) {
    Function& function = functions_[request.fetch_calls()];
    function.lastFetch = now;
    std::erase_if(function.fetchers, [&](const Waiter& earlier) { return earlier.peer == peer; });
    function.fetchers.push_back(waiter);
    handOut(function);
  } else if (request.has_answer()) {
    pb::Reply reply;
    reply.set_data(request.answer().result());
    if (const auto call = calls_.find(request.answer().id()); call != calls_.end()) finish(call, std::move(reply));
    answer(waiter, {});
  } else {
    return false;
  }
  return true;
}

void CallBroker::add(const pb::Call& call, const Waiter& client) {
  if (const auto known = calls_.find(call.id()); known != calls_.end()) {
    known->second.client.peer = client.peer;
    return;
  }
  if (bytes_ + weightOf(call) > limits::kWaitingCallBytes) {
    return answer(client, refusal(fmt::format("too many calls are waiting; the limit is {} MiB",
                                              limits::kWaitingCallBytes >> 20)));
  }
  bytes_ += weightOf(call);
  calls_[call.id()] = {call, client};
  Function& function = functions_[call.function()];
  function.queue.push_back(call.id());
  handOut(function);
}

void CallBroker::handOut(Function& function) {
  constexpr int kMostAtOnce = 16;
  if (function.fetchers.empty()) return;
  pb::Reply reply;
  for (; !function.queue.empty() && reply.calls_size() < kMostAtOnce; function.queue.pop_front()) {
    const auto waiting = calls_.find(function.queue.front());
    if (waiting != calls_.end() && !std::exchange(waiting->second.isHandedOut, true))
      *reply.add_calls() = waiting->second.call;
  }
  if (reply.calls().empty()) return;
  answer(function.fetchers.front(), std::move(reply));
  function.fetchers.pop_front();
}

CallBroker::Calls::iterator CallBroker::finish(Calls::iterator call, pb::Reply reply) {
  answer(call->second.client, std::move(reply));
  bytes_ -= weightOf(call->second.call);
  return calls_.erase(call);
}

void CallBroker::answer(const Waiter& waiter, pb::Reply reply) const {
  reply.set_id(waiter.request);
  send_(waiter.peer, reply);
}

void CallBroker::expire(Time now) {
  if (now < nextExpiry_) return;
  nextExpiry_ = now + 20ms;
  for (auto each = calls_.begin(); each != calls_.end();) {
    const auto& [call, client, isHandedOut] = each->second;
    const bool isLate = static_cast<std::uint64_t>((now - client.since) / 1ms) >= call.timeout_millis();
    if (!functions_[call.function()].lastFetch && (isLate || now - client.since >= kUnknownGrace)) {
      each = finish(each, refusal(fmt::format("no running topology serves the function '{}'", call.function())));
    } else if (isLate) {
      each = finish(each, refusal(fmt::format(
                              "the call to '{}' timed out after {} ms; {}", call.function(), call.timeout_millis(),
                              isHandedOut ? "it was sent to the topology, which did not reply"
                                          : "its topology is busy, paused or gone, and never took it")));
    } else {
      ++each;
    }
  }
  for (auto& [name, function] : functions_) {
    std::erase_if(function.queue, [&](const std::string& id) { return !calls_.contains(id); });
    for (; !function.fetchers.empty() && now - function.fetchers.front().since >= kLongestFetch;
         function.fetchers.pop_front()) {
      answer(function.fetchers.front(), {});
    }
  }
  std::erase_if(functions_, [&](const auto& entry) {
    const Function& function = entry.second;
    return function.queue.empty() && (!function.lastFetch || now - *function.lastFetch > kFunctionMemory);
  });
}

}  // namespace millrace
