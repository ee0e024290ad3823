#include "policy/endpoint.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/hosts.h"
#include "policy/policy.h"
#include "policy/text_checks.h"

namespace sandy::policy {

absl::StatusOr<Endpoint> Endpoint::Parse(absl::string_view url) {
  absl::StatusOr<Endpoint> endpoint = ParseWithPath(url);
  if (endpoint.ok() && endpoint->path.empty()) return endpoint;
  return absl::InvalidArgumentError(
      "must be http://HOST[:PORT] or https://HOST[:PORT], with no user name or path");
}

absl::StatusOr<Endpoint> Endpoint::ParseWithPath(absl::string_view url, bool wildcard) {
  absl::Status invalid = absl::InvalidArgumentError(
      "must be http:// or https://, then HOST[:PORT][/PATH], with no user name, escape or query");
  const bool tls = absl::ConsumePrefix(&url, "https://");
  if (!tls && !absl::ConsumePrefix(&url, "http://")) return invalid;
  absl::string_view path = url.substr(std::min(url.find('/'), url.size()));
  url.remove_suffix(path.size());
  if (!path.empty() && !IsPlainPath(path)) return invalid;
  absl::ConsumeSuffix(&path, "/");

  const bool bracketed = absl::ConsumePrefix(&url, "[");
  const std::string host = absl::AsciiStrToLower(url.substr(0, url.find(bracketed ? ']' : ':')));
  url.remove_prefix(host.size());
  const bool valid_host = bracketed ? absl::ConsumePrefix(&url, "]") &&
                                          absl::StrContains(host, ':') && ParseAddress(host)
                                    : IsHostName(host) || (wildcard && IsHostPattern(host));
  if (!valid_host) return invalid;

  uint32_t port = tls ? 443 : 80;
  if (!url.empty()) {
    if (!absl::ConsumePrefix(&url, ":")) return invalid;
    port = ParseId(url).value_or(0);
    if (port == 0 || port > UINT16_MAX) return invalid;
  }
  return Endpoint{tls, host, static_cast<uint16_t>(port), std::string(path)};
}

absl::StatusOr<Endpoint> Endpoint::ParseHostPort(absl::string_view text) {
  absl::StatusOr<Endpoint> endpoint = Parse(absl::StrCat("http://", text));
  if (endpoint.ok() && absl::EndsWith(text, absl::StrCat(":", endpoint->port))) return endpoint;
  return absl::InvalidArgumentError("must be HOST:PORT, such as 127.0.0.1:9090");
}

bool Endpoint::IsLoopback() const {
  const std::optional<std::vector<uint8_t>> address = ParseAddress(host);
  if (!address) return host == "localhost";
  return Cidr::Parse("127.0.0.0/8")->Contains(*address) ||
         Cidr::Parse("::1/128")->Contains(*address);
}

bool IsPlainPath(absl::string_view path) {
  if (!absl::ConsumePrefix(&path, "/")) return false;
  if (path.empty()) return true;
  const std::vector<absl::string_view> segments = absl::StrSplit(absl::StripSuffix(path, "/"), '/');
  return std::ranges::all_of(segments, [](absl::string_view segment) {
    return segment != "." && segment != ".." && IsMadeOf(segment, "-._~:@+=,");
  });
}

}  // namespace sandy::policy
