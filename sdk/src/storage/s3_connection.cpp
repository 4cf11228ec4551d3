#include "storage/s3_connection.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include <array>

#include "base/fail.h"
#include "base/sha256.h"

namespace millrace {
namespace {

struct Curl {
  void* library = ::dlopen("libcurl.so.4", RTLD_NOW);

  template <class Function>
  Function* find(const char* name) const {
    void* const found = library != nullptr ? ::dlsym(library, name) : nullptr;
    if (found == nullptr) fail("S3 needs libcurl.so.4, of version 7.88 or later, on this host; Debian's is libcurl4");
    return reinterpret_cast<Function*>(found);
  }
  decltype(&curl_easy_init) open = find<decltype(curl_easy_init)>("curl_easy_init");
  decltype(&curl_easy_cleanup) close = find<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
  decltype(&curl_easy_reset) reset = find<decltype(curl_easy_reset)>("curl_easy_reset");
  decltype(&curl_easy_setopt) set = find<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(&curl_easy_perform) perform = find<decltype(curl_easy_perform)>("curl_easy_perform");
  decltype(&curl_easy_getinfo) info = find<decltype(curl_easy_getinfo)>("curl_easy_getinfo");
  decltype(&curl_easy_header) header = find<decltype(curl_easy_header)>("curl_easy_header");
  decltype(&curl_easy_strerror) describe = find<decltype(curl_easy_strerror)>("curl_easy_strerror");
  decltype(&curl_slist_append) append = find<decltype(curl_slist_append)>("curl_slist_append");
  decltype(&curl_slist_free_all) freeList = find<decltype(curl_slist_free_all)>("curl_slist_free_all");
};

const Curl& curl() {
  static const Curl loaded;
  return loaded;
}

std::size_t takeBody(char* bytes, std::size_t /*one*/, std::size_t count, void* body) {
  constexpr std::size_t kLargestAnswer = std::size_t{64} << 20;
  return static_cast<std::string*>(body)->append(bytes, count).size() <= kLargestAnswer ? count : 0;
}

int checkCancelled(void* isCancelled, curl_off_t /*toGet*/, curl_off_t /*got*/, curl_off_t /*toSend*/,
                   curl_off_t /*sent*/) {
  return (*static_cast<const std::function<bool()>*>(isCancelled))() ? 1 : 0;
}

bool isLasting(CURLcode code) {
  return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE || code == CURLE_URL_MALFORMAT ||
         code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_WRITE_ERROR;
}

}  // namespace

std::string uriEncoded(std::string_view text, bool keepsSlashes) {
  constexpr std::string_view kUnreserved = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";
  std::string encoded;
  for (const char c : text) {
    const bool stays = kUnreserved.find(c) != std::string_view::npos || (keepsSlashes && c == '/');
    encoded += stays ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

std::string S3Connection::urlOf(const Request& request) const {
  std::string url = access_.endpoint() + "/" + uriEncoded(request.path, true);
  char separator = '?';
  for (const auto& [name, value] : request.query)
    url += fmt::format("{}{}={}", std::exchange(separator, '&'), name, uriEncoded(value, false));
  return url;
}

void S3Connection::configure() {
  if (!handle_) handle_.reset(curl().open(), curl().close);
  const auto set = std::bind_front(curl().set, handle_.get());
  curl().reset(handle_.get());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", access_.region()).c_str());
  set(CURLOPT_USERNAME, access_.access_key().c_str());
  set(CURLOPT_PASSWORD, access_.secret_key().c_str());
  set(CURLOPT_CONNECTTIMEOUT, 5L);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, 15L);
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_XFERINFOFUNCTION, &checkCancelled);
  set(CURLOPT_WRITEFUNCTION, &takeBody);
  if (access_.authorities().empty()) return;
  std::string authorities = access_.authorities();
  curl_blob blob{authorities.data(), authorities.size(), CURL_BLOB_COPY};
  set(CURLOPT_CAINFO_BLOB, &blob);
}

S3Connection::Response S3Connection::send(const Request& request, const std::function<bool()>& isCancelled) {
  configure();
  const auto set = std::bind_front(curl().set, handle_.get());
  std::vector<std::string> headers = request.headers;
  headers.push_back("x-amz-content-sha256: " + sha256Of(request.body));
  if (!access_.session_token().empty()) headers.push_back("x-amz-security-token: " + access_.session_token());
  if (request.method[0] == 'P') {
    headers.emplace_back("content-type: application/octet-stream");
    set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  }
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> list(nullptr, curl().freeList);
  for (const std::string& header : headers) list.reset(curl().append(list.release(), header.c_str()));

  Response response;
  std::array<char, CURL_ERROR_SIZE> detail{};
  set(CURLOPT_URL, urlOf(request).c_str());
  set(CURLOPT_CUSTOMREQUEST, request.method);
  set(CURLOPT_HTTPHEADER, list.get());
  set(CURLOPT_WRITEDATA, &response.body);
  set(CURLOPT_XFERINFODATA, &isCancelled);
  set(CURLOPT_ERRORBUFFER, detail.data());
  const CURLcode code = curl().perform(handle_.get());
  set(CURLOPT_ERRORBUFFER, nullptr);
  if (code != CURLE_OK) {
    const std::string message = fmt::format("cannot reach the storage at {}: {}", access_.endpoint(),
                                            detail[0] != '\0' ? detail.data() : curl().describe(code));
    if (code == CURLE_PEER_FAILED_VERIFICATION) fail("{}. Name a private authority with --s3-ca-file", message);
    if (isLasting(code)) throw Error(message);
    throw StorageOutage(message);
  }
  curl().info(handle_.get(), CURLINFO_RESPONSE_CODE, &response.status);
  curl_header* etag = nullptr;
  if (curl().header(handle_.get(), "ETag", 0, CURLH_HEADER, -1, &etag) == CURLHE_OK) response.etag = etag->value;
  return response;
}

}  // namespace millrace
