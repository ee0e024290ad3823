#include "sandyd/mcp_servers/remote.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/endpoint_path.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "policy/egress.h"
#include "policy/endpoint.h"
#include "policy/mcp_headers.h"
#include "sandyd/runs/credentials.h"

namespace sandy {
namespace {

constexpr int kMaxSecretsPerHeader = 16;
constexpr size_t kMaxRemoteBytes = 64 * kKiB;

absl::Status CheckRemoteHeader(const v1::McpHeader& header) {
  RETURN_IF_ERROR(policy::CheckMcpHeaderName(header.name()));
  if (header.name() != absl::AsciiStrToLower(header.name())) {
    return absl::InvalidArgumentError("must have its name in lower case");
  }
  if (header.secrets_size() > kMaxSecretsPerHeader) {
    return absl::InvalidArgumentError(
        absl::StrCat("can hold at most ", kMaxSecretsPerHeader, " secrets"));
  }
  return policy::CheckMcpHeaderValue(header.value());
}

}  // namespace

absl::Status CheckRemote(const v1::McpRemote& remote) {
  if (static_cast<size_t>(remote.headers_size()) > policy::kMaxMcpHeaders ||
      remote.ByteSizeLong() > kMaxRemoteBytes) {
    return absl::InvalidArgumentError(absl::StrCat("it can have at most ", policy::kMaxMcpHeaders,
                                                   " headers, of ", kMaxRemoteBytes / kKiB,
                                                   " KiB in all with their secrets and its URL"));
  }
  std::set<std::string> names;
  for (const v1::McpHeader& header : remote.headers()) {
    absl::Status fit = CheckRemoteHeader(header);
    if (!names.insert(header.name()).second) fit.Update(absl::InvalidArgumentError("is repeated"));
    if (fit.ok()) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("its header ", Quote(header.name()), " ", fit.message()));
  }
  return absl::OkStatus();
}

absl::Status PlanRemote(const v1::Grant& grant, ServerPlan& plan) {
  const v1::McpRemote& remote = plan.server.remote();
  const std::string& url = remote.url();
  const size_t scheme = url.find("://");
  const size_t path = scheme == url.npos ? 0 : url.find_first_of("/?#", scheme + 3);
  const absl::StatusOr<policy::Endpoint> at = policy::Endpoint::Parse(url.substr(0, path));
  if (!at.ok()) {
    return absl::PermissionDeniedError("its URL is not http(s)://HOST[:PORT][/PATH], with no user");
  }
  const std::string address = url.substr(0, url.find_first_of("?#"));
  const std::string shown =
      url.substr(0, path) + MaskEndpointPath(absl::ClippedSubstr(address, path));
  plan.origin = Printable(Utf8Prefix(shown, 1024));

  for (const v1::EgressGrant& listed : grant.mcp().remote()) {
    const std::optional<v1::EgressGrant> rule = policy::Narrow(listed, {at->host, at->port});
    if (!rule) continue;
    if (!remote.headers().empty() && !rule->has_inject_header() && !at->tls &&
        !policy::LeadsToLoopback(*rule)) {
      return absl::PermissionDeniedError("its headers are not sent in the clear; use https");
    }
    *plan.grant.add_egress() = *rule;
  }
  if (plan.grant.egress().empty()) {
    return absl::PermissionDeniedError(absl::StrCat(
        "grant \"", grant.name(), "\" does not list this remote server; an operator can allow it ",
        "by adding to the grant's block: mcp { remote { host: \"", at->host, "\" port: ", at->port,
        " } }"));
  }
  if (plan.offline) return absl::PermissionDeniedError("it is remote, and the network is off");
  // An approver must not be shown headers that would not be sent.
  if (std::ranges::any_of(plan.grant.egress(), &v1::EgressGrant::has_inject_header) &&
      !remote.headers().empty()) {
    plan.server.mutable_remote()->clear_headers();
    plan.withheld.emplace_back("its headers and auth: the grant adds a header in their place");
  }
  // Nobody need log in to a server for which the operator supplies the credentials.
  if (!remote.absence().empty() &&
      !std::ranges::all_of(plan.grant.egress(), &v1::EgressGrant::has_inject_header)) {
    plan.missing = absl::FailedPreconditionError(ClientReason(remote.absence()));
  }
  return absl::OkStatus();
}

void AddRemoteHeaders(const v1::McpRemote& remote, const gateway::Intent& intent,
                      gateway::Verdict& verdict) {
  // The plan has allowed plain HTTP only where it stays on this host, and only if the URL asks for
  // it.
  const bool is_safe = intent.egress().tls() || absl::StartsWith(remote.url(), "http://");
  if (!verdict.headers().empty() || !is_safe) return;
  for (const v1::McpHeader& header : remote.headers()) {
    gateway::AddedHeader& added = *verdict.add_headers();
    added.set_name(header.name());
    added.set_value(header.value());
    *added.mutable_secrets() = header.secrets();
  }
}

v1::McpServer WithoutLoginToken(v1::McpServer server) {
  if (server.remote().login().empty()) return server;
  for (v1::McpHeader& header : *server.mutable_remote()->mutable_headers()) {
    if (header.name() == "authorization") header.Clear();
  }
  return server;
}

std::vector<std::string> DescribeRemoteHeaders(const v1::McpRemote& remote) {
  std::vector<std::string> lines;
  for (const v1::McpHeader& header : remote.headers()) {
    const bool is_secret = !header.secrets().empty() || header.name() == "authorization";
    lines.push_back(absl::StrCat(header.name(), "=", is_secret ? "[masked]" : header.value()));
  }
  return lines;
}

std::string AdviceOnCredentials(const ServerPlan& plan, absl::string_view words) {
  if (!plan.server.has_remote()) return "";
  const std::string login = absl::StrCat("`sandyctl login ", plan.server.name(), "`");
  const bool has_login = !plan.server.remote().login().empty();
  if (has_login && absl::StartsWith(words, "HTTP 403:")) {
    return "\nIf the server wants more scopes, list them in its auth.scopes, and run " + login;
  }
  if (!absl::StartsWith(words, "HTTP 401:")) return "";
  if (std::ranges::any_of(plan.grant.egress(), &v1::EgressGrant::has_inject_header)) {
    return "\nThe server refused the header that the grant adds; tell an operator";
  }
  if (has_login) {
    return "\nThe server refused its OAuth token. The next run renews it; if that fails too, run " +
           login;
  }
  return "\nCheck the server's auth and headers in the manifest. For OAuth, set "
         R"("auth": {"type": "oauth"}, and run )" +
         login;
}

}  // namespace sandy
