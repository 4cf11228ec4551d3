#include "tests/support/cluster.h"

#include <algorithm>
#include <iostream>

#include "base/fail.h"
#include "client/master_client.h"

namespace millrace::test {

Command operator+(Command command, const Command& more) {
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

Cluster::Cluster(int slaves, Command slaveFlags, Command masterFlags)
    : slaveFlags_(std::move(slaveFlags)), masterFlags_(std::move(masterFlags)) {
  startMaster();
  for (int index = 0; index < slaves; ++index) startSlave(static_cast<std::size_t>(index));
}

Cluster::~Cluster() {
  std::string logs = master_->err();
  for (const auto& slave : slaves_) logs += slave->err();
  if (::testing::Test::HasFailure() || std::uncaught_exceptions() > 0) std::cerr << "The daemons' logs:\n" << logs;
}

void Cluster::startMaster() {
  master_.reset();
  master_ = start(Command{"millrace-master", "--listen", "127.0.0.1:0"} + masterFlags_);
  master_->awaitErr("listening on");
  await("the master's address", [&] { return fs::exists(addressFileIn(home_ / "master")); });
}

void Cluster::startSlave(std::size_t index) {
  slaves_.resize(std::max(slaves_.size(), index + 1));
  slaves_[index].reset();
  slaves_[index] = start(Command{"millrace-slave", "--dir", home_ / fmt::format("slave-{}", index)} + slaveFlags_);
  pb::Request request;
  request.set_list_slaves(true);
  await("a slave to join", [&] {
    const pb::Reply reply = ask(request);
    return std::ranges::count(reply.slaves(), slaves_[index]->pid(), &pb::SlaveView::pid) > 0;
  });
}

pb::Reply Cluster::ask(const pb::Request& request) const {
  MasterClient master({readAddressFile(addressFileIn(home_ / "master"))}, ClusterKey::load(home_ / "cluster.key"));
  master.setPatience(kPatience);
  return master.call(request);
}

pb::TopologyView Cluster::status(const std::string& name) const {
  pb::Request request;
  request.set_list_topologies(true);
  const pb::Reply reply = ask(request);
  pb::TopologyView newest;
  for (const pb::TopologyView& view : reply.topologies()) {
    if (view.name() == name) newest = view;
  }
  return newest;
}

pb::TopologyView Cluster::awaitState(const std::string& name, const std::string& state) const {
  pb::TopologyView view;
  await(fmt::format("{} to be {}", name, state), [&] {
    view = status(name);
    if (view.is_over() && view.state() != state) fail("{} is {}, not {}: {}", name, view.state(), state, view.error());
    return view.state() == state;
  });
  return view;
}

Everywhere::Everywhere() {
  if (GetParam() == Where::OnCluster) cluster_ = std::make_unique<Cluster>();
}

std::unique_ptr<Child> Everywhere::start(Command command, int outputFd) {
  command.emplace_back(cluster_ ? "--remote" : "--local");
  return std::make_unique<Child>(
      command, cluster_ ? cluster_->variables() : Variables{{"MILLRACE_HOME", dir_ / "home"}}, outputFd);
}

}  // namespace millrace::test
