#include "master/zookeeper/store.h"

#include <algorithm>
#include <array>

#include "storage/seal.h"

namespace millrace::zookeeper {
namespace {

constexpr const char* kRecord = "record-";
constexpr const char* kSubmission = "submission-";
constexpr const char* kDiscoveries = "discoveries-";
constexpr const char* kCache = "cache-";

/// A node for each of a million keys would make taking over slow.
std::string bucketOf(const std::string& key) {
  constexpr std::uint64_t kBuckets = 1024;
  return kCache + std::to_string(checksumOf(key) % kBuckets);
}

std::optional<std::string> take(std::map<std::string, Table::Row>& rows, const std::string& key) {
  auto row = rows.extract(key);
  return row ? std::optional(std::move(row.mapped().value)) : std::nullopt;
}

/// The rest of the keys that have the prefix, in the order in which they were made.
std::vector<std::string> namesAfter(const std::string& prefix, const std::map<std::string, Table::Row>& rows) {
  std::vector<std::string> names;
  for (const auto& [key, row] : rows) {
    if (key.starts_with(prefix)) names.push_back(key.substr(prefix.size()));
  }
  std::ranges::stable_sort(names, {}, [&](const std::string& name) { return rows.at(prefix + name).created; });
  return names;
}

}  // namespace

std::uint64_t Store::beginTerm() {
  const std::uint64_t term = table_.beginTerm();
  rows_ = table_.load();
  return term;
}

std::vector<StoredRun> Store::load() {
  std::vector<StoredRun> runs;
  for (const std::string& id : namesAfter(kSubmission, rows_)) {
    runs.push_back(
        {id, take(rows_, kSubmission + id), take(rows_, kRecord + id).value_or(""), take(rows_, kDiscoveries + id)});
  }
  return runs;
}

void Store::save(const std::vector<StoredRun>& changes, const std::vector<std::string>& forgotten) {
  std::vector<Table::Group> groups;
  for (const StoredRun& run : changes) {
    Table::Group& group = groups.emplace_back();
    group.emplace_back(kRecord + run.id, run.record);
    if (run.submission) group.emplace_back(kSubmission + run.id, *run.submission);
    if (run.discoveries) group.emplace_back(kDiscoveries + run.id, *run.discoveries);
  }
  for (const std::string& id : forgotten)
    groups.push_back({{kRecord + id, {}}, {kSubmission + id, {}}, {kDiscoveries + id, {}}});
  table_.write(groups);
}

void Store::loadCache(const std::function<void(std::string_view, std::string_view)>& takeEntry) {
  for (const std::string& number : namesAfter(kCache, rows_)) {
    pb::CacheBucket& bucket = buckets_[kCache + number];
    unseal(take(rows_, kCache + number).value_or(""), bucket, "the public cache in ZooKeeper");
    for (const pb::CacheBucket::Entry& entry : bucket.entries()) takeEntry(entry.key(), entry.value());
  }
}

bool Store::hasCacheWrite(const pb::CacheRequest& write, std::uint64_t requestId) {
  return std::ranges::any_of(buckets_[bucketOf(write.key())].writers(), [&](const pb::CacheBucket::Writer& writer) {
    return writer.client() == write.client() && writer.request() >= requestId;
  });
}

void Store::writeCache(const pb::CacheRequest& write, std::uint64_t requestId) {
  constexpr int kRememberedWriters = 1024;
  const std::string name = bucketOf(write.key());
  auto& entries = *buckets_[name].mutable_entries();
  auto& writers = *buckets_[name].mutable_writers();
  if (const auto entry = std::ranges::find(entries, write.key(), &pb::CacheBucket::Entry::key); entry != entries.end())
    entries.erase(entry);
  if (write.has_value()) {
    pb::CacheBucket::Entry& entry = *entries.Add();
    entry.set_key(write.key());
    entry.set_value(write.value());
  }
  if (const auto known = std::ranges::find(writers, write.client(), &pb::CacheBucket::Writer::client);
      known != writers.end())
    writers.erase(known);
  if (writers.size() == kRememberedWriters) writers.erase(writers.begin());
  pb::CacheBucket::Writer& writer = *writers.Add();
  writer.set_client(write.client());
  writer.set_request(requestId);
  table_.write({{{name, seal(buckets_[name])}}});
}

void Store::checkLead() {
  session_.check();
  std::array<pollfd, 1> news{{{session_.fd(), POLLIN, 0}}};
  waitForDescriptors(news, 0s);
  if (news[0].revents == 0) return;
  session_.clearNews();
  election_.isWon();
}

}  // namespace millrace::zookeeper
