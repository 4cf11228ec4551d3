#include "connectors/kafka/kafka_client.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/secrets.h"

namespace millrace {
namespace {

using Configuration = KafkaOwner<rd_kafka_conf_t, ::rd_kafka_conf_destroy>;

/// librdkafka repeats a value that it refuses, and a broker may repeat what it was sent.
std::string withoutSecrets(std::string text, const KafkaConnection& connection) {
  for (const auto& [name, value] : connection.properties) {
    if (value.empty() || !(namesSecret(name) || name.ends_with("config"))) continue;
    for (std::size_t at = text.find(value); at != std::string::npos; at = text.find(value, at + 3))
      text.replace(at, value.size(), "***");
  }
  return text;
}

Configuration configure(const KafkaConnection& connection, std::map<std::string, std::string> properties) {
  properties.insert(
      {{"bootstrap.servers", connection.brokers}, {"client.id", "millrace"}, {"reconnect.backoff.max.ms", "2000"}});
  // Errors reach the status and the task's log by another way.
  if (!connection.properties.contains("debug")) properties["log_level"] = "0";
  Configuration configuration(::rd_kafka_conf_new());
  for (const auto* each : {&std::as_const(properties), &connection.properties}) {
    for (const auto& [name, value] : *each) {
      std::array<char, 512> error{};
      if (::rd_kafka_conf_set(configuration.get(), name.c_str(), value.c_str(), error.data(), error.size()) !=
          RD_KAFKA_CONF_OK)
        failFatally("the Kafka property '{}' is refused: {}", name, withoutSecrets(error.data(), connection));
    }
  }
  return configuration;
}

}  // namespace

void KafkaConnection::declare(OptionDeclarer& options) {
  options.require("brokers", brokers, "HOST:PORT of some of the brokers, with commas between");
  options.add("properties", properties, "librdkafka's, such as security.protocol=ssl");
}

void checkKafkaOptions(const KafkaConnection& connection, const std::vector<std::string>& topics) {
  configure(connection, {});
  const auto isAllowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-'; };
  for (const std::string& topic : topics) {
    if (topic.empty() || topic.size() > 249 || !std::ranges::all_of(topic, isAllowed))
      fail("'{}' cannot name a topic, which takes 1 to 249 letters, digits, '.', '_' or '-'", topic);
  }
}

KafkaClient::KafkaClient(rd_kafka_type_t type, const KafkaConnection& connection,
                         std::map<std::string, std::string> defaults)
    : connection_(connection) {
  Configuration configuration = configure(connection, std::move(defaults));
  ::rd_kafka_conf_set_opaque(configuration.get(), this);
  ::rd_kafka_conf_set_error_cb(configuration.get(),
                               [](rd_kafka_t* /*client*/, int error, const char* reason, void* owner) {
                                 auto& self = *static_cast<KafkaClient*>(owner);
                                 self.hasNewError_ = true;
                                 self.wasDenied_ |= error == RD_KAFKA_RESP_ERR__AUTHENTICATION;
                                 if (error == RD_KAFKA_RESP_ERR__FATAL) self.failure_ = reason;
                                 // The one before it says why.
                                 if (error != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || self.lastError_.empty())
                                   self.lastError_ = reason;
                               });
  if (type == RD_KAFKA_PRODUCER) {
    ::rd_kafka_conf_set_dr_msg_cb(
        configuration.get(), [](rd_kafka_t* /*client*/, const rd_kafka_message_t* message, void* owner) {
          if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) return;
          static_cast<KafkaClient*>(owner)->failure_ =
              fmt::format("a message to topic '{}' was not delivered: {}", ::rd_kafka_topic_name(message->rkt),
                          ::rd_kafka_err2str(message->err));
        });
  }
  std::array<char, 512> error{};
  client_ = ::rd_kafka_new(type, configuration.get(), error.data(), error.size());
  if (client_ == nullptr) failFatally("cannot make a Kafka client: {}", withoutSecrets(error.data(), connection));
  // The client owns it now.
  [[maybe_unused]] const auto* const taken = configuration.release();
}

KafkaClient::~KafkaClient() { ::rd_kafka_destroy_flags(client_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE); }

KafkaTopic KafkaClient::topic(const std::string& name) const {
  KafkaTopic topic(::rd_kafka_topic_new(client_, name.c_str(), nullptr));
  if (!topic) failFatally("cannot use the topic '{}': {}", name, ::rd_kafka_err2str(::rd_kafka_last_error()));
  return topic;
}

bool KafkaClient::takeError() {
  if (!failure_.empty()) fail("Kafka at {}: {}", connection_.brokers, withoutSecrets(failure_, connection_));
  return std::exchange(hasNewError_, false);
}

std::string KafkaClient::describeTrouble(std::string_view otherwise) const {
  // Without the times, which would make each report a new one.
  const std::string reason = lastError_.substr(0, lastError_.find(" (after "));
  return fmt::format("Kafka at {}: {}", connection_.brokers,
                     reason.empty() ? otherwise : withoutSecrets(reason, connection_));
}

}  // namespace millrace
