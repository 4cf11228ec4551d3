#include <fmt/core.h>

#include <deque>
#include <future>
#include <mutex>

#include "master/object_service.h"
#include "master/storage_binding.h"

#include "tests/support/servers.h"
#include "web/listener.h"

namespace millrace::test {
namespace {

std::vector<std::string> namesOf(const std::vector<ObjectStore::Entry>& entries) {
  std::vector<std::string> names(entries.size());
  std::ranges::transform(entries, names.begin(), &ObjectStore::Entry::name);
  return sorted(names);
}

std::string contentsOf(ObjectStore& store, const std::string& name) {
  std::string bytes;
  store.get(name, [&](std::string_view part) { bytes += part; });
  return bytes;
}

pb::StorageAccess inDirectory(const fs::path& directory) {
  pb::StorageAccess access;
  access.set_location(directory);
  access.set_cluster("cluster");
  return access;
}

void checkObjectStore(const pb::StorageAccess& access) {
  const std::unique_ptr<ObjectStore> store = openStorage(access, {kPatience});
  EXPECT_FALSE(store->exists());
  store->create();
  EXPECT_TRUE(store->exists());

  const std::string text = Corpus(3000000).text;
  ASSERT_GT(text.size(), 2 * ObjectStore::kPartBytes);
  for (const std::size_t size :
       {std::size_t{0}, std::size_t{1}, ObjectStore::kPartBytes, 2 * ObjectStore::kPartBytes, text.size()}) {
    store->put("a/b/object", text.substr(0, size));
    store->touch("a/b/object");
    EXPECT_TRUE(contentsOf(*store, "a/b/object") == text.substr(0, size)) << size;
  }
  EXPECT_EQ(store->read("a/b/object", 5, 10), text.substr(5, 10));
  EXPECT_EQ(store->read("a/b/missing", 0, 10), std::nullopt);
  EXPECT_THAT(namesOf(store->list("a")), ElementsAre("b"));
  EXPECT_NEAR(store->list("a/b").at(0).writtenUnixMillis, unixMillis(), kPatience / 1ms);

  // More than one page of a listing, or one request to remove.
  std::vector<std::string> names;
  std::vector<std::string> paths;
  for (int number = 0; number < 1010; ++number)
    store->put(paths.emplace_back("many/" + names.emplace_back(std::to_string(number))), "x");
  EXPECT_EQ(namesOf(store->list("many")), sorted(names));
  paths.insert(paths.end(), {"many/missing", "many"});
  store->remove(paths);
  EXPECT_THAT(store->list("many"), IsEmpty());
  store->abortWrites(unixMillis());
}

TEST(Storage, DirectoryKeepsObjects) {
  const TempDir dir;
  checkObjectStore(inDirectory(dir.path()));
}

TEST(Storage, S3KeepsObjectsAndNamesWhatItRefuses) {
  if (!MinioServer::isInstalled()) GTEST_SKIP() << "minio is not on the PATH";
  const MinioServer minio;
  checkObjectStore(minio.access());
  pb::StorageAccess wrong = minio.access();
  wrong.set_location("s3://absent");
  EXPECT_THAT(errorOf([&] { openStorage(wrong, {})->exists(); }), HasSubstr("NoSuchBucket"));
  wrong = minio.access();
  wrong.set_secret_key("another secret");
  EXPECT_THAT(errorOf([&] { openStorage(wrong, {})->exists(); }),
              AllOf(HasSubstr("SignatureDoesNotMatch"), Not(HasSubstr("another secret"))));
}

TEST(Storage, WaitsForAMissingMountAndWritesNothingInItsPlace) {
  const TempDir dir;
  makeDirectories(dir / "mount");
  std::atomic<int> news = 0;
  const auto store =
      openStorage(inDirectory(dir / "mount"), {.limit = kPatience, .tell = [&](const auto& /*text*/) { ++news; }});
  store->create();
  fs::rename(dir / "mount/cluster", dir / "away");
  std::future<void> writing = std::async(std::launch::async, [&] { store->put("a/b", "kept"); });
  await("word of the outage", [&] { return news == 1; });
  EXPECT_THAT(namesIn(dir / "mount"), IsEmpty());
  fs::rename(dir / "away", dir / "mount/cluster");
  writing.get();
  EXPECT_EQ(contentsOf(*store, "a/b"), "kept");
}

TEST(Storage, BelongsToTheFirstMasterThatProposes) {
  const TempDir shared;
  const TempDir other;
  std::string standing;
  const auto propose = [&](const std::string& name) { return standing.empty() ? standing = name : standing; };
  for (int master = 0; master < 2; ++master) {
    pb::StorageAccess access = inDirectory(shared.path());
    bindStorage(access, "", {}, propose);
    EXPECT_EQ(access.cluster(), standing);
  }
  EXPECT_THAT(namesIn(shared.path()), ElementsAre(standing));
  pb::StorageAccess access = inDirectory(other.path());
  EXPECT_THAT(errorOf([&] { bindStorage(access, standing, {}, propose); }),
              HasSubstr("is not the one that this cluster uses"));
}

TEST(Storage, GarbageGoesWithItsAgeAndOnlyWhileTheMasterLeads) {
  const TempDir dir;
  auto store = openStorage(inDirectory(dir.path()), {});
  store->create();
  for (const char* name :
       {"packages/used", "packages/old", "packages/young", "checkpoints/ended/1", "checkpoints/coming/1"})
    store->put(name, "x");
  for (const char* name : {"used", "old"})
    fs::last_write_time(dir / "cluster/packages/" + name, fs::file_time_type::clock::now() - 2h);
  ObjectService service(std::move(store), dir / "uploads");
  EXPECT_EQ(errorOf([&] { service.collectGarbage({"used"}, {}, [] { throw Error("deposed"); }); }), "deposed");
  EXPECT_EQ(namesIn(dir / "cluster/packages").size(), 3);
  service.collectGarbage({"used"}, {"ended"}, [] {});
  EXPECT_THAT(namesIn(dir / "cluster/packages"), ElementsAre("used", "young"));
  EXPECT_THAT(namesIn(dir / "cluster/checkpoints"), ElementsAre("coming"));
}

/// Gives the answers that a real service gives only now and then.
class ScriptedS3 : public ::testing::Test {
 protected:
  static web::HttpResponse error(int status, const std::string& code) {
    return {status, "<Error><Code>" + code + "</Code></Error>"};
  }

