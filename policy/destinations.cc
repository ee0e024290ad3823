#include "policy/destinations.h"

#include <set>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "lib/base/hosts.h"
#include "lib/base/names.h"
#include "lib/base/reserved.h"
#include "policy/aws_grant.h"
#include "policy/egress.h"
#include "policy/endpoint.h"
#include "policy/grant_credentials.h"
#include "policy/kubernetes.h"
#include "policy/masking.h"
#include "policy/mcp.h"
#include "policy/text_checks.h"

namespace sandy::policy {
namespace {

using Entries = google::protobuf::RepeatedPtrField<std::string>;

// Each is a socket, or an address, in every sandbox of the grant.
constexpr size_t kMaxEgressPorts = 64;
constexpr size_t kMaxEgressRules = 256;

constexpr absl::string_view kAbsolute = "must be an absolute path";

absl::Status CheckCidrs(const Entries& cidrs, const ConfigLocation& location) {
  return location.Each(
      "private_cidrs", cidrs, [](const std::string& text) { return Cidr::Parse(text).has_value(); },
      "is not a range such as 10.0.0.0/8, with no bit set past its length");
}

bool IsProxyService(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, absl::MaxSplits('/', 2));
  if (parts.size() < 2 || !IsMadeOf(parts[0], "-") || !IsMadeOf(parts[1], "-:")) return false;
  return parts.size() == 2 || (IsPlainPath("/" + parts[2]) && !absl::EndsWith(text, "/"));
}

absl::Status CheckKubernetes(const v1::KubernetesGrant& rule, const ConfigLocation& location) {
  const absl::StatusOr<Endpoint> server = Endpoint::ParseWithPath(rule.server(), /*wildcard=*/true);
  RETURN_IF_ERROR(location.Check("server", server.status()));
  RETURN_IF_ERROR(location.Require(server->tls || !absl::StartsWith(server->host, "*"), "server",
                                   "a wildcard needs https"));
  RETURN_IF_ERROR(
      location.Require(v1::Access_IsValid(rule.access()), "access", "use READ_ONLY or FULL"));
  RETURN_IF_ERROR(location.Each(
      "namespaces", rule.namespaces(), [](const std::string& name) { return IsMadeOf(name, "-*"); },
      "is not a namespace's name"));
  const auto is_action = [](const std::string& text) { return KubernetesAction::Parse(text).ok(); };
  constexpr absl::string_view kKubernetesAction =
      R"(is not of the form "VERB RESOURCE" in lower case, such as "patch deployments/scale")";
  RETURN_IF_ERROR(
      location.Each("allow_actions", rule.allow_actions(), is_action, kKubernetesAction));
  RETURN_IF_ERROR(location.Each("deny_actions", rule.deny_actions(), is_action, kKubernetesAction));
  RETURN_IF_ERROR(
      location.Each("approve_actions", rule.approve_actions(), is_action, kKubernetesAction));
  RETURN_IF_ERROR(location.Each("proxy_services", rule.proxy_services(), IsProxyService,
                                "is not of the form NAMESPACE/SERVICE[:PORT][/PATH]"));
  RETURN_IF_ERROR(location.Each("tls_server_names", rule.tls_server_names(), IsHostName,
                                "is not a host name in lower case"));
  const absl::StatusOr<Endpoint> proxy = Endpoint::Parse(rule.proxy());
  RETURN_IF_ERROR(location.Require(rule.proxy().empty() || (proxy.ok() && !proxy->tls), "proxy",
                                   "must be http://HOST:PORT"));
  return CheckCidrs(rule.private_cidrs(), location);
}

absl::Status CheckHeader(const v1::InjectedHeader& header, const ConfigLocation& location) {
  const std::set<std::string> framing = {"host",       "content-length", "transfer-encoding",
                                         "connection", "upgrade",        "accept-encoding"};
  RETURN_IF_ERROR(location.Require(
      IsMadeOf(header.name(), "-_") && !framing.contains(absl::AsciiStrToLower(header.name())),
      "name", "must name a header that carries credentials, such as Authorization"));
  RETURN_IF_ERROR(location.Require(std::ranges::all_of(header.prefix(), absl::ascii_isprint),
                                   "prefix", "must be printable ASCII"));
  return location.Require(IsAbsolute(header.file()), "file", kAbsolute);
}

absl::Status CompleteEgress(v1::EgressGrant& rule, const ConfigLocation& location) {
  absl::AsciiStrToLower(rule.mutable_host());
  RETURN_IF_ERROR(
      location.Require(IsHostPattern(rule.host()), "host",
                       "must be a name, which may start with \"*.\", or an IPv4 address; "
                       "with no scheme, port or path"));
  if (rule.port() == 0) rule.set_port(443);
  RETURN_IF_ERROR(location.Require(rule.port() <= UINT16_MAX && rule.port() != kImdsPort, "port",
                                   "must be at most 65535, and not 169, which sandboxes use"));
  if (!rule.connect_to().empty()) {
    RETURN_IF_ERROR(
        location.Check("connect_to", Endpoint::ParseHostPort(rule.connect_to()).status()));
  }
  RETURN_IF_ERROR(CheckCidrs(rule.private_cidrs(), location));
  if (rule.opaque_tcp()) {
    return location.Require(
        rule.methods().empty() && rule.approve_methods().empty() && rule.path_prefixes().empty() &&
            !rule.has_inject_header(),
        "opaque_tcp",
        "cannot go with methods, approve_methods, path_prefixes or inject_header: nothing is read");
  }
  const auto is_method = [](const std::string& method) {
    return method == "*" || (!method.empty() && std::ranges::all_of(method, absl::ascii_isupper));
  };
  RETURN_IF_ERROR(
      location.Each("methods", rule.methods(), is_method, "is not one method in capitals"));
  RETURN_IF_ERROR(location.Each("approve_methods", rule.approve_methods(), is_method,
                                "is not one method in capitals"));
  if (rule.methods().empty()) {
    rule.add_methods("GET");
    rule.add_methods("HEAD");
  }
  const auto is_prefix = [](const std::string& path) {
    return absl::StartsWith(path, "/") && IsPlainPath(absl::StrReplaceAll(path, {{"%2F", "/"}}));
  };
  RETURN_IF_ERROR(location.Each(
      "path_prefixes", rule.path_prefixes(), is_prefix,
      "is not a plain path such as /api/v1, with no wildcard, and no escape but %2F"));
  if (!rule.has_inject_header()) return absl::OkStatus();
  return CheckHeader(rule.inject_header(), location.Enter("inject_header"));
}

absl::Status CheckServerUrl(const ObservabilityServer& server, const ConfigLocation& location) {
  const Endpoint& url = server.url;
  RETURN_IF_ERROR(location.Require(IsHostName(url.host), "url",
                                   "must have a name or an IPv4 address; an IPv6 address can go in "
                                   "connect_to"));
  RETURN_IF_ERROR(location.Require(url.host != kKubernetesHost, "url",
                                   "cannot be the cluster's; use kubernetes { proxy_services }"));
  RETURN_IF_ERROR(
      location.Require(url.port != kImdsPort, "url", "cannot have port 169, which sandboxes use"));
  const std::string root = server.api == ReadApi::kLoki ? "/loki/api/v1" : "/api/v1";
  return location.Require(!absl::EndsWith(url.path, "/api/v1") &&
                              !absl::EndsWith(url.path, "/api/v1/query") &&
                              !absl::EndsWith(url.path, "/api/v1/push") &&
                              !absl::EndsWith(url.path, "/api/v1/remote_write"),
                          "url", "must end before " + root + ", which scripts add");
}

bool IsEncryptedOrLocal(const ObservabilityServer& server) {
  return server.url.tls || LeadsToLoopback(server.Address());
}

absl::Status CheckServerHeaders(const ObservabilityServer& server, const ConfigLocation& location) {
  const v1::ObservabilityGrant& block = *server.block;
  RETURN_IF_ERROR(location.Require(
      block.tenant().empty() || IsMadeOf(block.tenant(), "!-_.*'():|"), "tenant",
      R"(must be a tenant's id such as "prod", or several joined by "|", with no spaces)"));
  std::set<std::string> names;
  for (int i = 0; i < block.inject_header_size(); ++i) {
    const v1::InjectedHeader& header = block.inject_header(i);
    const std::string name = absl::AsciiStrToLower(header.name());
    const ConfigLocation inner = location.Enter("inject_header", i);
    RETURN_IF_ERROR(CheckHeader(header, inner));
    RETURN_IF_ERROR(
        inner.Require(names.insert(name).second, "name", "an earlier header has the same name"));
    RETURN_IF_ERROR(inner.Require(block.tenant().empty() || !IsTenantHeader(header), "name",
                                  "`tenant` sets this header already"));
    RETURN_IF_ERROR(inner.Require(
        !block.has_sigv4() || (name != "authorization" && !absl::StartsWith(name, "x-amz")), "name",
        "`sigv4` sets this header already"));
    RETURN_IF_ERROR(inner.Require(
        IsTenantHeader(header) || header.allow_plaintext() || IsEncryptedOrLocal(server), "file",
        "this secret would be sent in the clear; use https, or add allow_plaintext: true"));
  }
  return absl::OkStatus();
}

absl::Status CompleteSigning(const ObservabilityServer& server, bool has_aws,
                             v1::SigV4Signing& signing, const ConfigLocation& location) {
  RETURN_IF_ERROR(location.Require(server.api == ReadApi::kPrometheus, "sigv4",
                                   "is only for Amazon Managed Prometheus"));
  RETURN_IF_ERROR(location.Require(IsEncryptedOrLocal(server), "sigv4", "needs an https URL"));
  RETURN_IF_ERROR(
      location.Require(has_aws, "sigv4",
                       "signs with a run's AWS keys, so the grant needs an `aws` block; "
                       "an empty one allows no AWS call"));
  for (const absl::string_view label : absl::StrSplit(server.url.host, '.')) {
    if (signing.region().empty() && Region::Parse(label).ok()) {
      signing.set_region(std::string(label));
    }
  }
  const ConfigLocation inner = location.Enter("sigv4");
  RETURN_IF_ERROR(inner.Require(!signing.region().empty(), "region",
                                "is needed, since the URL's host names no region"));
  RETURN_IF_ERROR(inner.Check("region", Region::Parse(signing.region()).status()));
  if (signing.profile().empty()) return absl::OkStatus();
  return inner.Check("profile", ProfileName::Parse(signing.profile()).status());
}

absl::Status CompleteServers(ReadApi api, v1::Grant& grant, const ConfigLocation& grant_place) {
  const bool is_loki = api == ReadApi::kLoki;
  auto& blocks = is_loki ? *grant.mutable_loki() : *grant.mutable_prometheus();
  std::set<std::string> urls;
  for (int i = 0; i < blocks.size(); ++i) {
    v1::ObservabilityGrant& block = blocks[i];
    const ConfigLocation location = grant_place.Enter(is_loki ? "loki" : "prometheus", i);
    const absl::StatusOr<Endpoint> url = Endpoint::ParseWithPath(block.url());
    RETURN_IF_ERROR(location.Check("url", url.status()));
    // Scripts append a path to it.
    if (absl::EndsWith(block.url(), "/")) block.mutable_url()->pop_back();
    const ObservabilityServer server = {api, &block, *url};
    RETURN_IF_ERROR(CheckServerUrl(server, location));
    RETURN_IF_ERROR(location.Require(
        urls.insert(absl::StrCat(url->tls, " ", url->host, ":", url->port, url->path)).second,
        "url",
        "an earlier block has the same URL; for a second tenant, use another host name with "
        "connect_to"));
    if (!block.connect_to().empty()) {
      RETURN_IF_ERROR(
          location.Check("connect_to", Endpoint::ParseHostPort(block.connect_to()).status()));
    }
    RETURN_IF_ERROR(CheckCidrs(block.private_cidrs(), location));
    RETURN_IF_ERROR(CheckServerHeaders(server, location));
    if (!block.has_sigv4()) continue;
    RETURN_IF_ERROR(CompleteSigning(server, grant.has_aws(), *block.mutable_sigv4(), location));
  }
  return absl::OkStatus();
}

absl::Status CheckHostCount(const v1::Grant& grant, const ConfigLocation& location) {
  std::set<uint32_t> ports;
  const std::vector<v1::EgressGrant> hosts = GrantedHosts(grant);
  for (const v1::EgressGrant& host : hosts) ports.insert(host.port());
  const std::string field = !grant.egress().empty() ? "egress"
                            : !grant.loki().empty() ? "loki"
                                                    : "prometheus";
  return location.Require(hosts.size() <= kMaxEgressRules && ports.size() <= kMaxEgressPorts, field,
                          absl::StrCat("a grant can have ", kMaxEgressRules,
                                       " egress rules and prometheus and loki blocks, for ",
                                       kMaxEgressPorts, " different ports"));
}

absl::Status CompleteMcp(v1::McpGrant& mcp, const ConfigLocation& location) {
  const auto is_program = [](const std::string& text) {
    return text == kOwnNode || (absl::StartsWith(text, "/usr/") && IsMadeOf(text, "/*._+-"));
  };
  RETURN_IF_ERROR(location.Each("programs", mcp.programs(), is_program,
                                "is not \"node\" or a path under /usr, such as /usr/bin/python3"));
  constexpr absl::string_view kFolder =
      "is not a folder's absolute path, with no wildcard, \"..\" or slash at the end";
  const auto is_folder = [](const std::string& text) {
    return IsAbsoluteFolder(text) && !absl::StrContains(text, '*');
  };
  RETURN_IF_ERROR(location.Each("read_only_paths", mcp.read_only_paths(), is_folder, kFolder));
  RETURN_IF_ERROR(location.Each("writable_paths", mcp.writable_paths(), is_folder, kFolder));
  for (int i = 0; i < mcp.remote_size(); ++i) {
    v1::EgressGrant& rule = *mcp.mutable_remote(i);
    const ConfigLocation inner = location.Enter("remote", i);
    RETURN_IF_ERROR(inner.Require(!rule.opaque_tcp(), "opaque_tcp", "cannot carry MCP"));
    RETURN_IF_ERROR(inner.Require(rule.approve_methods().empty(), "approve_methods",
                                  "does not apply to an MCP server; use mcp { approve_tools }"));
    if (rule.methods().empty()) {
      for (const char* method : {"GET", "POST", "DELETE"}) rule.add_methods(method);
    }
    RETURN_IF_ERROR(CompleteEgress(rule, inner));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CompleteDestinations(v1::Grant& grant, const ConfigLocation& location) {
  RETURN_IF_ERROR(CheckAws(grant.aws(), location.Enter("aws")));
  RETURN_IF_ERROR(CheckMasking(grant.masking(), location.Enter("masking")));
  for (int i = 0; i < grant.kubernetes_size(); ++i) {
    RETURN_IF_ERROR(CheckKubernetes(grant.kubernetes(i), location.Enter("kubernetes", i)));
  }
  for (int i = 0; i < grant.egress_size(); ++i) {
    RETURN_IF_ERROR(CompleteEgress(*grant.mutable_egress(i), location.Enter("egress", i)));
  }
  RETURN_IF_ERROR(CompleteServers(ReadApi::kPrometheus, grant, location));
  RETURN_IF_ERROR(CompleteServers(ReadApi::kLoki, grant, location));
  RETURN_IF_ERROR(CheckHostCount(grant, location));
  RETURN_IF_ERROR(CheckGrantCredentials(grant, location));
  return grant.has_mcp() ? CompleteMcp(*grant.mutable_mcp(), location.Enter("mcp"))
                         : absl::OkStatus();
}

absl::Status CheckNetwork(const v1::NetworkSettings& network, const ConfigLocation& location) {
  if (!network.proxy().empty()) {
    const absl::StatusOr<Endpoint> proxy = Endpoint::Parse(network.proxy());
    RETURN_IF_ERROR(location.Require(proxy.ok() && !proxy->tls, "proxy",
                                     "must be http://HOST:PORT; a password goes in "
                                     "proxy_credentials_file"));
  }
  const std::string& file = network.proxy_credentials_file();
  RETURN_IF_ERROR(
      location.Require(file.empty() || IsAbsolute(file), "proxy_credentials_file", kAbsolute));
  RETURN_IF_ERROR(location.Each(
      "no_proxy", network.no_proxy(),
      [](const std::string& text) { return IsHostPattern(text) || Cidr::Parse(text).has_value(); },
      "is neither a host in lower case, which may start with \"*.\", nor a range such as "
      "10.0.0.0/8, with no bit set past its length"));
  return location.Each("extra_ca_files", network.extra_ca_files(), IsAbsolute, kAbsolute);
}

}  // namespace sandy::policy
