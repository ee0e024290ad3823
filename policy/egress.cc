#include "policy/egress.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "lib/base/hosts.h"
#include "policy/endpoint.h"
#include "policy/unsafe_gets.h"

namespace sandy::policy {
namespace {

bool Covers(const v1::EgressGrant& rule, const std::string& host, uint32_t port) {
  return rule.port() == port && MatchesHost(rule.host(), host);
}

bool IsUnder(absl::string_view path, absl::string_view prefix) {
  return absl::ConsumePrefix(&path, absl::StripSuffix(prefix, "/")) &&
         (path.empty() || path[0] == '/');
}

// The narrowest egress rule that allows the request, and reaches the host as `known` does.
std::string RuleFor(const EgressRequest& request, const v1::EgressGrant& known) {
  std::string route;
  if (!known.connect_to().empty())
    route = absl::StrCat(" connect_to: \"", known.connect_to(), "\"");
  for (const std::string& range : known.private_cidrs())
    absl::StrAppend(&route, " private_cidrs: \"", range, "\"");
  return absl::StrCat("egress { host: \"", request.host, "\" port: ", request.port, route,
                      " methods: \"", request.method, "\" path_prefixes: \"", request.path, "\" }");
}

// Refuses GET, HEAD and OPTIONS at a path known to be unsafe, unless the rule lists that exact
// path. Other methods need no such check, since a rule that lists one already allows writes.
std::string WhyGetIsUnsafe(const v1::EgressGrant& rule, const EgressRequest& request) {
  if (request.method != "GET" && request.method != "HEAD" && request.method != "OPTIONS") return "";
  const absl::string_view harm = HarmOfGet(request.path);
  const auto is_this_path = [&request](const std::string& prefix) {
    return absl::StripSuffix(prefix, "/") == absl::StripSuffix(request.path, "/");
  };
  if (harm.empty() || std::ranges::any_of(rule.path_prefixes(), is_this_path)) return "";
  return absl::StrCat("at this path, even a GET ", harm, ", so a rule must spell the path out. ",
                      "An operator can allow it with one more rule: ", RuleFor(request, rule));
}

// The entry of approve_methods that covers the method, or null.
const std::string* FindApprovableMethod(const v1::EgressGrant& rule, const std::string& method) {
  for (const std::string& listed : rule.approve_methods()) {
    if (listed == method || (listed == "*" && method != "GET" && method != "HEAD")) return &listed;
  }
  return nullptr;
}

// What keeps a rule for this host and port from allowing the request, or empty.
std::string WhyRuleRefuses(const v1::EgressGrant& rule, const EgressRequest& request) {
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
  if (FindApprovableMethod(rule, request.method) == nullptr &&
      std::none_of(rule.methods().begin(), rule.methods().end(),
                   [&](const auto& method) { return method == "*" || method == request.method; })) {
    return lacks("method", "methods", request.method);
  }
  if (rule.has_inject_header() && !IsTenantHeader(rule.inject_header()) && !request.tls &&
      !rule.inject_header().allow_plaintext() && !LeadsToLoopback(rule)) {
    return "its rule adds a secret, which is not sent in the clear; use https, or an operator can "
           "add allow_plaintext: true to its inject_header";
  }
  return WhyGetIsUnsafe(rule, request);
}

// For a rule that does not refuse the request.
Decision DecideUnder(const v1::EgressGrant& rule, int index, const EgressRequest& request) {
  const std::string name =
      absl::StrCat("egress rule ", index + 1, ", for ", rule.host(), ":", rule.port());
  const std::string* const method = FindApprovableMethod(rule, request.method);
  if (method == nullptr) return {true, name};
  return NeedsApproval(absl::StrCat("approve_methods: \"", *method, "\" in ", name));
}

// The grant's blocks for this host and port.
std::vector<ObservabilityServer> ServersAt(const v1::Grant& grant, const std::string& host,
                                           uint32_t port) {
  std::vector<ObservabilityServer> servers = ObservabilityServers(grant);
  std::erase_if(servers, [&](const ObservabilityServer& server) {
    return server.url.host != host || server.url.port != port;
  });
  return servers;
}

bool Allows(const ObservabilityServer& server, const EgressRequest& request) {
  absl::string_view path = request.path;
  return !request.opaque && request.tls == server.url.tls &&
         absl::ConsumePrefix(&path, server.url.path) &&
         IsInReadApi(server.api, request.method, path);
}

std::string NameOf(const ObservabilityServer& server) {
  return absl::StrCat(server.Field(), " { url: \"", server.block->url(), "\" }");
}

// What the block that comes closest to the request allows. `servers` is not empty.
std::string DescribeClosest(const std::vector<ObservabilityServer>& servers,
                            const EgressRequest& request) {
  const bool is_for_loki = absl::StrContains(request.path, "/loki/");
  const ObservabilityServer& closest =
      *std::ranges::max_element(servers, {}, [&](const ObservabilityServer& server) {
        return std::pair(IsUnder(request.path, server.url.path),
                         is_for_loki == (server.api == ReadApi::kLoki));
      });
  if (request.opaque || request.tls != closest.url.tls) {
    return absl::StrCat(NameOf(closest), " is served only over ",
                        closest.url.tls ? "https" : "http");
  }
  return absl::StrCat(NameOf(closest),
                      " allows only the read API under that URL: ", DescribeReadApi(closest.api));
}

EgressDecision DecideAsWritten(const v1::Grant& grant, const EgressRequest& request) {
  const std::vector<ObservabilityServer> servers = ServersAt(grant, request.host, request.port);
  for (const ObservabilityServer& server : servers) {
    if (Allows(server, request)) return {.decision = {true, NameOf(server)}, .server = server};
  }
  std::string why;
  for (int i = 0; i < grant.egress_size(); ++i) {
    const v1::EgressGrant& rule = grant.egress(i);
    if (!Covers(rule, request.host, request.port)) continue;
    const std::string obstacle = WhyRuleRefuses(rule, request);
    if (obstacle.empty()) return {DecideUnder(rule, i, request), i};
    if (why.empty()) why = obstacle;
  }
  if (!servers.empty()) {
    const std::string allowed = DescribeClosest(servers, request);
    if (request.opaque) {
      why = allowed;
    } else if (why.empty()) {
      why = absl::StrCat(
          allowed, ". An operator can allow it with: ", RuleFor(request, servers[0].Address()));
    } else {
      why = absl::StrCat(allowed, ". Besides, ", why);
    }
  } else if (why.empty()) {
    why = absl::StrCat(
        "grant \"", grant.name(), "\" does not list this host and port. An operator ",
        "can allow it with: egress { host: \"", request.host, "\" port: ", request.port, " }");
  }
  return {{false, absl::StrCat("Sandy refused ", request.Name(), ": ", why)}};
}

// As a server would read it that decodes "%2F" before it routes a request.
EgressDecision DecideWithSlashes(v1::Grant grant, EgressRequest request) {
  const auto decode = [](std::string& path) { absl::StrReplaceAll({{"%2F", "/"}}, &path); };
  decode(request.path);
  for (v1::EgressGrant& rule : *grant.mutable_egress()) {
    std::ranges::for_each(*rule.mutable_path_prefixes(), decode);
  }
  return DecideAsWritten(grant, request);
}

}  // namespace

std::string EgressRequest::Name() const {
  return absl::StrCat(opaque ? "connect to" : method, " ", host, ":", port, path);
}

EgressDecision DecideEgress(const v1::Grant& grant, const EgressRequest& request) {
  EgressDecision written = DecideAsWritten(grant, request);
  const auto is_encoded = [](const std::string& path) { return absl::StrContains(path, "%2F"); };
  const auto has_encoded = [&](const v1::EgressGrant& rule) {
    return std::ranges::any_of(rule.path_prefixes(), is_encoded);
  };
  const bool has_two_readings =
      is_encoded(request.path) || std::ranges::any_of(grant.egress(), has_encoded);
  if (!written.decision.IsPossible() || !has_two_readings) return written;
  const EgressDecision decoded = DecideWithSlashes(grant, request);
  if (decoded.decision.IsPossible() && decoded.rule == written.rule) return written;
  return {{false, absl::StrCat("Sandy refused ", request.Name(),
                               ": a server may read %2F as a slash, and the same rule does not "
                               "decide that path")}};
}

std::vector<v1::EgressGrant> GrantedHosts(const v1::Grant& grant) {
  std::vector<v1::EgressGrant> hosts;
  for (const ObservabilityServer& server : ObservabilityServers(grant)) {
    hosts.push_back(server.Address());
  }
  hosts.insert(hosts.end(), grant.egress().begin(), grant.egress().end());
  return hosts;
}

bool IsTenantHeader(const v1::InjectedHeader& header) {
  return absl::EqualsIgnoreCase(header.name(), kTenantHeader) ||
         absl::EqualsIgnoreCase(header.name(), kThanosTenantHeader);
}

bool LeadsToLoopback(const v1::EgressGrant& rule) {
  const absl::StatusOr<Endpoint> to = Endpoint::ParseHostPort(rule.connect_to());
  const auto address = ParseAddress(to.ok() ? to->host : rule.host());
  return address &&
         (Cidr::Parse("127.0.0.0/8")->Contains(*address) || address == ParseAddress("::1"));
}

bool IsOpaque(const v1::Grant& grant, const std::string& host, uint32_t port) {
  for (const v1::EgressGrant& rule : GrantedHosts(grant)) {
    if (Covers(rule, host, port)) return rule.opaque_tcp();
  }
  return false;
}

}  // namespace sandy::policy
