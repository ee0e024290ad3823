#include "policy/destinations.h"

#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "lib/base/hosts.h"
#include "lib/base/names.h"
#include "lib/base/reserved.h"
#include "policy/aws.h"
#include "policy/endpoint.h"
#include "policy/kubernetes.h"
#include "policy/masking.h"
#include "policy/mcp.h"

namespace sandy::policy {
namespace {

using Entries = google::protobuf::RepeatedPtrField<std::string>;

// Each is a socket, or an address, in every sandbox of the grant.
constexpr size_t kMaxEgressPorts = 64;
constexpr int kMaxEgressRules = 256;

constexpr absl::string_view kAbsolute = "must be an absolute path";

bool IsMadeOf(absl::string_view text, absl::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [punctuation](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains(punctuation, c);
  });
}

bool IsAbsolute(const std::string& path) {
  return absl::StartsWith(path, "/") && !absl::StrContains(path, '\0');
}

absl::Status CheckCidrs(const Entries& cidrs, const Place& place) {
  return place.Each(
      "private_cidrs", cidrs, [](const std::string& text) { return Cidr::Parse(text).has_value(); },
      "is not a range such as 10.0.0.0/8, with no bit set past its length");
}

absl::Status CheckCredentials(const v1::OperatorCredentials& source, const Place& place) {
  RETURN_IF_ERROR(place.Check("name", ProfileName::Parse(source.name()).status()));
  RETURN_IF_ERROR(place.Require(source.file().empty() != source.command().empty(), "file",
                                "give either a file or a command"));
  RETURN_IF_ERROR(
      source.file().empty()
          ? place.Require(IsAbsolute(source.command(0)), "command",
                          "must start with an absolute path; give each argument its own "
                          "`command` entry")
          : place.Require(IsAbsolute(source.file()), "file", kAbsolute));
  if (source.region().empty()) return absl::OkStatus();
  return place.Check("region", Region::Parse(source.region()).status());
}

absl::Status CheckAws(const v1::AwsGrant& aws, const Place& place) {
  RETURN_IF_ERROR(
      place.Require(v1::Access_IsValid(aws.access()), "access", "use READ_ONLY or FULL"));
  constexpr absl::string_view kAction =
      R"(is not of the form "service:Operation", such as "s3:Get*")";
  RETURN_IF_ERROR(place.Each("allow_actions", aws.allow_actions(), IsActionPattern, kAction));
  RETURN_IF_ERROR(place.Each("deny_actions", aws.deny_actions(), IsActionPattern, kAction));
  const auto is_role = [](const std::string& arn) {
    return absl::StartsWith(arn, "arn:") && absl::StrContains(arn, ":role/") &&
           IsMadeOf(arn, ":/*+=,.@_-");
  };
  RETURN_IF_ERROR(place.Each("assume_roles", aws.assume_roles(), is_role,
                             "is not a role's ARN, such as arn:aws:iam::*:role/Auditor"));
  RETURN_IF_ERROR(CheckCidrs(aws.private_cidrs(), place));
  std::set<std::string> names;
  for (int i = 0; i < aws.credentials_size(); ++i) {
    const Place inner = place.Enter("credentials", i);
    RETURN_IF_ERROR(CheckCredentials(aws.credentials(i), inner));
    RETURN_IF_ERROR(inner.Require(names.insert(aws.credentials(i).name()).second, "name",
                                  "earlier credentials have the same name"));
  }
  if (aws.endpoint_override().empty()) return absl::OkStatus();
  return place.Check("endpoint_override", Endpoint::Parse(aws.endpoint_override()).status());
}

absl::Status CheckKubernetes(const v1::KubernetesGrant& rule, const Place& place) {
  const absl::StatusOr<Endpoint> server = Endpoint::ParseWithPath(rule.server(), /*wildcard=*/true);
  RETURN_IF_ERROR(place.Check("server", server.status()));
  RETURN_IF_ERROR(place.Require(server->tls || !absl::StartsWith(server->host, "*"), "server",
                                "a wildcard needs https"));
  RETURN_IF_ERROR(
      place.Require(v1::Access_IsValid(rule.access()), "access", "use READ_ONLY or FULL"));
  RETURN_IF_ERROR(place.Each(
      "namespaces", rule.namespaces(), [](const std::string& name) { return IsMadeOf(name, "-*"); },
      "is not a namespace's name"));
  const auto is_action = [](const std::string& text) { return KubernetesAction::Parse(text).ok(); };
  constexpr absl::string_view kAction =
      R"(is not of the form "VERB RESOURCE" in lower case, such as "patch deployments/scale")";
  RETURN_IF_ERROR(place.Each("allow_actions", rule.allow_actions(), is_action, kAction));
  RETURN_IF_ERROR(place.Each("deny_actions", rule.deny_actions(), is_action, kAction));
  const auto is_service = [](const std::string& text) {
    const size_t slash = text.find('/');
    return slash != std::string::npos && IsMadeOf(text.substr(0, slash), "-") &&
           IsMadeOf(text.substr(slash + 1), "-:");
  };
  RETURN_IF_ERROR(place.Each("proxy_services", rule.proxy_services(), is_service,
                             "is not of the form NAMESPACE/SERVICE[:PORT]"));
  RETURN_IF_ERROR(place.Each("tls_server_names", rule.tls_server_names(), IsHostName,
                             "is not a host name in lower case"));
  return CheckCidrs(rule.private_cidrs(), place);
}

absl::Status CheckHeader(const v1::InjectedHeader& header, const Place& place) {
  const std::set<std::string> framing = {"host",       "content-length", "transfer-encoding",
                                         "connection", "upgrade",        "accept-encoding"};
  RETURN_IF_ERROR(place.Require(
      IsMadeOf(header.name(), "-_") && !framing.contains(absl::AsciiStrToLower(header.name())),
      "name", "must name a header that carries credentials, such as Authorization"));
  RETURN_IF_ERROR(place.Require(std::ranges::all_of(header.prefix(), absl::ascii_isprint), "prefix",
                                "must be printable ASCII"));
  return place.Require(IsAbsolute(header.file()), "file", kAbsolute);
}

absl::Status CompleteEgress(v1::EgressGrant& rule, const Place& place) {
  absl::AsciiStrToLower(rule.mutable_host());
  RETURN_IF_ERROR(place.Require(IsHostPattern(rule.host()), "host",
                                "must be a name, which may start with \"*.\", or an IPv4 address; "
                                "with no scheme, port or path"));
  if (rule.port() == 0) rule.set_port(443);
  RETURN_IF_ERROR(place.Require(rule.port() <= UINT16_MAX && rule.port() != kImdsPort, "port",
                                "must be at most 65535, and not 169, which sandboxes use"));
  if (!rule.connect_to().empty()) {
    RETURN_IF_ERROR(place.Check("connect_to", Endpoint::ParseHostPort(rule.connect_to()).status()));
  }
  RETURN_IF_ERROR(CheckCidrs(rule.private_cidrs(), place));
  if (rule.opaque_tcp()) {
    return place.Require(
        rule.methods().empty() && rule.path_prefixes().empty() && !rule.has_inject_header(),
        "opaque_tcp", "cannot go with methods, path_prefixes or inject_header: nothing is read");
  }
  const auto is_method = [](const std::string& method) {
    return method == "*" || (!method.empty() && std::ranges::all_of(method, absl::ascii_isupper));
  };
  RETURN_IF_ERROR(
      place.Each("methods", rule.methods(), is_method, "is not one method in capitals"));
  if (rule.methods().empty()) {
    rule.add_methods("GET");
    rule.add_methods("HEAD");
  }
  RETURN_IF_ERROR(place.Each("path_prefixes", rule.path_prefixes(), IsPlainPath,
                             "is not a plain path such as /api/v1, with no wildcard or escape"));
  if (!rule.has_inject_header()) return absl::OkStatus();
  return CheckHeader(rule.inject_header(), place.Enter("inject_header"));
}

absl::Status CompleteMcp(v1::McpGrant& mcp, const Place& place) {
  const auto is_program = [](const std::string& text) {
    return text == kOwnNode || (absl::StartsWith(text, "/usr/") && IsMadeOf(text, "/*._+-"));
  };
  RETURN_IF_ERROR(place.Each("programs", mcp.programs(), is_program,
                             "is not \"node\" or a path under /usr, such as /usr/bin/python3"));
  constexpr absl::string_view kFolder =
      "is not a folder's absolute path, with no wildcard, \"..\" or slash at the end";
  const auto is_folder = [](const std::string& text) {
    return IsAbsoluteFolder(text) && !absl::StrContains(text, '*');
  };
  RETURN_IF_ERROR(place.Each("read_only_paths", mcp.read_only_paths(), is_folder, kFolder));
  RETURN_IF_ERROR(place.Each("writable_paths", mcp.writable_paths(), is_folder, kFolder));
  for (int i = 0; i < mcp.remote_size(); ++i) {
    v1::EgressGrant& rule = *mcp.mutable_remote(i);
    const Place inner = place.Enter("remote", i);
    RETURN_IF_ERROR(inner.Require(!rule.opaque_tcp(), "opaque_tcp", "cannot carry MCP"));
    if (rule.methods().empty()) {
      for (const char* method : {"GET", "POST", "DELETE"}) rule.add_methods(method);
    }
    RETURN_IF_ERROR(CompleteEgress(rule, inner));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CompleteDestinations(v1::Grant& grant, const Place& place) {
  RETURN_IF_ERROR(CheckAws(grant.aws(), place.Enter("aws")));
  RETURN_IF_ERROR(CheckMasking(grant.masking(), place.Enter("masking")));
  for (int i = 0; i < grant.kubernetes_size(); ++i) {
    RETURN_IF_ERROR(CheckKubernetes(grant.kubernetes(i), place.Enter("kubernetes", i)));
  }
  std::set<uint32_t> ports;
  for (int i = 0; i < grant.egress_size(); ++i) {
    RETURN_IF_ERROR(CompleteEgress(*grant.mutable_egress(i), place.Enter("egress", i)));
    ports.insert(grant.egress(i).port());
    if (i == kMaxEgressRules || ports.size() > kMaxEgressPorts) {
      return place.Error("egress", i,
                         absl::StrCat("a grant can have ", kMaxEgressRules, " egress rules, for ",
                                      kMaxEgressPorts, " different ports"));
    }
  }
  return grant.has_mcp() ? CompleteMcp(*grant.mutable_mcp(), place.Enter("mcp")) : absl::OkStatus();
}

absl::Status CheckNetwork(const v1::NetworkSettings& network, const Place& place) {
  if (!network.proxy().empty()) {
    const absl::StatusOr<Endpoint> proxy = Endpoint::Parse(network.proxy());
    RETURN_IF_ERROR(place.Require(proxy.ok() && !proxy->tls, "proxy",
                                  "must be http://HOST:PORT; a password goes in "
                                  "proxy_credentials_file"));
  }
  const std::string& file = network.proxy_credentials_file();
  RETURN_IF_ERROR(
      place.Require(file.empty() || IsAbsolute(file), "proxy_credentials_file", kAbsolute));
  RETURN_IF_ERROR(place.Each("no_proxy", network.no_proxy(), IsHostPattern,
                             "is not a host in lower case, which may start with \"*.\""));
  return place.Each("extra_ca_files", network.extra_ca_files(), IsAbsolute, kAbsolute);
}

}  // namespace sandy::policy
