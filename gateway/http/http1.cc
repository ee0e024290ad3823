#include "gateway/http/http1.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

constexpr auto kMethods =
    std::to_array<absl::string_view>({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"});

constexpr auto kNotForwarded = std::to_array<absl::string_view>(
    {"connection", "expect", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade",
     "http2-settings", "forwarded", "x-http-method", "x-http-method-override", "x-method-override",
     "x-host", "x-original-host", "x-original-method", "x-original-uri", "x-original-url",
     "x-rewrite-url"});

absl::Status Bad(absl::string_view message) { return absl::InvalidArgumentError(message); }

bool IsTargetCharacter(char c) { return absl::ascii_isgraph(c) && c != '#'; }

// Some servers read "x_amz_target" as "x-amz-target". S3's metadata names are the user's own.
bool IsPlainName(absl::string_view name) {
  return absl::StartsWith(name, "x-amz-meta-") ||
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '-'; });
}

absl::Status CheckHeaders(const Headers& headers, const ServerAddress& server) {
  // First, because the upgrade of `kubectl exec` also repeats a header.
  const std::string connection = absl::AsciiStrToLower(headers.Get("connection"));
  if (headers.Has("upgrade") ||
      (!connection.empty() && connection != "keep-alive" && connection != "close")) {
    return Bad(
        "upgrades are not supported, and so neither are WebSockets, exec and port-forward: "
        "Connection may only be keep-alive or close");
  }
  std::set<absl::string_view> seen;
  for (const auto& [name, value] : headers) {
    if (!seen.insert(name).second) return Bad("the header " + Quote(name) + " appears twice");
    if (!IsPlainName(name)) {
      return Bad("the header name " + Quote(name) + " may hold only letters, digits and hyphens");
    }
  }
  if (headers.Has("expect") && !absl::EqualsIgnoreCase(headers.Get("expect"), "100-continue")) {
    return Bad("Expect may only be 100-continue");
  }
  const std::string host = absl::AsciiStrToLower(headers.Get("host"));
  if (host != server.HostHeader() && host != server.HostAndPort()) {
    return Bad(absl::StrCat("the Host header ", Quote(host), " differs from the ",
                            server.tls ? "TLS server name" : "host", " and port dialled, ",
                            Quote(server.HostAndPort())));
  }
  return absl::OkStatus();
}

std::string FormatHead(std::string first_line, const Headers& headers) {
  for (const auto& [name, value] : headers) absl::StrAppend(&first_line, "\r\n", name, ": ", value);
  return first_line + "\r\n\r\n";
}

}  // namespace

absl::StatusOr<Request> ToRequest(const Head& head, const ServerAddress& server) {
  if (head.version != 11) return Bad("only HTTP/1.1 is supported");
  if (std::ranges::find(kMethods, absl::string_view(head.method)) == kMethods.end()) {
    return Bad("the method " + Quote(head.method) + " is not supported");
  }
  std::optional<Query> query = ParseQuery(head.query());
  if (!absl::StartsWith(head.target, "/") || !std::ranges::all_of(head.target, IsTargetCharacter) ||
      absl::StrContains(head.path(), '\\') || !PercentDecode(head.path()) || !query) {
    return Bad("the request target must be a percent-encoded path that starts with \"/\"");
  }
  RETURN_IF_ERROR(CheckHeaders(head.headers, server));
  return Request{.method = head.method,
                 .path = std::string(head.path()),
                 .query = *std::move(query),
                 .headers = head.headers};
}

absl::Status CheckReadHasNoBody(const Head& head) {
  const bool reads = head.method == "GET" || head.method == "HEAD";
  if (!reads || (!head.chunked && head.content_length.value_or(0) == 0)) return absl::OkStatus();
  return Bad("a GET or HEAD request may not have a body");
}

Headers EndToEndHeaders(const Headers& headers) {
  Headers kept;
  for (const auto& [name, value] : headers) {
    if (std::ranges::find(kNotForwarded, absl::string_view(name)) == kNotForwarded.end() &&
        !absl::StartsWith(name, "proxy-") && !absl::StartsWith(name, "x-forwarded-")) {
      kept.Add(name, value);
    }
  }
  return kept;
}

std::string FormatRequestHead(const Request& request) {
  const std::string query =
      request.verbatim_query.empty() ? FormatQuery(request.query) : request.verbatim_query;
  return FormatHead(
      absl::StrCat(request.method, " ", request.path, query.empty() ? "" : "?", query, " HTTP/1.1"),
      request.headers);
}

// The reason phrase is optional, and an upstream's own would be one more text to scan for secrets.
std::string FormatResponseHead(int status, const Headers& headers) {
  return FormatHead(absl::StrCat("HTTP/1.1 ", status, " "), headers);
}

std::string FormatResponse(Response response, absl::string_view request_method, bool close) {
  response.headers.Set("content-length", absl::StrCat(response.body.size()));
  if (close) response.headers.Set("connection", "close");
  if (request_method == "HEAD") response.body.clear();
  return FormatResponseHead(response.status, response.headers) + response.body;
}

std::string FormatChunk(absl::string_view data, bool last) {
  const absl::string_view end = last ? "0\r\n\r\n" : "";
  if (data.empty()) return std::string(end);
  return absl::StrCat(absl::Hex(data.size()), "\r\n", data, "\r\n", end);
}

}  // namespace sandy::gateway
