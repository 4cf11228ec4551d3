#include <millrace/limits.h>
#include <millrace/outage.h>
#include <millrace/rpc.h>

#include "base/fail.h"
#include "calls/call_broker.h"
#include "client/master_client.h"
#include "client/master_connection.h"
#include "connectors/records/encoder.h"
#include "connectors/rpc/local_broker.h"

namespace millrace {
namespace {

void checkFunctionName(const std::string& function) {
  if (!isPrintableName(function))
    fail("the function name '{}' must have 1 to {} bytes and no control characters", function, limits::kNameBytes);
}

void checkSize(std::string_view what, std::size_t bytes) {
  if (bytes > limits::kCallBytes) fail("{} {} bytes; the limit is {} MiB", what, bytes, limits::kCallBytes >> 20);
}

}  // namespace

struct RpcClient::Brokers {
  MasterClient& of(const std::string& function) {
    std::optional<ClusterAccess> access = cluster;
    if (!access && location.master.empty()) access = LocalBroker::find(function);
    if (!access && isInLocalRun) throw Unreachable(fmt::format("no local run serves the function '{}'", function));
    const std::string name = access ? access->master + access->secretKey : "";
    if (!clients.contains(name)) {
      // Each start of a local run is a new broker.
      constexpr std::size_t kMostClients = 16;
      if (clients.size() == kMostClients) clients.clear();
      clients[name] =
          access ? std::make_unique<MasterClient>(parseAddresses(access->master), ClusterKey(access->secretKey))
                 : std::make_unique<MasterClient>(location);
    }
    return *clients[name];
  }

  ClusterLocation location;
  std::optional<ClusterAccess> cluster{};
  bool isInLocalRun = false;
  std::map<std::string, std::unique_ptr<MasterClient>> clients{};
  const std::string identity = randomHex(kCallIdDigits / 2);
  std::uint64_t calls = 0;
};

RpcClient::RpcClient(std::string master, std::string keyFile)
    : brokers_(new Brokers{{std::move(master), std::move(keyFile)}}) {}
RpcClient::RpcClient(const TaskContext& context) : brokers_(new Brokers{{}, context.cluster(), !context.cluster()}) {}
RpcClient::~RpcClient() = default;

std::string RpcClient::call(const std::string& function, std::string_view arguments,
                            std::chrono::milliseconds timeout) {
  checkFunctionName(function);
  checkSize("the arguments have", arguments.size());
  if (timeout <= 0ms || timeout > 24h) fail("a call's time-out must be from 1 ms to a day");
  pb::Request request;
  pb::Call& call = *request.mutable_call();
  call.set_id(fmt::format("{}{:016x}", brokers_->identity, ++brokers_->calls));
  call.set_function(function);
  call.set_arguments(std::string(arguments));
  call.set_timeout_millis(static_cast<std::uint64_t>(timeout.count()));
  MasterClient& broker = brokers_->of(function);
  broker.setPatience(std::clamp<Duration>(timeout, 500ms, 3s));
  return broker.call(std::move(request)).data();
}

struct RequestInput::Serving {
  /// Connects once the broker is there, which in a local run the first task starts.
  bool connect(const std::string& function, TaskContext& task) {
    const std::optional<ClusterAccess> access = task.cluster() ? task.cluster() : LocalBroker::find(function);
    if (access) connection.emplace(network.emplace(ClusterKey(access->secretKey)), parseAddresses(access->master));
    return access.has_value();
  }

  Outage outage;
  std::optional<LocalBroker> broker{};
  std::optional<Network> network{};
  std::optional<MasterConnection> connection{};
  Time askAgainAt{};
  Time heardAt = Clock::now();
};

RequestInput::RequestInput(std::string function) : function_(std::move(function)) {}
RequestInput::~RequestInput() = default;

void RequestInput::declareOptions(OptionDeclarer& options) {
  options.require("function", function_, "the name that clients call");
}
void RequestInput::resolveOptions() { checkFunctionName(function_); }
void RequestInput::declareOutputFields(FieldsDeclarer& declarer) { declarer.declare({"request", "arguments"}); }

void RequestInput::declareState(StateDeclarer& state) {
  state.needsNoReplay();
  state.caveat(
      "does not replay calls: after a failure those under way time out, and what the last ones did to state is undone");
}

void RequestInput::start(const Config& /*config*/, StreamChannel& /*out*/) {
  serving_.reset(new Serving{Outage(context())});
  if (!context().cluster() && context().taskIndex() == 0) serving_->broker.emplace(function_);
}

void RequestInput::nextTuple() {
  Serving& serving = *serving_;
  if (!serving.connection && !serving.connect(function_, context())) return context().idleFor(10ms);
  MasterConnection& connection = *serving.connection;
  if (connection.update()) serving.askAgainAt = {};
  const Time now = Clock::now();
  if (now >= serving.askAgainAt && connection.isConnected()) {
    pb::Request request;
    request.set_fetch_calls(function_);
    if (connection.send(request)) serving.askAgainAt = now + 2s;
  }
  const std::optional<pb::Reply> reply = connection.receive();
  if (!reply) {
    if (!connection.isConnected() && now - serving.heardAt > 2s)
      serving.outage.note(fmt::format("cannot reach the master at {}, so no calls come", connection.address()));
    return context().idleFor(connection.isConnected() ? 200ms : 20ms, connection.descriptor());
  }
  if (!reply->error().empty()) millrace::fail("{}", reply->error());
  serving.outage.end();
  serving.heardAt = now;
  serving.askAgainAt = {};
  for (const pb::Call& call : reply->calls()) channel().emit(call.id() + function_, call.arguments());
}

struct ReplyOutput::Replying {
  RpcClient client;
  Time skipUntil{};
};

ReplyOutput::ReplyOutput() = default;
ReplyOutput::~ReplyOutput() = default;

void ReplyOutput::start(const Config& /*config*/, StreamChannel& /*out*/) {
  for (const EdgeInfo& source : context().sources()) {
    if (std::ranges::count(source.fields, "request") + std::ranges::count(source.fields, "result") < 2)
      failFatally("it needs the fields request and result, but '{}' sends {}", source.fromUnit, join(source.fields));
  }
  replying_.reset(new Replying{RpcClient(context())});
}

void ReplyOutput::execute(const Tuple& tuple) {
  const std::string_view call = tuple.getString("request");
  if (call.size() <= kCallIdDigits) fail("the field 'request' is not one that a request input emitted");
  pb::Request request;
  request.mutable_answer()->set_id(std::string(call.substr(0, kCallIdDigits)));
  std::string& result = *request.mutable_answer()->mutable_result();
  const detail::ValueView& value = tuple.views()[indexOfField(tuple.fields(), "result", "")];
  value.type == ValueType::Bytes ? void(result = value.bytes()) : appendText(result, value);
  try {
    checkSize("a result has", result.size());
    // Calls do not outlive their broker, so there is nobody to wait for.
    if (Clock::now() < replying_->skipUntil) return context().counter("lost-replies").add();
    replying_->client.brokers_->of(std::string(call.substr(kCallIdDigits))).call(std::move(request));
  } catch (const Error& error) {
    context().logger().warn(fmt::format("a call is left to time out: {}", error.what()));
    context().counter("lost-replies").add();
    if (dynamic_cast<const Unreachable*>(&error) != nullptr) replying_->skipUntil = Clock::now() + 1s;
  }
}

}  // namespace millrace
