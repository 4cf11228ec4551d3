#include "tests/support/servers.h"

#include <fmt/core.h>

#include "storage/s3_connection.h"
#include "transport/network.h"

namespace millrace::test {
namespace {

constexpr const char* kJar = "/usr/share/java/zookeeper.jar";

bool isOnPath(const std::string& program) {
  return Child({"/bin/sh", "-c", "command -v " + program}).wait().status == 0;
}

}  // namespace

std::uint16_t freePort() {
  Network network(ClusterKey::generate());
  zmq::socket_t socket = network.socket(zmq::socket_type::pull);
  return network.listen(socket, {"127.0.0.1", 0}).port;
}

bool ZooKeeperServer::isInstalled() { return fs::exists(kJar) && isOnPath("java"); }

void ZooKeeperServer::restart() {
  server_.reset();
  writeFile(dir_ / "zoo.cfg",
            fmt::format("dataDir={}\nclientPort={}\nclientPortAddress=127.0.0.1\nadmin.enableServer=false\n"
                        "minSessionTimeout=30000\nmaxSessionTimeout=30000\n",
                        dir_ / "data", port_));
  server_ = std::make_unique<Child>(Command{"/usr/bin/env", "java", "-Xmx256m", "-XX:TieredStopAtLevel=1",
                                            "-XX:-UsePerfData", "-cp", kJar,
                                            "org.apache.zookeeper.server.ZooKeeperServerMain", dir_ / "zoo.cfg"});
}

bool MinioServer::isInstalled() { return isOnPath("minio"); }

MinioServer::MinioServer() {
  const std::string address = fmt::format("127.0.0.1:{}", freePort());
  access_.set_location("s3://streams/odd prefix+&\xC3\xA9/");
  access_.set_cluster("cluster");
  access_.set_endpoint("http://" + address);
  access_.set_region("us-east-1");
  access_.set_access_key("tester");
  access_.set_secret_key("se:cr/et+#key");
  server_ = std::make_unique<Child>(Command{"/usr/bin/env", "minio", "server", "--quiet", "--address", address,
                                            "--certs-dir", dir_ / "certificates", dir_ / "data"},
                                    Variables{{"MINIO_ROOT_USER", access_.access_key()},
                                              {"MINIO_ROOT_PASSWORD", access_.secret_key()},
                                              {"MINIO_UPDATE", "off"},
                                              {"MINIO_BROWSER", "off"}});
  S3Connection connection(access_);
  await("a bucket", [&] {
    long status = 0;
    Patience{kPatience}.retry([&] { status = connection.send({"PUT", "streams"}, Patience().isCancelled).status; });
    return status == 200;
  });
}

}  // namespace millrace::test
