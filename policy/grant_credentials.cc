#include "policy/grant_credentials.h"

#include <algorithm>
#include <climits>
#include <set>
#include <utility>
#include <vector>

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/hosts.h"
#include "lib/base/names.h"
#include "policy/caller.h"
#include "policy/config_location.h"
#include "policy/endpoint.h"
#include "policy/kubernetes.h"
#include "policy/text_checks.h"

namespace sandy::policy {
namespace {

// AWS's own limits.
constexpr size_t kMaxSessionNameBytes = 64;
constexpr size_t kMaxExternalIdBytes = 1224;

constexpr size_t kMaxHeldContextBytes = 256;
constexpr int kMaxConfigVariables = 64;

absl::Status RequireAbsolute(const std::string& path, const std::string& field,
                             const ConfigLocation& location) {
  return location.Require(IsAbsolute(path), field, "must be an absolute path");
}

absl::Status CheckRoleToAssume(const std::string& arn, const std::string& region,
                               const ConfigLocation& location) {
  const std::vector<std::string> parts = absl::StrSplit(arn, ':');
  const bool is_role = parts.size() == 6 && parts[0] == "arn" && IsMadeOf(parts[1], "-") &&
                       parts[2] == "iam" && parts[3].empty() && parts[4].size() == 12 &&
                       std::ranges::all_of(parts[4], absl::ascii_isdigit) &&
                       absl::StartsWith(parts[5], "role/") && IsMadeOf(parts[5], "/+=,.@_-") &&
                       !absl::EndsWith(arn, "/");
  RETURN_IF_ERROR(location.Require(
      is_role, "role_arn",
      "must be one role's ARN with no wildcard, such as arn:aws:iam::111122223333:role/Sandy"));
  return location.Require(parts[1] == "aws" || !region.empty(), "role_arn",
                          "is not in the partition of the default region; give these credentials "
                          "a `region`, whose STS is then asked");
}

absl::Status CheckKeySource(const v1::OperatorCredentials& held, const ConfigLocation& location) {
  const int sources = int{!held.file().empty()} + int{!held.command().empty()} +
                      int{held.has_web_identity()} + int{held.has_instance_role()};
  RETURN_IF_ERROR(location.Require(
      sources == 1, "file", "give exactly one of file, command, web_identity and instance_role"));
  if (!held.file().empty()) return RequireAbsolute(held.file(), "file", location);
  if (!held.command().empty()) {
    return location.Require(
        IsAbsolute(held.command(0)), "command",
        "must start with an absolute path; give each argument its own `command` entry");
  }
  if (held.has_web_identity()) {
    const ConfigLocation inner = location.Enter("web_identity");
    RETURN_IF_ERROR(CheckRoleToAssume(held.web_identity().role_arn(), held.region(), inner));
    return RequireAbsolute(held.web_identity().token_file(), "token_file", inner);
  }
  const std::string& endpoint = held.instance_role().endpoint();
  if (endpoint.empty()) return absl::OkStatus();
  return location.Enter("instance_role").Check("endpoint", Endpoint::Parse(endpoint).status());
}

absl::Status CheckAwsCredentials(const v1::OperatorCredentials& held,
                                 const ConfigLocation& location) {
  RETURN_IF_ERROR(location.Check("name", ProfileName::Parse(held.name()).status()));
  RETURN_IF_ERROR(CheckKeySource(held, location));
  if (!held.region().empty()) {
    RETURN_IF_ERROR(location.Check("region", Region::Parse(held.region()).status()));
  }
  if (!held.role_arn().empty()) {
    RETURN_IF_ERROR(CheckRoleToAssume(held.role_arn(), held.region(), location));
  }
  const std::string& id = held.external_id();
  if (id.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(location.Require(!held.role_arn().empty(), "external_id",
                                   "is sent only when a role is assumed; add role_arn beside it"));
  return location.Require(
      id.size() >= 2 && id.size() <= kMaxExternalIdBytes && IsMadeOf(id, "+=,.@:/_-"),
      "external_id", "must have from 2 to 1224 letters, digits and characters of +=,.@:/_-");
}

absl::Status CheckHeldServer(const v1::Grant& grant, const v1::KubernetesGrant& rule,
                             const ConfigLocation& location) {
  const absl::StatusOr<Endpoint> server = Endpoint::ParseWithPath(rule.server());
  RETURN_IF_ERROR(location.Require(
      server.ok(), "server", "cannot have a wildcard, as the block's credentials are sent to it"));
  RETURN_IF_ERROR(location.Require(server->tls || server->IsLoopback(), "server",
                                   "must be https, as the block's credentials are sent to it"));
  return location.Require(
      FindCluster(grant, rule.server()).value_or(nullptr) == &rule, "server",
      "is also matched by an earlier block, whose rules would apply; move this block before it. "
      "One server can have only one block with credentials");
}

absl::Status CheckClusterCredentials(const v1::ClusterCredentials& held,
                                     const ConfigLocation& location) {
  RETURN_IF_ERROR(location.Require(
      IsMadeOf(held.name(), "@:/._-") && held.name().size() <= kMaxHeldContextBytes, "name",
      "must be a name for the context, such as \"prod\", of letters, digits and @:/._-"));
  RETURN_IF_ERROR(location.Require(held.kubeconfig().empty() != held.service_account().empty(),
                                   "kubeconfig", "give either a kubeconfig or a service_account"));
  RETURN_IF_ERROR(location.Require(held.namespace_().empty() || IsHostName(held.namespace_()),
                                   "namespace", "must be a namespace's name"));
  if (!held.kubeconfig().empty()) return RequireAbsolute(held.kubeconfig(), "kubeconfig", location);
  RETURN_IF_ERROR(location.Require(held.context().empty(), "context",
                                   "applies only to a kubeconfig; remove it"));
  return RequireAbsolute(held.service_account(), "service_account", location);
}

absl::Status CheckServerConfig(const v1::McpGrant& mcp, const ConfigLocation& location) {
  if (mcp.config().empty()) {
    return location.Require(mcp.config_variable().empty(), "config_variable",
                            "is only for the references in `config`; add that, or remove this");
  }
  RETURN_IF_ERROR(location.Require(
      IsAbsolute(mcp.config()) && absl::EndsWith(mcp.config(), ".json"), "config",
      "must be the absolute path of a .json file, such as /etc/sandy/servers/sandy.json"));
  RETURN_IF_ERROR(location.Require(mcp.config_variable_size() <= kMaxConfigVariables,
                                   "config_variable",
                                   absl::StrCat("give at most ", kMaxConfigVariables)));
  std::set<std::string> names;
  for (int i = 0; i < mcp.config_variable_size(); ++i) {
    const std::string& name = mcp.config_variable(i).name();
    const ConfigLocation inner = location.Enter("config_variable", i);
    RETURN_IF_ERROR(inner.Require(
        IsMadeOf(name, "_") && absl::ascii_isupper(name[0]) && name.size() <= NAME_MAX &&
            std::ranges::none_of(name, absl::ascii_islower),
        "name",
        "must have only capitals, digits and _, and start with a capital, as in API_TOKEN"));
    RETURN_IF_ERROR(
        inner.Require(names.insert(name).second, "name", "an earlier variable has the same name"));
    RETURN_IF_ERROR(RequireAbsolute(mcp.config_variable(i).file(), "file", inner));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckGrantCredentials(const v1::Grant& grant, const ConfigLocation& location) {
  constexpr absl::string_view kRepeated = "earlier credentials have the same name";
  std::set<std::string> profiles;
  for (int i = 0; i < grant.aws().credentials_size(); ++i) {
    const v1::OperatorCredentials& held = grant.aws().credentials(i);
    const ConfigLocation inner = location.Enter("aws").Enter("credentials", i);
    RETURN_IF_ERROR(CheckAwsCredentials(held, inner));
    RETURN_IF_ERROR(inner.Require(profiles.insert(held.name()).second, "name", kRepeated));
  }
  for (int i = 0; i < grant.kubernetes_size(); ++i) {
    const v1::KubernetesGrant& rule = grant.kubernetes(i);
    if (!rule.has_credentials()) continue;
    const ConfigLocation block = location.Enter("kubernetes", i);
    const ConfigLocation inner = block.Enter("credentials");
    RETURN_IF_ERROR(CheckHeldServer(grant, rule, block));
    RETURN_IF_ERROR(CheckClusterCredentials(rule.credentials(), inner));
    RETURN_IF_ERROR(inner.Require(FindClusterCredentials(grant, rule.credentials().name()) == &rule,
                                  "name", kRepeated));
  }
  return CheckServerConfig(grant.mcp(), location.Enter("mcp"));
}

const v1::KubernetesGrant* FindClusterCredentials(const v1::Grant& grant, const std::string& name) {
  for (const v1::KubernetesGrant& rule : grant.kubernetes()) {
    if (rule.has_credentials() && rule.credentials().name() == name) return &rule;
  }
  return nullptr;
}

// A plain name has no "=", so it cannot pass for one that ends in a uid. A remote user's is never
// plain, since many providers let users choose their own.
std::string RoleSessionName(uid_t uid, absl::string_view label) {
  const bool is_remote = IsRemoteUid(uid);
  std::string name(is_remote ? absl::StripPrefix(label, kRemoteLabelPrefix) : label);
  const auto is_forbidden = [](char c) { return !IsMadeOf({&c, 1}, "+,.@_-"); };
  const bool is_valid = name.size() >= 2 && name.size() <= kMaxSessionNameBytes &&
                        std::ranges::none_of(name, is_forbidden);
  const bool is_another_uid =
      std::ranges::all_of(name, absl::ascii_isdigit) && name != absl::StrCat(uid);
  if (is_valid && !is_remote && !is_another_uid) return name;
  const std::string suffix = absl::StrCat("=", uid);
  std::ranges::replace_if(name, is_forbidden, '-');
  return name.substr(0, kMaxSessionNameBytes - suffix.size()) + suffix;
}

// Only what is known to be harmless is kept, so that a new field stays hidden.
void HideCredentialSources(v1::Grant& grant) {
  for (int i = 0; i < grant.aws().credentials_size(); ++i) {
    v1::OperatorCredentials& held = *grant.mutable_aws()->mutable_credentials(i);
    const v1::OperatorCredentials whole = std::exchange(held, {});
    held.set_name(whole.name());
    held.set_region(whole.region());
  }
  for (v1::KubernetesGrant& rule : *grant.mutable_kubernetes()) {
    if (!rule.has_credentials()) continue;
    const v1::ClusterCredentials whole = std::exchange(*rule.mutable_credentials(), {});
    rule.mutable_credentials()->set_name(whole.name());
    rule.mutable_credentials()->set_namespace_(whole.namespace_());
  }
  if (!grant.has_mcp()) return;
  grant.mutable_mcp()->clear_config();
  grant.mutable_mcp()->clear_config_variable();
}

}  // namespace sandy::policy
