#include "client/ask/http.h"

#include <re2/re2.h>

#include <algorithm>
#include <memory>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "client/common/libcurl.h"
#include "lib/base/hosts.h"
#include "lib/base/limits.h"

namespace sandy::ask {
namespace {

constexpr size_t kMaxReplyBytes = 1 * kMiB;

std::string Part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (client::Curl().url_get(url, part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return "";
  return std::unique_ptr<char, void (*)(void*)>(text, client::Curl().free).get();
}

// libcurl answers for "localhost" itself, and asks no resolver.
bool IsLoopback(absl::string_view host) {
  if (absl::EqualsIgnoreCase(host, "localhost")) return true;
  const auto address = ParseAddress(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  return address && (Cidr::Parse("127.0.0.0/8")->Contains(*address) ||
                     Cidr::Parse("::1/128")->Contains(*address));
}

bool IsAzureDeployment(absl::string_view path) {
  return absl::StrContains(path, "/openai/deployments/");
}

std::string ChatPath(const std::string& host, absl::string_view path) {
  constexpr absl::string_view kChat = "/chat/completions";
  while (absl::EndsWith(path, "/")) path.remove_suffix(1);
  if (absl::EndsWith(path, kChat)) return std::string(path);
  // Azure's and Bedrock's consoles show only the host.
  if (path.empty() &&
      RE2::FullMatch(host, R"((?i).+\.(openai|cognitiveservices|services\.ai)\.azure\.com|)"
                           R"(bedrock-runtime\.[^.]+\.amazonaws\.com)")) {
    path = "/openai";
  }
  const bool is_whole = IsAzureDeployment(path) || RE2::PartialMatch(std::string(path), "/v[0-9]");
  return absl::StrCat(path, is_whole ? "" : "/v1", kChat);
}

absl::Status Refuse(absl::string_view reason) {
  return absl::PermissionDeniedError(absl::StrCat("llm.endpoint: ", reason));
}

absl::Status Failure(const absl::Status& fault, const std::string& origin, absl::Duration timeout) {
  if (absl::IsCancelled(fault)) return fault;
  if (absl::IsDeadlineExceeded(fault)) {
    return absl::DeadlineExceededError(absl::StrCat(origin, " did not answer in ",
                                                    absl::FormatDuration(timeout),
                                                    "; llm.timeout_seconds sets that limit"));
  }
  if (absl::IsResourceExhausted(fault)) return absl::AbortedError(origin + " sent more than 1 MiB");
  return absl::AbortedError(absl::StrCat("cannot talk to ", origin, ": ", fault.message()));
}

}  // namespace

absl::StatusOr<Endpoint> Endpoint::Of(const std::string& base, std::string key, bool offline) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(client::Curl().url(),
                                                     client::Curl().url_cleanup);
  if (!url ||
      client::Curl().url_set(url.get(), CURLUPART_URL, base.c_str(), CURLU_DISALLOW_USER) != 0) {
    return Refuse("must be an http or https URL, with no user name or password");
  }
  const std::string scheme = Part(url.get(), CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return Refuse("must be an http or https URL");

  // Rebuild the URL from its parsed parts, so that requests go to exactly what was checked.
  Endpoint endpoint;
  const std::string host = Part(url.get(), CURLUPART_HOST);
  const std::string query = Part(url.get(), CURLUPART_QUERY);
  endpoint.origin_ = absl::StrCat(scheme, "://", host, ":", Part(url.get(), CURLUPART_PORT));
  const std::string path = Part(url.get(), CURLUPART_PATH);
  endpoint.chat_path_ = absl::StrCat(ChatPath(host, path), query.empty() ? "" : "?", query);
  // There, only a Microsoft Entra token, which is a JWT, counts as a bearer token.
  const bool is_azure = IsAzureDeployment(path) || absl::StrContains(query, "api-version=");
  if (is_azure && !absl::StartsWith(key, "eyJ")) endpoint.key_header_ = "api-key: ";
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

absl::StatusOr<client::HttpReply> Endpoint::Send(const std::string& path, const std::string& body,
                                                 absl::Duration timeout,
                                                 const std::stop_token& stop) const {
  client::HttpRequest request = {
      .method = body.empty() ? "GET" : "POST",
      .url = origin_ + path,
      .body = body,
      .use_proxy = !loopback_,  // A loopback request must not go to a proxy.
      .timeout = timeout,
      .max_reply_bytes = kMaxReplyBytes};
  if (!body.empty()) request.headers.emplace_back("Content-Type: application/json");
  if (!key_.empty()) request.headers.push_back(key_header_ + key_);
  absl::StatusOr<client::HttpReply> reply = client::HttpClient().Send(request, stop);
  if (!reply.ok()) return Failure(reply.status(), origin_, timeout);
  return reply;
}

std::string Endpoint::WithoutKey(absl::string_view text, size_t min_bytes) const {
  return key_.size() < min_bytes ? std::string(text)
                                 : absl::StrReplaceAll(text, {{key_, "[api_key]"}});
}

}  // namespace sandy::ask
