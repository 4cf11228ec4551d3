#include "master/zookeeper/table.h"

#include <sstream>

#include "base/fail.h"
#include "base/text.h"
#include "master/master_store.h"
#include "master/zookeeper/election.h"
#include "proto/zookeeper.pb.h"

namespace millrace::zookeeper {
namespace {

using Kind = Session::Change::Kind;

constexpr const char* kTerm = "term";
constexpr const char* kValues = "values";
constexpr const char* kParts = "parts";

// By default a server hangs up on a request of over 1 MiB.
constexpr std::size_t kRequestBytes = 900 << 10;
constexpr std::size_t kNodeBytes = 256 << 10;

std::string pathOf(const std::string& key) { return fmt::format("{}/{}", kValues, key); }

}  // namespace

std::uint64_t Table::beginTerm() {
  for (const char* path : {kTerm, kValues, kParts}) session_.create(path);
  const Session::Node last = session_.read({kTerm}).front().value_or(Session::Node{});
  std::uint64_t term = 0;
  std::istringstream(last.data) >> term >> generation_;
  term = termAfter(term);
  claim_ = fmt::format("{} {} {}", term, ++generation_, randomHex(16));
  version_ = last.version;
  confirm();
  return term;
}

void Table::commit(Changes changes) {
  const std::lock_guard lock(mutex_);
  const std::optional<int> version = std::exchange(version_, std::nullopt);
  if (!version) throw Deposed("a write to ZooKeeper has failed");
  changes.insert(changes.begin(), {Kind::Set, kTerm, claim_, *version});
  if (!session_.apply(changes)) {
    const std::optional<Session::Node> found = session_.read({kTerm}).front();
    if (!found || found->data != claim_ || found->version != *version + 1)
      throw Deposed("another master has taken over");
  }
  version_ = *version + 1;
}

void Table::commitAll(std::vector<Changes> steps) {
  constexpr std::size_t kBytesPerChange = 512;
  Changes request;
  std::size_t requestBytes = 0;
  for (Changes& step : steps) {
    std::size_t bytes = 0;
    for (const Session::Change& change : step) bytes += kBytesPerChange + change.data.size();
    if (requestBytes + bytes > kRequestBytes) {
      commit(std::exchange(request, {}));
      requestBytes = 0;
    }
    requestBytes += bytes;
    std::ranges::move(step, std::back_inserter(request));
  }
  if (!request.empty()) commit(std::move(request));
}

void Table::plan(const std::string& key, const std::optional<std::string>& value, std::vector<Changes>& before,
                 Changes& own, std::vector<Changes>& after) {
  const auto former = parts_.extract(key);
  for (const std::string& part : former ? former.mapped() : std::vector<std::string>())
    after.push_back({{Kind::Remove, part}});
  if (!value) {
    if (former) own.push_back({Kind::Remove, pathOf(key)});
    return;
  }
  pb::ZooKeeperValue node;
  if (value->size() <= kNodeBytes) node.set_contents(*value);
  for (std::size_t offset = 0; value->size() > kNodeBytes && offset < value->size(); offset += kNodeBytes) {
    const std::string& part = *node.add_parts() = fmt::format("{}/{}", kParts, randomHex(24));
    before.push_back({{Kind::Create, part, cipher_.close(part, std::string_view(*value).substr(offset, kNodeBytes))}});
  }
  own.push_back({former ? Kind::Set : Kind::Create, pathOf(key), cipher_.close(pathOf(key), node.SerializeAsString())});
  parts_[key].assign(node.parts().begin(), node.parts().end());
}

void Table::write(const std::vector<Group>& groups) {
  std::vector<Changes> steps;
  std::vector<Changes> after;
  for (const Group& group : groups) {
    Changes own;
    for (const auto& [key, value] : group) plan(key, value, steps, own, after);
    steps.push_back(std::move(own));
  }
  std::ranges::move(after, std::back_inserter(steps));
  commitAll(std::move(steps));
}

std::map<std::string, Session::Node> Table::readFolder(const std::string& folder) {
  std::vector<std::string> paths = session_.children(folder);
  for (std::string& path : paths) path.insert(0, folder + "/");
  std::vector<std::optional<Session::Node>> nodes = session_.read(paths);
  std::map<std::string, Session::Node> found;
  for (std::size_t index = 0; index < paths.size(); ++index)
    found[paths[index]] = std::move(nodes[index]).value_or(Session::Node{});
  return found;
}

std::map<std::string, Table::Row> Table::load() {
  std::map<std::string, Session::Node> unusedParts = readFolder(kParts);
  const std::map<std::string, Session::Node> values = readFolder(kValues);
  // What a successor has changed meanwhile would look like damage.
  confirm();
  std::map<std::string, Row> rows;
  for (const auto& [path, closed] : values) {
    const std::string key = path.substr(pathOf("").size());
    pb::ZooKeeperValue node;
    node.ParseFromString(cipher_.open(path, closed.data).contents);
    Row& row = rows[key] = {node.contents(), closed.created};
    for (const std::string& part : node.parts()) {
      row.value += cipher_.open(part, unusedParts[part].data).contents;
      unusedParts.erase(part);
    }
    parts_[key].assign(node.parts().begin(), node.parts().end());
  }
  std::vector<Changes> steps;
  steps.reserve(unusedParts.size());
  for (const auto& [path, node] : unusedParts) steps.push_back({{Kind::Remove, path}});
  commitAll(std::move(steps));
  rekey(rows);
  return rows;
}

void Table::rekey(const std::map<std::string, Row>& rows) {
  const Cipher::Opened cluster =
      cipher_.open(kClusterNode, session_.read({kClusterNode}).front().value_or(Session::Node{}).data);
  if (!cluster.hasFormerKey) return;
  for (const char* path : {"", kClusterNode, Election::kFolder, kTerm, kValues, kParts}) session_.restrict(path);
  std::vector<Group> groups;
  for (const auto& [key, row] : rows) {
    session_.restrict(pathOf(key));
    groups.push_back({{key, row.value}});
  }
  write(groups);
  // Last, since it tells the next master that all is done.
  commit({{Kind::Set, kClusterNode, cipher_.close(kClusterNode, cluster.contents)}});
}

}  // namespace millrace::zookeeper
