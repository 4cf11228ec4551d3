#include "master/options.h"

#include <boost/program_options/value_semantic.hpp>

#include "base/fail.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "client/cluster_location.h"
#include "launch/daemon.h"
#include "storage/object_store.h"

namespace millrace {

namespace po = boost::program_options;

MasterFlags::MasterFlags(po::options_description& flags, po::options_description& secrets) {
  const auto text = [](std::string* target, const char* name) { return po::value(target)->value_name(name); };
  auto add = flags.add_options();
  add("listen", text(&listen_, "HOST:PORT")->default_value(Address{"127.0.0.1"}.toString()),
      "where to take connections; port 0 takes the port of the last start, or else a free one");
  add("advertise", text(&advertise_, "HOST:PORT"),
      "the address that 'millrace masters' shows; by default where it listens");
  add("dir", text(&directory_, "DIR"), "where to keep the store; by default master/ in $MILLRACE_HOME");
  add("key-file", text(&keyFile_, "FILE"),
      "the cluster key, made if it is missing; by default $MILLRACE_KEY_FILE, or cluster.key in $MILLRACE_HOME");
  add("slave-timeout", po::value(&slaveTimeout_)->value_name("SECONDS")->default_value(slaveTimeout_),
      "how long a slave may be silent");

  OptionDeclarer web;
  web.add("http", http_,
          "the HOST:PORT of the dashboard and the API; by default loopback and the port after --listen's");
  web.add("http-host", httpHosts_, "further names that browsers reach it by");
  addOptionFlags(flags, web);

  add("zookeeper", text(&zookeeper_, "HOST:PORT,..."),
      "elect a leader among several masters, and keep the store there; /PATH at the end names a root other than "
      "/millrace");
  add("storage", text(storage_.mutable_location(), "WHERE"),
      "keep packages and checkpoints in s3://BUCKET/PREFIX, or in a directory that all hosts share");
  add("s3-endpoint", text(storage_.mutable_endpoint(), "URL"), "by default Amazon's for the region");
  add("s3-region", text(storage_.mutable_region(), "NAME"), "by default $AWS_REGION, or us-east-1");
  add("s3-ca-file", text(&authoritiesFile_, "FILE"), "certificates to trust in place of the system's");
  auto addSecret = secrets.add_options();
  addSecret("s3-access-key", text(storage_.mutable_access_key(), "ID"), "by default $AWS_ACCESS_KEY_ID");
  addSecret("s3-secret-key", text(storage_.mutable_secret_key(), "KEY"), "by default $AWS_SECRET_ACCESS_KEY");
}

pb::StorageAccess MasterFlags::storage() const {
  pb::StorageAccess access;
  if (!isS3(storage_)) {
    if (storage_.location().find("://") != std::string::npos) fail("--storage takes s3://BUCKET/PREFIX or a directory");
    access.set_location(fs::absolute(storage_.location()));
    return access;
  }
  access = storage_;
  if (access.access_key().empty() && access.secret_key().empty()) {
    access.set_access_key(environmentValue("AWS_ACCESS_KEY_ID"));
    access.set_secret_key(environmentValue("AWS_SECRET_ACCESS_KEY"));
    access.set_session_token(environmentValue("AWS_SESSION_TOKEN"));
  }
  if (access.access_key().empty() || access.secret_key().empty()) {
    fail(
        "S3 needs credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or s3-access-key and s3-secret-key in "
        "the --config file");
  }
  if (access.region().empty()) access.set_region(environmentValue("AWS_REGION"));
  if (access.region().empty()) access.set_region("us-east-1");
  // They go into headers.
  for (const std::string& value : {access.access_key(), access.session_token(), access.region()}) {
    if (printable(value) != value)
      fail("the credentials or the region for S3 have a line end or another control character");
  }
  std::string& endpoint = *access.mutable_endpoint();
  if (endpoint.empty()) endpoint = fmt::format("https://s3.{}.amazonaws.com", access.region());
  if (endpoint.ends_with('/')) endpoint.pop_back();
  const bool isPlain = endpoint.starts_with("http://");
  if ((!isPlain && !endpoint.starts_with("https://")) ||
      endpoint.find_first_of("/?#@", endpoint.find("//") + 2) != std::string::npos)
    fail("--s3-endpoint takes https://HOST or https://HOST:PORT, without a bucket or a login");
  if (isPlain) logging::warn("{} is not https, so packages and state reach it unencrypted", endpoint);
  if (!authoritiesFile_.empty()) access.set_authorities(readFile(authoritiesFile_));
  return access;
}

MasterOptions MasterFlags::options() const {
  MasterOptions options{.directory = directory_.empty() ? millraceHome() / "master" : fs::absolute(directory_),
                        .keyFile = ClusterLocation{{}, keyFile_}.keyPath(),
                        .listen = Address::parse(listen_),
                        .slaveTimeout = timeoutFlag("slave-timeout", slaveTimeout_),
                        .httpHosts = httpHosts_};
  options.advertised = advertise_.empty() ? options.listen : Address::parse(advertise_, options.listen.port);
  if (options.advertised.isWildcard()) options.advertised.host = machineName();
  if (!http_.empty()) options.http = Address::parse(http_);
  if (!storage_.location().empty()) options.storage = storage();
  if (!isS3(storage_) && !(storage_.endpoint() + storage_.region() + authoritiesFile_).empty())
    fail("the --s3 options have no use without --storage s3://BUCKET");
  if (zookeeper_.empty()) return options;
  options.zookeeper = zookeeper::Location::parse(zookeeper_);
  if (!options.storage) {
    fail(
        "--zookeeper needs --storage, with a bucket or a shared directory: a standby could not reach the packages and "
        "checkpoints on this master's disk");
  }
  if (options.listen.port == 0) fail("--zookeeper needs a fixed port in --listen, for slaves to find a standby at");
  return options;
}

}  // namespace millrace
