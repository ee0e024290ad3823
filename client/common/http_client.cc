#include "client/common/http_client.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "client/common/libcurl.h"
#include "lib/base/ca_bundle.h"

namespace sandy::client {
namespace {

using HeaderList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

// What libcurl's callbacks share during one request.
struct Transfer {
  size_t max_reply_bytes;
  const std::stop_token& stop;
  bool head_only;
  const ReplyReader* reader;
  CURL* curl;
  ReplyReader::Headers headers;
  std::string body;
  std::string challenge;
  bool is_interim = false;  // The head that is being read is that of a 1xx reply.
  bool hung_up = false;
};

size_t CollectHeader(char* data, size_t /*one*/, size_t count, void* shared) {
  constexpr absl::string_view kChallenge = "www-authenticate:";
  Transfer& transfer = *static_cast<Transfer*>(shared);
  const absl::string_view line = absl::StripAsciiWhitespace(absl::string_view(data, count));
  if (absl::StartsWith(line, "HTTP/")) {
    transfer.is_interim = absl::StartsWith(absl::ClippedSubstr(line, line.find(' ')), " 1");
  } else if (absl::StartsWithIgnoreCase(line, kChallenge)) {
    if (transfer.challenge.size() + count > transfer.max_reply_bytes) return 0;
    absl::StrAppend(&transfer.challenge, line.substr(kChallenge.size()), ",");
  }
  if (transfer.reader != nullptr && !transfer.is_interim) {
    if (const size_t colon = line.find(':'); colon != line.npos) {
      transfer.headers.emplace_back(line.substr(0, colon),
                                    absl::StripAsciiWhitespace(line.substr(colon + 1)));
    }
    long status = 0;
    Curl().easy_getinfo(transfer.curl, CURLINFO_RESPONSE_CODE, &status);
    transfer.hung_up = line.empty() && !transfer.reader->on_head(status, transfer.headers);
    return transfer.hung_up ? 0 : count;
  }
  transfer.hung_up = line.empty() && transfer.head_only && !transfer.is_interim;
  return transfer.hung_up ? 0 : count;
}

size_t CollectBody(char* data, size_t /*one*/, size_t count, void* shared) {
  Transfer& transfer = *static_cast<Transfer*>(shared);
  if (transfer.reader != nullptr) {
    transfer.hung_up = !transfer.reader->on_body({data, count});
    return transfer.hung_up ? 0 : count;
  }
  if (transfer.body.size() + count > transfer.max_reply_bytes) return 0;
  transfer.body.append(data, count);
  return count;
}

int CheckForStop(void* shared, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<Transfer*>(shared)->stop.stop_requested() ? 1 : 0;
}

CURL* NewCurlHandle() {
  static const CURLcode started = Curl().global_init(CURL_GLOBAL_DEFAULT);
  return started == CURLE_OK ? Curl().easy_init() : nullptr;
}

absl::StatusOr<HeaderList> MakeHeaderList(const std::vector<std::string>& headers) {
  // Without the empty Expect, libcurl would wait for "100 Continue" before it sends a large body.
  HeaderList list(Curl().slist_append(nullptr, "Expect:"), Curl().slist_free_all);
  const auto append = [&](const std::string& line) {
    return Curl().slist_append(list.get(), line.c_str()) != nullptr;
  };
  if (!list || !std::ranges::all_of(headers, append)) return absl::InternalError("out of memory");
  return list;
}

absl::StatusCode StatusCodeOf(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_CONNECT:
      return absl::StatusCode::kUnavailable;
    case CURLE_OPERATION_TIMEDOUT:
      return absl::StatusCode::kDeadlineExceeded;
    case CURLE_WRITE_ERROR:
    case CURLE_FILESIZE_EXCEEDED:
      return absl::StatusCode::kResourceExhausted;
    default:
      return absl::StatusCode::kAborted;
  }
}

}  // namespace

HttpClient::HttpClient() : curl_(NewCurlHandle(), Curl().easy_cleanup) {}

