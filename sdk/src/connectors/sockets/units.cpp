#include <millrace/plugin.h>
#include <millrace/sockets.h>

namespace millrace {

MILLRACE_UNIT(TcpInput, "tcp-input", "reads records from TCP connections", TcpInput::Options{});
MILLRACE_UNIT(TcpOutput, "tcp-output", "writes each tuple as a line to a TCP connection", TcpOutput::Options{});
MILLRACE_UNIT(ZmqInput, "zmq-input", "reads each frame of a ZeroMQ PULL or SUB socket", ZmqInput::Options{});
MILLRACE_UNIT(ZmqOutput, "zmq-output", "sends each tuple to a ZeroMQ PUSH or PUB socket", ZmqOutput::Options{});

}  // namespace millrace
