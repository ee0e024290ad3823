#include "mcp-http/cluster/peers.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"
#include "lib/base/thread.h"

namespace sandy::front {
namespace {

constexpr absl::Duration kPeerConnectTimeout = absl::Seconds(1);
constexpr absl::Duration kPeerAnswerTimeout = absl::Seconds(10);
constexpr absl::Duration kLongestForward = absl::Hours(26);  // Longer than any run.

constexpr std::array<absl::string_view, 10> kPassedHeaders = {
    "accept",     "authorization", "content-type",         "cookie",         "origin",
    "mcp-method", "mcp-name",      "mcp-protocol-version", "mcp-session-id", "sec-fetch-site"};
// Each Exchange writes its own.
constexpr std::array<absl::string_view, 5> kOwnHeaders = {
    "cache-control", "connection", "content-length", "transfer-encoding", "x-content-type-options"};

}  // namespace

std::vector<std::string> Peers::Others(const RequestContext& context) const {
  std::vector<std::string> others(context.settings.hosts().begin(), context.settings.hosts().end());
  std::erase(others, self_);
  return others;
}

absl::StatusOr<client::HttpReply> Peers::Ask(const RequestContext& context, const std::string& host,
                                             const std::string& method, const std::string& target,
                                             const std::string& body) const {
  client::HttpRequest request = RequestTo(context, host, target);
  request.method = method;
  request.body = body;
  request.timeout = kPeerAnswerTimeout;
  request.max_reply_bytes = kMaxMessageBytes;
  return client::HttpClient().Send(request, context.exchange.left());
}

std::map<std::string, absl::StatusOr<client::HttpReply>> Peers::AskOthers(
    const RequestContext& context, const std::string& target) const {
  std::map<std::string, absl::StatusOr<client::HttpReply>> answers;
  std::vector<absl::StatusOr<std::jthread>> askers;
  for (const std::string& host : Others(context)) {
    auto& answer = answers[host] = absl::UnavailableError("this host is too busy to ask");
    askers.push_back(StartThread([&, host] { answer = Ask(context, host, "GET", target); }));
  }
  askers.clear();
  return answers;
}

absl::Status Peers::Forward(const RequestContext& context, const std::string& host,
                            const std::string& body) const {
  bool was_refused = false;
  const auto on_head = [&](long status, const client::ReplyReader::Headers& headers) {
    http::Response head = {static_cast<int>(status)};
    for (const auto& [name, value] : headers) {
      was_refused |= absl::EqualsIgnoreCase(name, kNotStartedHeader);
      if (std::ranges::count(kOwnHeaders, absl::AsciiStrToLower(name)) == 0)
        head.headers.emplace_back(name, value);
    }
    return !was_refused && context.exchange.Begin(head);
  };
  const client::ReplyReader reader = {
      on_head, [&context](absl::string_view piece) { return context.exchange.Write(piece); }};
  client::HttpRequest request = RequestTo(context, host, context.request().Target());
  request.method = context.request().method;
  request.body = body;
  request.timeout = kLongestForward;
  request.reader = &reader;
  // The connection is new each time, because libcurl sends a request again if a reused one breaks.
  RETURN_IF_ERROR(client::HttpClient().Send(request, context.exchange.left()).status());
  if (was_refused) return absl::UnavailableError("it is starting or stopping");
  context.exchange.End();
  return absl::OkStatus();
}

client::HttpRequest Peers::RequestTo(const RequestContext& context, const std::string& host,
                                     const std::string& target) const {
  const std::string authority = context.origin.substr(context.origin.find("//") + 2);
  client::HttpRequest request = {
      .url = absl::StrCat(tls_ ? "https" : "http", "://", authority, target),
      .headers = {absl::StrCat(kForwardedHeader, ": 1")},
      .ca_pem = tls_ ? context.settings.ca_pem() : "",
      .use_proxy = false,
      .connect_to = host,
      .connect_timeout = kPeerConnectTimeout};
  // An empty value has libcurl leave out the header that it would add.
  for (const absl::string_view name : kPassedHeaders) {
    request.headers.push_back(
        absl::StrCat(name, ": ", context.request().Header(std::string(name))));
  }
  return request;
}

}  // namespace sandy::front
