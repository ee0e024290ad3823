#include "sandyd/runs/access.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/credential_sources.h"
#include "lib/base/placeholder.h"
#include "lib/base/text.h"
#include "policy/endpoint.h"
#include "sandyd/gateways/upstream.h"
#include "sandyd/runs/credentials.h"

namespace sandy {
namespace {

using Account = RunAccess::Account;
using ChosenRegion = RunAccess::ChosenRegion;

constexpr int kMaxProfiles = 64;

absl::Status TooManyProfiles() {
  return absl::OutOfRangeError(absl::StrCat("a run can have at most ", kMaxProfiles, " profiles"));
}

// The name of a variable, as the client gave it.
std::string VariableName(const std::string& given) { return Printable(Utf8Prefix(given, 64)); }

// Chooses the region in the same order as the AWS CLI, with one exception: the region of the
// grant's own credentials overrides the caller's environment, as those credentials do.
absl::StatusOr<ChosenRegion> ChooseRegion(const v1::StartRunRequest& request,
                                          const std::string& of_grant,
                                          const std::string& of_profile) {
  const v1::AwsEnvironment& environment = request.aws_environment();
  const std::pair<std::string, std::string> choices[] = {
      {request.region(), "argument"},
      {of_grant, "grant"},
      {environment.region(), VariableName(environment.region_variable())},
      {of_profile, "profile"}};
  for (const auto& [name, source] : choices) {
    if (name.empty()) continue;
    absl::StatusOr<Region> region = Region::Parse(name);
    if (region.ok()) return ChosenRegion{*std::move(region), source};
    return source == "argument" ? region.status() : Annotate(region.status(), source);
  }
  return ChosenRegion{Region::Default(), "assumed"};
}

// Refuses endpoint settings that differ from the grant's, which decides where requests go.
// Otherwise AWS would answer a profile that is meant for another server, such as an emulator.
absl::Status CheckEndpoints(
    const google::protobuf::RepeatedPtrField<v1::AwsEndpointSetting>& settings,
    const v1::Grant& grant) {
  for (const v1::AwsEndpointSetting& setting : settings) {
    const absl::StatusOr<policy::Endpoint> wanted = policy::Endpoint::ParseWithPath(setting.url());
    const bool is_plain = wanted.ok() && wanted->path.empty();
    if (is_plain && IsSameServer(*wanted, grant.aws().endpoint_override())) continue;
    return absl::PermissionDeniedError(absl::StrCat(
        ClientReason(setting.name()), " names a server to which your grant does not send AWS ",
        "requests, so another server would answer. Remove that setting, or set ",
        "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=true",
        is_plain ? absl::StrCat(". An operator can send all requests there by adding to the ",
                                "grant's block: aws { endpoint_override: \"", setting.url(), "\" }")
                 : ""));
  }
  return absl::OkStatus();
}

void AddPlaceholder(gateway::AwsIdentity& identity) {
  gateway::Credentials& keys = *identity.mutable_placeholder();
  keys.set_access_key_id(placeholder::NewAccessKeyId());
  keys.set_secret_access_key(placeholder::NewSecretAccessKey());
  keys.set_session_token(placeholder::NewToken());
}

absl::StatusOr<Account> OperatorsAccount(const std::string& name,
                                         const v1::StartRunRequest& request,
                                         const v1::Grant& grant) {
  RETURN_IF_ERROR(ProfileName::Parse(name).status());
  gateway::AwsIdentity identity;
  identity.set_profile(name);
  AddPlaceholder(identity);
  std::string offered;
  for (const v1::OperatorCredentials& held : grant.aws().credentials()) {
    absl::StrAppend(&offered, offered.empty() ? "; your grant offers " : ", ", held.name());
    if (held.name() != name) continue;
    RETURN_IF_ERROR(CheckEndpoints(request.aws_environment().endpoints(), grant));
    ASSIGN_OR_RETURN(ChosenRegion region, ChooseRegion(request, held.region(), ""));
    return Account{std::move(identity), "grant", std::move(region),
                   request.aws_environment().variant(), held};
  }
  return absl::NotFoundError(absl::StrCat("unknown AWS profile ", Quote(name), offered));
}

absl::StatusOr<Account> UsersAccount(const v1::AwsProfile& profile, const std::string& source,
                                     const v1::StartRunRequest& request, const v1::Grant& grant) {
  RETURN_IF_ERROR(CheckEndpoints(profile.endpoints(), grant));
  gateway::AwsIdentity identity;
  if (profile.has_credentials() || !profile.on_demand()) {
    ASSIGN_OR_RETURN(identity, ToIdentity("", profile.credentials()));
  }
  identity.set_profile(profile.name());
  identity.set_on_demand(profile.on_demand());
  if (!profile.name().empty()) RETURN_IF_ERROR(ProfileName::Parse(profile.name()).status());
  // Credentials from an IMDS port need no placeholder here, since the sandbox's IMDS serves its
  // own.
  if (!profile.name().empty() || source != "argument") AddPlaceholder(identity);
  ASSIGN_OR_RETURN(ChosenRegion region, ChooseRegion(request, "", profile.region()));
  return Account{std::move(identity), source, std::move(region), profile.variant()};
}

absl::StatusOr<std::vector<Account>> NamedAccounts(const v1::StartRunRequest& request,
                                                   const v1::Grant& grant) {
  if (!grant.has_aws()) {
    return absl::PermissionDeniedError(absl::StrCat(
        "grant \"", grant.name(),
        "\" does not allow AWS; an operator can allow it with: aws { access: READ_ONLY }"));
  }
  if (request.profiles_size() > kMaxProfiles) return TooManyProfiles();
  std::vector<Account> accounts;
  std::set<std::string> seen;
  for (const v1::AwsProfile& profile : request.profiles()) {
    if (profile.name().empty() && request.profiles_size() > 1) {
      return absl::InvalidArgumentError("give either credentials (imdsPort) or profiles, not both");
    }
    ASSIGN_OR_RETURN(Account account, profile.has_credentials()
                                          ? UsersAccount(profile, "argument", request, grant)
                                          : OperatorsAccount(profile.name(), request, grant));
    if (!seen.insert(profile.name()).second) {
      return absl::InvalidArgumentError("the profile " + Quote(profile.name()) + " is given twice");
    }
    // To the SDK, naming no profile and naming "default" are the same.
    accounts.insert(profile.name() == "default" ? accounts.begin() : accounts.end(),
                    std::move(account));
  }
  return accounts;
}

// Chooses the account for a run that names no profile: the grant's own credentials, or else those
// of the caller's environment.
absl::StatusOr<Account> UnnamedAccount(const v1::StartRunRequest& request, const v1::Grant& grant) {
  if (!grant.aws().credentials().empty()) {
    return OperatorsAccount(grant.aws().credentials(0).name(), request, grant);
  }
  const v1::AwsEnvironment& environment = request.aws_environment();
  if (!grant.has_aws() || !environment.has_profile()) {
    return absl::NotFoundError(environment.absence());
  }
  return UsersAccount(environment.profile(), VariableName(environment.profile_variable()), request,
                      grant);
}

// Stands in for an account that cannot be used. It has placeholders like any other, so that an SDK
// sends its request and is told the reason.
Account UnusableAccount(const std::string& profile, const v1::StartRunRequest& request,
                        const absl::Status& why) {
  Account account = {
      .region = ChooseRegion(request, "", "").value_or(ChosenRegion{Region::Default(), "assumed"})};
  account.identity.set_profile(profile);
  AddPlaceholder(account.identity);
  account.identity = account.Unusable(why);
  return account;
}

absl::Status AddMentionedAccounts(const v1::StartRunRequest& request, const v1::Grant& grant,
                                  std::vector<Account>& accounts) {
  if (request.mentioned_profiles_size() > kMaxProfiles) return TooManyProfiles();
  for (const v1::AwsProfile& profile : request.mentioned_profiles()) {
    const std::string& name = profile.name();
    RETURN_IF_ERROR(ProfileName::Parse(name).status());
    const auto same = std::ranges::find_if(
        accounts, [&name](const Account& other) { return other.identity.profile() == name; });
    if (same != accounts.end()) {
      if (!profile.on_demand() || !same->held_by_operator || same->is_mentioned) continue;
      // As with --profile, the name means the user's own profile. It cannot also mean the grant's.
      *same = UnusableAccount("", request,
                              absl::InvalidArgumentError(
                                  absl::StrCat("the code names your profile ", Quote(name),
                                               ", and your grant's default credentials have that "
                                               "name too; rename your profile to use both")));
    }
    absl::StatusOr<Account> account = profile.on_demand()
                                          ? UsersAccount(profile, "argument", request, grant)
                                          : OperatorsAccount(name, request, grant);
    if (!account.ok()) account = UnusableAccount(name, request, account.status());
    account->is_mentioned = true;
    account->identity.set_is_mentioned(true);
    accounts.push_back(*std::move(account));
  }
  return absl::OkStatus();
}

}  // namespace

gateway::AwsIdentity RunAccess::Account::Unusable(const absl::Status& why) const {
  gateway::AwsIdentity unusable;
  unusable.set_profile(identity.profile());
  *unusable.mutable_placeholder() = identity.placeholder();
  unusable.set_absence(ClientReason(why.message()));
  return unusable;
}

absl::StatusOr<RunAccess> RunAccess::Parse(const v1::StartRunRequest& request,
                                           const v1::Grant& grant) {
  if (!request.region().empty()) RETURN_IF_ERROR(Region::Parse(request.region()).status());
  RunAccess access = {.region = Region::Default(), .granted_aws = grant.aws()};
  if (!request.profiles().empty()) {
    ASSIGN_OR_RETURN(access.accounts, NamedAccounts(request, grant));
  } else {
    // The run may have no use for AWS, so a failure here stops only its AWS requests.
    absl::StatusOr<Account> account = UnnamedAccount(request, grant);
    access.accounts.push_back(account.ok() ? *std::move(account)
                                           : UnusableAccount("", request, account.status()));
    if (grant.has_aws()) RETURN_IF_ERROR(AddMentionedAccounts(request, grant, access.accounts));
  }
  access.region = access.accounts.front().region.name;
  ASSIGN_OR_RETURN(access.clusters, ClusterAccess::Parse(request, grant));
  return access;
}

std::set<std::string> RunAccess::ClientSources() const {
  std::set<std::string> sources;
  for (const Account& account : accounts) {
    const gateway::AwsIdentity& identity = account.identity;
    if (identity.has_credentials() || identity.on_demand())
      sources.insert(AwsSource(identity.profile()));
  }
  for (const ClusterAccess::Context& context : clusters.contexts) {
    if (!context.is_held_by_operator) sources.insert(KubernetesSource(context.target.context()));
  }
  return sources;
}

absl::StatusOr<gateway::Renew> ParseRenewal(const v1::RenewCredentialsRequest& request,
                                            const std::set<std::string>& sources) {
  if (!sources.contains(request.source())) {
    return absl::InvalidArgumentError("the run has no credentials of yours for " +
                                      Quote(request.source()));
  }
  gateway::Renew renewal;
  renewal.set_source(request.source());
  const bool is_aws = absl::StartsWith(request.source(), AwsSource(""));
  if (is_aws && request.has_aws()) {
    ASSIGN_OR_RETURN(*renewal.mutable_identity(), ToIdentity("", request.aws()));
  } else if (!is_aws && request.has_kubernetes()) {
    ASSIGN_OR_RETURN(*renewal.mutable_kubernetes(), ToGateway(request.kubernetes()));
  } else if (request.has_failure()) {
    renewal.set_failure(ClientReason(request.failure()));
  } else {
    return absl::InvalidArgumentError("give credentials of the source's kind, or a failure");
  }
  return renewal;
}

}  // namespace sandy
