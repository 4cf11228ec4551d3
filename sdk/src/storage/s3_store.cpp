#include "storage/s3_store.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <boost/property_tree/xml_parser.hpp>
#include <ctime>
#include <sstream>

#include "base/base64.h"
#include "base/fail.h"
#include "base/text.h"

namespace millrace {
namespace {

namespace pt = boost::property_tree;

/// Empty unless it is XML, as a proxy's page of errors may not be.
pt::ptree parseXml(const std::string& text) {
  pt::ptree tree;
  std::istringstream stream(text);
  try {
    pt::read_xml(stream, tree);
  } catch (const pt::xml_parser_error&) {
    tree.clear();
  }
  return tree;
}

pt::ptree resultIn(const std::string& text, const char* name) {
  const pt::ptree document = parseXml(text);
  if (document.count(name) == 0) fail("the storage did not answer as S3 does: its answer has no {}", name);
  return document.get_child(name);
}

std::string element(std::string_view name, const std::string& text) {
  return fmt::format("<{0}>{1}</{0}>", name, pt::xml_parser::encode_char_entities(text));
}

std::int64_t unixMillisOf(const std::string& time) {
  std::tm parts{};
  if (::strptime(time.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr)
    fail("the storage did not answer as S3 does: '{}' is not a time", printable(time));
  return std::int64_t{::timegm(&parts)} * 1000;
}

std::string contentMd5(std::string_view body) {
  std::array<unsigned char, 16> digest{};
  ::EVP_Digest(body.data(), body.size(), digest.data(), nullptr, ::EVP_md5(), nullptr);
  return "content-md5: " + toBase64(digest);
}

bool mayPass(long status, const std::string& code) {
  constexpr std::array kCodes{"InternalError", "SlowDown", "ServiceUnavailable", "RequestTimeout", "OperationAborted"};
  return (status >= 500 && status != 501) || status == 408 || status == 429 || std::ranges::count(kCodes, code) > 0;
}

}  // namespace

S3Store::S3Store(const pb::StorageAccess& access, Patience patience)
    : location_(access.location()), patience_(std::move(patience)), connection_(access) {
  std::istringstream path(location_.substr(std::string_view("s3://").size()));
  std::getline(path, bucket_, '/');
  for (std::string folder; std::getline(path, folder, '/');) {
    if (folder == "." || folder == "..") fail("the storage '{}' has '{}' in its path", location_, folder);
    if (!folder.empty()) prefix_ += folder + "/";
  }
  if (bucket_.empty()) fail("'{}' names no bucket; write s3://BUCKET or s3://BUCKET/PREFIX", location_);
  prefix_ += access.cluster() + "/";
}

S3Store::Answer S3Store::call(const S3Connection::Request& request, std::initializer_list<std::string_view> expected) {
  Answer answer;
  patience_.retry([&] {
    answer = {connection_.send(request, patience_.isCancelled), {}};
    const bool isSuccess = answer.status / 100 == 2;
    if (isSuccess && std::string_view(request.method) == "GET") return;
    // A copy, or the end of an upload in parts, may fail after it has answered 200.
    const pt::ptree document = parseXml(answer.body);
    answer.error = document.get("Error.Code", "");
    if (answer.error.empty() ? isSuccess : std::ranges::count(expected, answer.error) > 0) return;
    const std::string message =
        printable(fmt::format("the storage {} answered a {} with {} {}: {}", location_, request.method, answer.status,
                              answer.error, document.get("Error.Message", "no reason given").substr(0, 300)));
    if (mayPass(answer.status, answer.error)) throw StorageOutage(message);
    throw Error(message);
  });
  return answer;
}

void S3Store::create() { put(kMarker, kMarkerText); }

bool S3Store::exists() { return read(kMarker, 0, kMarkerText.size()).has_value(); }

void S3Store::write(const std::string& name, std::uint64_t size, const Source& source) {
  if (size <= kPartBytes) {
    call({.method = "PUT", .path = pathOf(name), .body = source(0, size)});
    return;
  }
  const std::string upload =
      resultIn(call({"POST", pathOf(name), {{"uploads", ""}}}).body, "InitiateMultipartUploadResult")
          .get("UploadId", "");
  try {
    writeParts(name, upload, size, source);
  } catch (const Error&) {
    // Its parts would be billed for. If this fails too, `abortWrites` finds them.
    try {
      connection_.send({"DELETE", pathOf(name), {{"uploadId", upload}}}, patience_.isCancelled);
    } catch (const Error& error) {
      patience_.tell(error.what());
    }
    throw;
  }
}

void S3Store::writeParts(const std::string& name, const std::string& upload, std::uint64_t size, const Source& source) {
  constexpr std::uint64_t kMostParts = 10000;
  const std::uint64_t partBytes = std::max<std::uint64_t>(kPartBytes, size / kMostParts + 1);
  std::string parts;
  for (std::uint64_t offset = 0; offset < size; offset += partBytes) {
    const std::string number = std::to_string(offset / partBytes + 1);
    const Answer answer = call({.method = "PUT",
                                .path = pathOf(name),
                                .query = {{"partNumber", number}, {"uploadId", upload}},
                                .body = source(offset, std::min(size - offset, partBytes))});
    parts += fmt::format("<Part>{}{}</Part>", element("PartNumber", number), element("ETag", answer.etag));
  }
  const std::string body = "<CompleteMultipartUpload>" + parts + "</CompleteMultipartUpload>";
  const Answer answer = call({"POST", pathOf(name), {{"uploadId", upload}}, {}, body}, {"NoSuchUpload"});
  // That is also the answer to a retry whose first try was carried out.
  if (!answer.error.empty() && read(name, size - 1, 2).value_or("").size() != 1)
    fail("the storage {} gave up the upload of '{}'", location_, name);
}

std::optional<std::string> S3Store::read(const std::string& name, std::uint64_t offset, std::size_t atMost) {
  Answer answer = call({"GET", pathOf(name), {}, {fmt::format("range: bytes={}-{}", offset, offset + atMost - 1)}},
                       {"NoSuchKey", "InvalidRange"});
  if (answer.error == "NoSuchKey") return std::nullopt;
  if (!answer.error.empty()) return "";
  // A server may leave the range aside, and send it all.
  if (answer.status == 200) return answer.body.substr(std::min<std::uint64_t>(offset, answer.body.size()), atMost);
  return std::move(answer.body);
}

std::vector<ObjectStore::Entry> S3Store::list(const std::string& folder) {
  const std::string prefix = prefix_ + folder + (folder.ends_with('/') ? "" : "/");
  S3Connection::Request request{"GET", bucket_, {{"list-type", "2"}, {"prefix", prefix}, {"delimiter", "/"}}};
  std::vector<Entry> entries;
  while (true) {
    const pt::ptree page = resultIn(call(request).body, "ListBucketResult");
    for (const auto& [kind, item] : page) {
      std::string name = item.get(kind == "Contents" ? "Key" : "Prefix", "");
      if (name.size() <= prefix.size()) continue;
      if (name.ends_with('/')) name.pop_back();
      entries.push_back(
          {name.substr(prefix.size()), kind == "Contents" ? unixMillisOf(item.get("LastModified", "")) : 0});
    }
    if (page.get("IsTruncated", "") != "true") return entries;
    const std::string next = page.get("NextContinuationToken", "");
    if (std::exchange(request.query["continuation-token"], next) == next)
      fail("the storage did not answer as S3 does: its listing does not go on");
  }
}

void S3Store::remove(const std::vector<std::string>& names) {
  constexpr std::size_t kMostKeys = 1000;
  for (std::size_t first = 0; first < names.size(); first += kMostKeys) {
    std::string body = "<Delete><Quiet>true</Quiet>";
    for (std::size_t index = first; index < std::min(names.size(), first + kMostKeys); ++index)
      body += "<Object>" + element("Key", prefix_ + names[index]) + "</Object>";
    body += "</Delete>";
    const pt::ptree result = parseXml(call({"POST", bucket_, {{"delete", ""}}, {contentMd5(body)}, body}).body);
    if (const auto code = result.get_optional<std::string>("DeleteResult.Error.Code"))
      fail("the storage {} did not remove '{}': {}", location_, printable(result.get("DeleteResult.Error.Key", "")),
           printable(*code));
  }
}

void S3Store::touch(const std::string& name) {
  call({"PUT",
        pathOf(name),
        {},
        {"x-amz-copy-source: /" + uriEncoded(pathOf(name), true), "x-amz-metadata-directive: REPLACE"}});
}

void S3Store::abortWrites(std::int64_t beforeUnixMillis) {
  S3Connection::Request request{"GET", bucket_, {{"uploads", ""}, {"prefix", prefix_}}};
  while (true) {
    const pt::ptree page = resultIn(call(request).body, "ListMultipartUploadsResult");
    for (const auto& [kind, item] : page) {
      if (kind != "Upload" || unixMillisOf(item.get("Initiated", "")) >= beforeUnixMillis) continue;
      call({"DELETE", bucket_ + "/" + item.get("Key", ""), {{"uploadId", item.get("UploadId", "")}}}, {"NoSuchUpload"});
    }
    const auto before = request.query;
    request.query["key-marker"] = page.get("NextKeyMarker", "");
    request.query["upload-id-marker"] = page.get("NextUploadIdMarker", "");
    if (page.get("IsTruncated", "") != "true" || request.query == before) return;
  }
}

}  // namespace millrace