absl::StatusOr<HttpReply> HttpClient::Send(const HttpRequest& request,
                                           const std::stop_token& stop) {
  if (!curl_) return absl::InternalError("libcurl did not start");
  ASSIGN_OR_RETURN(const HeaderList headers, MakeHeaderList(request.headers));
  Transfer transfer = {request.max_reply_bytes, stop, request.head_only, request.reader,
                       curl_.get()};
  const HeaderList pins(Curl().slist_append(nullptr, request.pinned_addresses.c_str()),
                        Curl().slist_free_all);
  const HeaderList route(Curl().slist_append(nullptr, ("::" + request.connect_to).c_str()),
                         Curl().slist_free_all);
  if (!pins || !route) return absl::InternalError("out of memory");
  std::array<char, CURL_ERROR_SIZE> detail = {};

  CURLcode code = CURLE_OK;
  const auto set = [&](CURLoption option, auto value) {
    if (code == CURLE_OK) code = Curl().easy_setopt(curl_.get(), option, value);
  };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  if (!request.body.empty()) {
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.data());
  }
  const std::string system_cas = SystemCaBundle();
  set(CURLOPT_CAINFO, (request.ca_file.empty() ? system_cas : request.ca_file).c_str());
  curl_blob cas = {const_cast<char*>(request.ca_pem.data()), request.ca_pem.size(), CURL_BLOB_COPY};
  if (!request.ca_pem.empty()) set(CURLOPT_CAINFO_BLOB, &cas);
  set(CURLOPT_PROXY_CAINFO, system_cas.c_str());
  if (!request.use_proxy) set(CURLOPT_PROXY, "");
  if (!request.pinned_addresses.empty()) set(CURLOPT_RESOLVE, pins.get());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TIMEOUT_MS, std::max<long>(absl::ToInt64Milliseconds(request.timeout), 1));
  if (!request.connect_to.empty()) set(CURLOPT_CONNECT_TO, route.get());
  set(CURLOPT_CONNECTTIMEOUT_MS, long{absl::ToInt64Milliseconds(request.connect_timeout)});
  if (request.reader == nullptr) {
    set(CURLOPT_MAXFILESIZE, static_cast<long>(request.max_reply_bytes));
  } else {
    // A stream may be long, so a server that has vanished is noticed by its silence at TCP's level.
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_TCP_KEEPIDLE, 5L);
    set(CURLOPT_TCP_KEEPINTVL, 1L);
  }
  set(CURLOPT_ERRORBUFFER, detail.data());
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_HEADERFUNCTION, &CollectHeader);
  set(CURLOPT_HEADERDATA, &transfer);
  set(CURLOPT_WRITEFUNCTION, &CollectBody);
  set(CURLOPT_WRITEDATA, &transfer);
  set(CURLOPT_XFERINFOFUNCTION, &CheckForStop);
  set(CURLOPT_XFERINFODATA, &transfer);
  set(CURLOPT_NOPROGRESS, 0L);
  if (code == CURLE_OK) code = Curl().easy_perform(curl_.get());
  if (code == CURLE_WRITE_ERROR && transfer.hung_up) code = CURLE_OK;

  HttpReply reply = {.body = std::move(transfer.body), .challenge = std::move(transfer.challenge)};
  const char* location = nullptr;
  if (code == CURLE_OK)
    code = Curl().easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &reply.status);
  if (code == CURLE_OK) code = Curl().easy_getinfo(curl_.get(), CURLINFO_REDIRECT_URL, &location);
  if (location != nullptr) reply.location = location;
  curl_off_t seconds = 0;
  if (code == CURLE_OK) code = Curl().easy_getinfo(curl_.get(), CURLINFO_RETRY_AFTER, &seconds);
  reply.retry_after = absl::Seconds(std::max<curl_off_t>(seconds, 0));
  long sent_bytes = 0;
  Curl().easy_getinfo(curl_.get(), CURLINFO_REQUEST_SIZE, &sent_bytes);
  const bool never_connected = request.connect_timeout != absl::ZeroDuration() && sent_bytes == 0;
  // The options point at local variables, and must not reach the next request.
  Curl().easy_reset(curl_.get());

  if (stop.stop_requested()) return absl::CancelledError("cancelled");
  if (code == CURLE_OK) return reply;
  return absl::Status(never_connected ? absl::StatusCode::kUnavailable : StatusCodeOf(code),
                      detail[0] != '\0' ? detail.data() : Curl().easy_strerror(code));
}

}  // namespace sandy::client
