#include "policy/endpoint.h"

#include <arpa/inet.h>

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "policy/policy.h"

namespace sandy::policy {
namespace {

bool IsHostName(absl::string_view host) {
  return !host.empty() && host.size() <= 253 && std::ranges::all_of(host, [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-';
  });
}

bool IsIpv6(absl::string_view host) {
  in6_addr address = {};
  return host.find('\0') == absl::string_view::npos &&
         inet_pton(AF_INET6, std::string(host).c_str(), &address) == 1;
}

}  // namespace

absl::StatusOr<Endpoint> Endpoint::Parse(absl::string_view url) {
  const absl::Status invalid = absl::InvalidArgumentError(
      "must be http://HOST[:PORT] or https://HOST[:PORT], with no user name or path");
  const bool tls = absl::ConsumePrefix(&url, "https://");
  if (!tls && !absl::ConsumePrefix(&url, "http://")) return invalid;
  absl::ConsumeSuffix(&url, "/");

  const bool bracketed = absl::ConsumePrefix(&url, "[");
  const absl::string_view host = url.substr(0, url.find(bracketed ? ']' : ':'));
  url.remove_prefix(host.size());
  if (bracketed ? !absl::ConsumePrefix(&url, "]") || !IsIpv6(host) : !IsHostName(host)) {
    return invalid;
  }

  uint32_t port = tls ? 443 : 80;
  if (!url.empty()) {
    if (!absl::ConsumePrefix(&url, ":")) return invalid;
    port = ParseId(url).value_or(0);
    if (port == 0 || port > UINT16_MAX) return invalid;
  }
  return Endpoint{tls, absl::AsciiStrToLower(host), static_cast<uint16_t>(port)};
}

}  // namespace sandy::policy
