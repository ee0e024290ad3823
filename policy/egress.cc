#include "policy/egress.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "lib/base/hosts.h"
#include "policy/endpoint.h"

namespace sandy::policy {
namespace {

bool Covers(const v1::EgressGrant& rule, const std::string& host, uint32_t port) {
  return rule.port() == port && MatchesHost(rule.host(), host);
}

bool IsUnder(absl::string_view path, absl::string_view prefix) {
  return absl::ConsumePrefix(&path, absl::StripSuffix(prefix, "/")) &&
         (path.empty() || path[0] == '/');
}

// What keeps a rule for this host and port from allowing the request, or empty.
std::string Obstacle(const v1::EgressGrant& rule, const EgressRequest& request) {
  if (rule.opaque_tcp() != request.opaque) return "its rule is for another kind of traffic";
  if (request.opaque) return "";
  const auto lacks = [](absl::string_view what, absl::string_view field, absl::string_view value) {
    return absl::StrCat("its egress rule does not list this ", what,
                        ". An operator can allow it by adding: ", field, ": \"", value, "\"");
  };
  const auto& prefixes = rule.path_prefixes();
  if (!prefixes.empty() && std::none_of(prefixes.begin(), prefixes.end(), [&](const auto& prefix) {
        return IsUnder(request.path, prefix);
      })) {
    return lacks("path", "path_prefixes", request.path);
  }
  if (std::none_of(rule.methods().begin(), rule.methods().end(),
                   [&](const auto& method) { return method == "*" || method == request.method; })) {
    return lacks("method", "methods", request.method);
  }
  if (rule.has_inject_header() && !request.tls && !rule.inject_header().allow_plaintext() &&
      !LeadsToLoopback(rule)) {
    return "its rule adds a secret, which is not sent in the clear; use https, or an operator can "
           "add allow_plaintext: true to its inject_header";
  }
  return "";
}

}  // namespace

std::string EgressRequest::Name() const {
  return absl::StrCat(opaque ? "connect to" : method, " ", host, ":", port, path);
}

EgressDecision DecideEgress(const v1::Grant& grant, const EgressRequest& request) {
  std::string why;
  for (int i = 0; i < grant.egress_size(); ++i) {
    const v1::EgressGrant& rule = grant.egress(i);
    if (!Covers(rule, request.host, request.port)) continue;
    const std::string obstacle = Obstacle(rule, request);
    if (obstacle.empty()) {
      return {{true, absl::StrCat("egress rule ", i + 1, ", for ", rule.host(), ":", rule.port())},
              i};
    }
    if (why.empty()) why = obstacle;
  }
  if (why.empty()) {
    why = absl::StrCat(
        "grant \"", grant.name(), "\" does not list this host and port. An operator ",
        "can allow it with: egress { host: \"", request.host, "\" port: ", request.port, " }");
  }
  return {{false, absl::StrCat("Sandy refused ", request.Name(), ": ", why)}};
}

bool LeadsToLoopback(const v1::EgressGrant& rule) {
  const absl::StatusOr<Endpoint> to = Endpoint::ParseHostPort(rule.connect_to());
  const auto address = ParseAddress(to.ok() ? to->host : rule.host());
  return address &&
         (Cidr::Parse("127.0.0.0/8")->Contains(*address) || address == ParseAddress("::1"));
}

bool IsOpaque(const v1::Grant& grant, const std::string& host, uint32_t port) {
  for (const v1::EgressGrant& rule : grant.egress()) {
    if (Covers(rule, host, port)) return rule.opaque_tcp();
  }
  return false;
}

}  // namespace sandy::policy
