#include "sandyd/mcp_servers/remote.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/endpoint_path.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "policy/egress.h"
#include "policy/endpoint.h"
#include "sandyd/runs/credentials.h"

namespace sandy {

absl::Status CheckRemote(const v1::McpRemote& remote) {
  for (const v1::McpHeader& header : remote.headers()) {
    if (header.name() != "authorization" || header.value().size() > 8 * kKiB ||
        !std::ranges::all_of(header.value(), absl::ascii_isprint)) {
      return absl::InvalidArgumentError(
          "its token must be one line of printable ASCII, of at most 8 KiB");
    }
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
      return absl::PermissionDeniedError("its token is not sent in the clear; use https");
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
  if (!remote.absence().empty()) {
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

}  // namespace sandy
