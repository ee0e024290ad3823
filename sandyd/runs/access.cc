#include "sandyd/runs/access.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/hosts.h"
#include "lib/base/limits.h"
#include "lib/base/placeholder.h"
#include "lib/base/text.h"
#include "policy/endpoint.h"
#include "policy/kubernetes.h"
#include "sandyd/egress/upstream.h"
#include "sandyd/runs/credentials.h"

namespace sandy {
namespace {

using Account = RunAccess::Account;

constexpr int kMaxProfiles = 64;

// The first of these that is given, or else the default.
absl::StatusOr<Region> FirstRegion(std::initializer_list<absl::string_view> choices) {
  for (const absl::string_view choice : choices) {
    if (!choice.empty()) return Region::Parse(choice);
  }
  return Region::Default();
}

absl::StatusOr<v1::OperatorCredentials> FindOperators(const v1::Grant& grant,
                                                      const std::string& name) {
  std::string offered;
  for (const v1::OperatorCredentials& source : grant.aws().credentials()) {
    if (source.name() == name) return source;
    absl::StrAppend(&offered, offered.empty() ? "; your grant offers " : ", ", source.name());
  }
  return absl::NotFoundError(absl::StrCat("unknown AWS profile ", Quote(name), offered));
}

absl::StatusOr<Account> ParseProfile(const v1::AwsProfile& profile, const std::string& asked_region,
                                     const v1::Grant& grant) {
  ASSIGN_OR_RETURN(const ProfileName name, ProfileName::Parse(profile.name()));
  gateway::AwsIdentity identity;
  std::optional<v1::OperatorCredentials> source;
  if (profile.has_credentials()) {
    ASSIGN_OR_RETURN(identity, ToIdentity(name.str(), profile.credentials()));
  } else {
    ASSIGN_OR_RETURN(source, FindOperators(grant, name.str()));
    identity.set_profile(name.str());
  }
  gateway::Credentials& keys = *identity.mutable_placeholder();
  keys.set_access_key_id(placeholder::NewAccessKeyId());
  keys.set_secret_access_key(placeholder::NewSecretAccessKey());
  keys.set_session_token(placeholder::NewToken());
  const std::string held_region = source ? source->region() : "";
  ASSIGN_OR_RETURN(Region region, FirstRegion({asked_region, profile.region(), held_region}));
  return Account{std::move(identity), std::move(region), std::move(source)};
}

absl::StatusOr<std::vector<Account>> ParseAccounts(const v1::StartRunRequest& request,
                                                   const v1::Grant& grant) {
  if (!grant.has_aws() && (request.has_credentials() || !request.profiles().empty())) {
    return absl::PermissionDeniedError(absl::StrCat(
        "grant \"", grant.name(),
        "\" does not allow AWS; an operator can allow it with: aws { access: READ_ONLY }"));
  }
  if (request.profiles_size() > kMaxProfiles) {
    return absl::OutOfRangeError(
        absl::StrCat("a run can have at most ", kMaxProfiles, " profiles"));
  }
  std::vector<Account> accounts;
  if (request.has_credentials()) {
    if (!request.profiles().empty()) {
      return absl::InvalidArgumentError("give either credentials (imdsPort) or profiles, not both");
    }
    ASSIGN_OR_RETURN(gateway::AwsIdentity identity, ToIdentity("", request.credentials()));
    ASSIGN_OR_RETURN(Region region, FirstRegion({request.region()}));
    accounts.push_back({std::move(identity), std::move(region)});
    return accounts;
  }

  auto profiles = request.profiles();
  if (profiles.empty() && !grant.aws().credentials().empty()) {
    profiles.Add()->set_name(grant.aws().credentials(0).name());
  }
  std::set<std::string> seen;
  for (const v1::AwsProfile& profile : profiles) {
    ASSIGN_OR_RETURN(Account account, ParseProfile(profile, request.region(), grant));
    if (!seen.insert(profile.name()).second) {
      return absl::InvalidArgumentError("the profile " + Quote(profile.name()) + " is given twice");
    }
    // To the SDK, naming no profile and naming "default" are the same.
    accounts.insert(profile.name() == "default" ? accounts.begin() : accounts.end(),
                    std::move(account));
  }
  return accounts;
}

absl::Status AddCluster(const v1::KubernetesCluster& cluster, const v1::Grant& grant,
                        RunAccess& access) {
  ASSIGN_OR_RETURN(const v1::KubernetesGrant* rule, policy::FindCluster(grant, cluster.server()));
  ASSIGN_OR_RETURN(const policy::Endpoint server,
                   policy::Endpoint::ParseWithPath(cluster.server()));
  const auto absent_or_name = [](const std::string& name) {
    return name.empty() || IsHostName(name);
  };
  const std::string tls_name = absl::AsciiStrToLower(cluster.tls_server_name());
  if (!absent_or_name(cluster.namespace_()) || !absent_or_name(tls_name) ||
      cluster.ca_pem().size() > 512 * kKiB) {
    return absl::InvalidArgumentError(
        "the Kubernetes context has an invalid namespace or "
        "tls-server-name, or over 512 KiB of CA certificates");
  }
  if (!tls_name.empty() && tls_name != server.host &&
      std::count(rule->tls_server_names().begin(), rule->tls_server_names().end(), tls_name) == 0) {
    return absl::PermissionDeniedError(
        absl::StrCat("the context's tls-server-name is not its server's host; an operator can "
                     "allow it by adding to this cluster's block: ",
                     "kubernetes { tls_server_names: \"", tls_name, "\" }"));
  }
  gateway::Kubernetes& target = access.kubernetes;
  *target.mutable_server() = ToUpstream(server);
  // Under a wildcard the user chooses the name, and so perhaps its address.
  target.mutable_server()->set_any_address(!absl::StrContains(rule->server(), '*'));
  *target.mutable_server()->mutable_private_cidrs() = rule->private_cidrs();
  target.set_path_prefix(server.path);
  target.set_ca_pem(cluster.ca_pem());
  target.set_tls_server_name(tls_name);
  ASSIGN_OR_RETURN(*target.mutable_credentials(), ToGateway(cluster.credentials()));
  access.kubernetes_rule = *rule;
  access.kubernetes_context = Printable(Utf8Prefix(cluster.context(), 256));
  access.kubernetes_server = cluster.server();
  access.kubernetes_namespace = cluster.namespace_();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<RunAccess> RunAccess::Parse(const v1::StartRunRequest& request,
                                           const v1::Grant& grant) {
  ASSIGN_OR_RETURN(Region region, FirstRegion({request.region()}));
  ASSIGN_OR_RETURN(std::vector<Account> accounts, ParseAccounts(request, grant));
  if (!accounts.empty()) region = accounts.front().region;
  RunAccess access = {std::move(accounts), std::move(region)};
  access.kubernetes.set_placeholder_token(placeholder::NewToken());
  if (request.has_kubernetes()) {
    RETURN_IF_ERROR(AddCluster(request.kubernetes(), grant, access));
  } else if (request.kubernetes_absence().empty()) {
    access.kubernetes.set_absence(
        "this run has no Kubernetes cluster; pass kubeContext (--kube-context)");
  } else {
    access.kubernetes.set_absence(Printable(Utf8Prefix(request.kubernetes_absence(), 1000)));
  }
  return access;
}

absl::StatusOr<gateway::Renew> ParseRenewal(const v1::RenewCredentialsRequest& request,
                                            const std::vector<std::string>& renewable_profiles) {
  gateway::Renew renewal;
  const auto add = [&](const std::string& profile, const v1::AwsCredentials& credentials) {
    if (std::ranges::count(renewable_profiles, profile) == 0) {
      return absl::InvalidArgumentError(
          "the run did not start with credentials of yours for profile " + Quote(profile));
    }
    ASSIGN_OR_RETURN(*renewal.add_identities(), ToIdentity(profile, credentials));
    return absl::OkStatus();
  };
  if (request.has_credentials()) RETURN_IF_ERROR(add("", request.credentials()));
  for (const v1::AwsProfile& profile : request.profiles()) {
    RETURN_IF_ERROR(add(profile.name(), profile.credentials()));
  }
  if (request.has_kubernetes()) {
    ASSIGN_OR_RETURN(*renewal.mutable_kubernetes(), ToGateway(request.kubernetes()));
  }
  return renewal;
}

}  // namespace sandy