  std::unique_ptr<ObjectStore> open(std::deque<web::HttpResponse> answers) {
    const std::lock_guard lock(mutex_);
    answers_ = std::move(answers);
    pb::StorageAccess access = inDirectory("s3://bucket");
    access.set_endpoint(fmt::format("http://127.0.0.1:{}", listener_.port()));
    access.set_region("region");
    return openStorage(access, {kPatience});
  }
  std::string asked() {
    const std::lock_guard lock(mutex_);
    return asked_;
  }

  const web::HttpResponse started_{
      200, "<InitiateMultipartUploadResult><UploadId>7</UploadId></InitiateMultipartUploadResult>"};
  const std::string twoParts_ = std::string(ObjectStore::kPartBytes + 1, 'x');

 private:
  web::HttpResponse answer(const web::HttpRequest& request) {
    const std::lock_guard lock(mutex_);
    asked_ += request.method + (request.query.contains("uploadId") ? request.query.at("uploadId") : "") + " ";
    if (answers_.empty()) return error(400, "Unscripted");
    web::HttpResponse next = std::move(answers_.front());
    answers_.pop_front();
    return next;
  }

  std::mutex mutex_;
  std::deque<web::HttpResponse> answers_;
  std::string asked_;
  web::Listener listener_{{"127.0.0.1", 0},
                          {[](const auto& /*request*/) { return ObjectStore::kPartBytes; },
                           [this](const auto& request) { return answer(request); }}};
};

TEST_F(ScriptedS3, RetriesWhatMayPassAndNothingElse) {
  open({error(503, "SlowDown"), {502, "<html>bad gateway"}, error(400, "RequestTimeout"), {}})->put("a", "x");
  EXPECT_EQ(asked(), "PUT PUT PUT PUT ");
  EXPECT_THAT(errorOf([&] { open({error(403, "AccessDenied")})->put("a", "x"); }), HasSubstr("403 AccessDenied"));
}

TEST_F(ScriptedS3, SeesAnErrorWithinASuccessAndKnowsItsOwnCompletion) {
  open({started_, {}, {}, error(200, "InternalError"), error(404, "NoSuchUpload"), {206, "x"}})->put("a", twoParts_);
  EXPECT_EQ(asked(), "POST PUT7 PUT7 POST7 POST7 GET ");
}

TEST_F(ScriptedS3, AbortsAnUploadThatFails) {
  EXPECT_THAT(errorOf([&] { open({started_, {}, error(403, "AccessDenied"), {}})->put("a", twoParts_); }),
              HasSubstr("AccessDenied"));
  EXPECT_EQ(asked(), "POST PUT7 PUT7 DELETE7 ");
}

TEST_F(ScriptedS3, AbortsOldUploadsOnEveryPage) {
  const auto page = [](const char* id, const char* year, const char* more) {
    return web::HttpResponse{200, fmt::format("<ListMultipartUploadsResult><IsTruncated>{2}</"
                                              "IsTruncated><NextKeyMarker>{0}</NextKeyMarker><Upload><Key>k</Key>"
                                              "<UploadId>{0}</UploadId><Initiated>{1}-01-01T00:00:00.000Z</Initiated></"
                                              "Upload></ListMultipartUploadsResult>",
                                              id, year, more)};
  };
  open({page("1", "2999", "true"), page("2", "2001", "false"), {}})->abortWrites(unixMillis());
  EXPECT_EQ(asked(), "GET GET DELETE2 ");
}

}  // namespace
}  // namespace millrace::test
