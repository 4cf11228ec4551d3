#pragma once

#include <millrace/record_options.h>
#include <millrace/unit.h>

#include <memory>
#include <string>
#include <vector>

// Sockets keep nothing, so these inputs cannot replay, and what these outputs send is not undone by a restart. The
// inputs send malformed records to the stream `kBadRecords`.
namespace millrace {

/// Give one of the two.
struct SocketPlace {
  std::string listen{};
  std::string connect{};

  void declare(OptionDeclarer& options);
};

/// Emits the records that arrive over TCP connections, each of which reads like a file. Only its first task works.
class TcpInput : public IInput {
 public:
  struct Options {
    /// `HOST:PORT`. A connection that it makes is made again when it is lost.
    SocketPlace place;
    ReadOptions records{};
    /// Ends once there has been a connection, and none is left.
    bool endOnClose = false;

    void declare(OptionDeclarer& options);
  };

  explicit TcpInput(Options options);
  ~TcpInput() override;

  void declareOptions(OptionDeclarer& options) override { options_.declare(options); }
  void resolveOptions() override;
  void declareOutputFields(FieldsDeclarer& declarer) override;
  void declareState(StateDeclarer& state) override;
  void start(const Config& config, StreamChannel& out) override;
  void nextTuple() override;

 private:
  class Reading;

  Options options_;
  std::unique_ptr<Reading> reading_;
};

/// Writes each tuple as a line to a TCP connection of the task's own, which is made again when it is lost.
class TcpOutput : public IOutput {
 public:
  struct Options {
    /// `HOST:PORT`.
    std::string connect;
    WriteOptions records{};

    void declare(OptionDeclarer& options);
  };

  explicit TcpOutput(Options options);
  ~TcpOutput() override;

  void declareOptions(OptionDeclarer& options) override { options_.declare(options); }
  void resolveOptions() override;
  void declareState(StateDeclarer& state) override;
  void start(const Config& config, StreamChannel& out) override;
  void execute(const Tuple& tuple) override;
  void idle() override;
  void end() override;

 private:
  class Writing;

  Options options_;
  std::unique_ptr<Writing> writing_;
};

/// Emits each ZeroMQ frame as one record. Only its first task works, except for PULL sockets that connect.
class ZmqInput : public IInput {
 public:
  enum class Type { Pull, Sub };

  struct Options {
    /// An endpoint such as `tcp://127.0.0.1:5555`.
    SocketPlace place;
    Type type = Type::Pull;
    /// For SUB: what messages must start with; by default anything. The first of several frames is the topic, and no
    /// record.
    std::vector<std::string> topics{};
    ReadOptions records{};

    void declare(OptionDeclarer& options);
  };

  explicit ZmqInput(Options options);
  ~ZmqInput() override;

  void declareOptions(OptionDeclarer& options) override { options_.declare(options); }
  void resolveOptions() override;
  void declareOutputFields(FieldsDeclarer& declarer) override;
  void declareState(StateDeclarer& state) override;
  void start(const Config& config, StreamChannel& out) override;
  void nextTuple() override;

 private:
  struct Reading;

  Options options_;
  std::unique_ptr<Reading> reading_;
};

/// Sends each tuple as a ZeroMQ message, and waits while a receiver is behind. One that listens must have one task.
class ZmqOutput : public IOutput {
 public:
  enum class Type { Push, Pub };

  struct Options {
    SocketPlace place;
    Type type = Type::Push;
    /// For PUB: the field that is sent first, as a frame of its own.
    std::string topicField{};
    WriteOptions records{};

    void declare(OptionDeclarer& options);
  };

  explicit ZmqOutput(Options options);
  ~ZmqOutput() override;

  void declareOptions(OptionDeclarer& options) override { options_.declare(options); }
  void resolveOptions() override;
  void declareState(StateDeclarer& state) override;
  void start(const Config& config, StreamChannel& out) override;
  void execute(const Tuple& tuple) override;
  void end() override;

 private:
  struct Writing;

  Options options_;
  std::unique_ptr<Writing> writing_;
};

}  // namespace millrace
