#include "client/ask/http.h"

#include <re2/re2.h>

#include <algorithm>
#include <memory>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <curl/curl.h>

#include "lib/base/hosts.h"
#include "lib/base/limits.h"

namespace sandy::ask {
namespace {

constexpr size_t kMaxReplyBytes = 1 * kMiB;

std::string Part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return "";
  return std::unique_ptr<char, void (*)(void*)>(text, curl_free).get();
}

// libcurl answers for "localhost" itself, and asks no resolver.
bool IsLoopback(absl::string_view host) {
  if (absl::EqualsIgnoreCase(host, "localhost")) return true;
  const auto address = ParseAddress(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  return address && (Cidr::Parse("127.0.0.0/8")->Contains(*address) ||
                     Cidr::Parse("::1/128")->Contains(*address));
}

std::string ChatPath(absl::string_view path) {
  constexpr absl::string_view kChat = "/chat/completions";
  while (absl::EndsWith(path, "/")) path.remove_suffix(1);
  if (absl::EndsWith(path, kChat)) return std::string(path);
  return absl::StrCat(path, RE2::PartialMatch(std::string(path), "/v[0-9]") ? "" : "/v1", kChat);
}

absl::Status Refuse(absl::string_view reason) {
  return absl::PermissionDeniedError(absl::StrCat("llm.endpoint: ", reason));
}

size_t Collect(char* data, size_t /*one*/, size_t count, void* target) {
  auto& body = *static_cast<std::string*>(target);
  if (body.size() + count > kMaxReplyBytes) return 0;
  body.append(data, count);
  return count;
}

int CheckStop(void* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<const std::stop_token*>(stop)->stop_requested() ? 1 : 0;
}

absl::Status Failure(CURLcode code, const std::string& origin, absl::Duration timeout) {
  if (code == CURLE_OPERATION_TIMEDOUT) {
    return absl::DeadlineExceededError(
        absl::StrCat(origin, " did not answer in ", absl::FormatDuration(timeout)));
  }
  if (code == CURLE_WRITE_ERROR) return absl::AbortedError(origin + " sent more than 1 MiB");
  return absl::AbortedError(
      absl::StrCat("cannot talk to ", origin, ": ", curl_easy_strerror(code)));
}

}  // namespace

absl::StatusOr<Endpoint> Endpoint::Of(const std::string& base, std::string key, bool offline) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  if (!url || curl_url_set(url.get(), CURLUPART_URL, base.c_str(), CURLU_DISALLOW_USER) != 0) {
    return Refuse("must be an http or https URL, with no user name or password");
  }
  const std::string scheme = Part(url.get(), CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return Refuse("must be an http or https URL");

  // Requests go to a URL made of the parts that were judged here.
  Endpoint endpoint;
  const std::string host = Part(url.get(), CURLUPART_HOST);
  const std::string query = Part(url.get(), CURLUPART_QUERY);
  endpoint.origin_ = absl::StrCat(scheme, "://", host, ":", Part(url.get(), CURLUPART_PORT));
  endpoint.chat_path_ =
      absl::StrCat(ChatPath(Part(url.get(), CURLUPART_PATH)), query.empty() ? "" : "?", query);
  endpoint.loopback_ = IsLoopback(host);
  if (offline && !endpoint.loopback_) {
    return Refuse(
        absl::StrCat(endpoint.origin_, " is not on this machine, so --offline rules it out"));
  }
  if (!key.empty() && scheme != "https" && !endpoint.loopback_) {
    return Refuse(absl::StrCat(endpoint.origin_, " would get llm.api_key unencrypted; use https"));
  }
  if (!std::ranges::all_of(key, [](char c) { return absl::ascii_isgraph(c); })) {
    return absl::PermissionDeniedError(
        "llm.api_key: its value has a space, a line break or a character that is not ASCII");
  }
  endpoint.key_ = std::move(key);
  return endpoint;
}

absl::StatusOr<Endpoint::Reply> Endpoint::Send(const std::string& path, const std::string& body,
                                               absl::Duration timeout,
                                               const std::stop_token& stop) const {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all);
  if (started != CURLE_OK || !curl || !headers) return absl::InternalError("libcurl did not start");

  Reply reply;
  CURLcode code = CURLE_OK;
  const auto set = [&](CURLoption option, auto value) {
    if (code == CURLE_OK) code = curl_easy_setopt(curl.get(), option, value);
  };
  set(CURLOPT_URL, (origin_ + path).c_str());
  if (!body.empty()) {
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_POSTFIELDS, body.c_str());
  }
  if (!key_.empty()) {
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, key_.c_str());
  }
  if (loopback_) set(CURLOPT_PROXY, "");  // What is meant for this machine must not leave it.
  set(CURLOPT_FOLLOWLOCATION, 0L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(absl::ToInt64Milliseconds(timeout)));
  set(CURLOPT_WRITEFUNCTION, &Collect);
  set(CURLOPT_WRITEDATA, &reply.body);
  set(CURLOPT_XFERINFOFUNCTION, &CheckStop);
  set(CURLOPT_XFERINFODATA, &stop);
  set(CURLOPT_NOPROGRESS, 0L);
  if (code == CURLE_OK) code = curl_easy_perform(curl.get());
  if (code == CURLE_OK) code = curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &reply.status);

  if (stop.stop_requested()) return absl::CancelledError("cancelled");
  if (code != CURLE_OK) return Failure(code, origin_, timeout);
  return reply;
}

std::string Endpoint::WithoutKey(absl::string_view text, size_t min_bytes) const {
  return key_.size() < min_bytes ? std::string(text)
                                 : absl::StrReplaceAll(text, {{key_, "[api_key]"}});
}

}  // namespace sandy::ask
