#pragma once

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include <string>

namespace millrace::test {

/// librdkafka's mock of one broker, on loopback. It keeps about 5 MB for each partition.
class MockKafka {
 public:
  MockKafka() : client_(makeClient()), cluster_(::rd_kafka_mock_cluster_new(client_, 1)) {}
  MockKafka(const MockKafka&) = delete;
  ~MockKafka() {
    ::rd_kafka_mock_cluster_destroy(cluster_);
    ::rd_kafka_destroy(client_);
  }

  rd_kafka_mock_cluster_t* get() const { return cluster_; }
  std::string brokers() const { return ::rd_kafka_mock_cluster_bootstraps(cluster_); }
  void createTopic(const char* name, int partitions) { ::rd_kafka_mock_topic_create(cluster_, name, partitions, 1); }
  void setUp(bool isUp) { (isUp ? ::rd_kafka_mock_broker_set_up : ::rd_kafka_mock_broker_set_down)(cluster_, 1); }

 private:
  static rd_kafka_t* makeClient() {
    rd_kafka_conf_t* configuration = ::rd_kafka_conf_new();
    ::rd_kafka_conf_set(configuration, "log_level", "0", nullptr, 0);
    return ::rd_kafka_new(RD_KAFKA_PRODUCER, configuration, nullptr, 0);
  }

  rd_kafka_t* client_;
  rd_kafka_mock_cluster_t* cluster_;
};

}  // namespace millrace::test
