#include "sandyctl/aws_addresses.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <google/protobuf/text_format.h>

#include "client/credentials/aws_config.h"
#include "lib/base/addresses.h"
#include "lib/base/aws_hosts.h"
#include "lib/base/names.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::ctl {
namespace {

using Level = Finding::Level;
using Strings = std::vector<std::string>;

constexpr const char* kCheck = "aws-dns";
constexpr size_t kMaxRegions = 4;
// Those that most often have an endpoint. One is enough, as the fix covers the whole VPC.
constexpr auto kServices = std::to_array<absl::string_view>(
    {"sts", "ec2", "s3", "logs", "monitoring", "ssm", "secretsmanager", "kms", "api.ecr", "eks"});

struct Lookup {
  std::string host;
  absl::StatusOr<std::vector<Address>> addresses = absl::UnknownError("it was not looked up");
};

// The caller's grant, and the proxy's settings.
absl::StatusOr<v1::Policy> OwnPolicy(const client::Daemon& daemon) {
  ASSIGN_OR_RETURN(const v1::PolicyView view, daemon.GetPolicy(/*all=*/false));
  v1::Policy policy;
  if (!google::protobuf::TextFormat::ParseFromString(view.text(), &policy) ||
      policy.grant_size() != 1) {
    return absl::InternalError("cannot read your grant; are sandyctl and sandyd of one version?");
  }
  return policy;
}

// Without a named profile, a run could use any.
Strings RegionsInUse(const v1::AwsGrant& aws, const Strings& profiles) {
  Strings regions;
  const auto add = [&](const std::string& region) {
    if (Region::Parse(region).ok() && std::ranges::count(regions, region) == 0 &&
        regions.size() < kMaxRegions) {
      regions.push_back(region);
    }
  };
  const auto is_meant = [&](const std::string& name) {
    return profiles.empty() || std::ranges::count(profiles, name) > 0;
  };
  const client::Environment environment = client::CurrentEnvironment();
  add(client::Variable(environment, "AWS_REGION"));
  add(client::Variable(environment, "AWS_DEFAULT_REGION"));
  for (const v1::OperatorCredentials& held : aws.credentials()) {
    if (is_meant(held.name())) add(held.region());
  }
  // Ignore a broken file here, since the credentials check reports it.
  const client::AwsConfig config = client::LoadAwsConfig(environment).value_or(client::AwsConfig());
  for (const auto& [name, profile] : config.profiles) {
    if (is_meant(name)) add(profile.Get("region"));
  }
  return regions;
}

// Leaves out the names that the proxy resolves.
std::vector<Lookup> LookUpServices(const Strings& regions, const v1::NetworkSettings& network) {
  std::vector<Lookup> lookups;
  for (const std::string& region : regions) {
    for (const absl::string_view service : kServices) {
      const std::string host = AwsHost(service, region);
      const auto exempts = [&](const std::string& entry) { return MatchesNoProxy(entry, host); };
      if (network.proxy().empty() || std::ranges::any_of(network.no_proxy(), exempts)) {
        lookups.push_back({.host = host});
      }
    }
  }
  // All at once, so that a resolver that is down costs one timeout.
  std::vector<std::jthread> threads;
  for (Lookup& lookup : lookups) {
    const auto ask = [&lookup] { lookup.addresses = LookUpHost(lookup.host); };
    absl::StatusOr<std::jthread> thread = StartThread(ask);
    if (thread.ok()) {
      threads.push_back(*std::move(thread));
    } else {
      ask();
    }
  }
  threads.clear();
  return lookups;
}

Finding Diagnose(const std::vector<Lookup>& lookups, const v1::Grant& grant,
                 const Strings& regions) {
  const auto is_allowed = [&](const Address& address) {
    return IsPublicAddress(address) ||
           std::ranges::any_of(grant.aws().private_cidrs(),
                               [&](const std::string& range) { return IsInside(range, address); });
  };
  std::string example;
  std::vector<Address> refused;
  for (const auto& [host, addresses] : lookups) {
    if (!addresses.ok() || std::ranges::any_of(*addresses, is_allowed)) continue;
    if (refused.empty()) example = host + " resolves to " + FormatAddress(addresses->front());
    refused.insert(refused.end(), addresses->begin(), addresses->end());
  }
  if (!refused.empty()) {
    const std::string line = PrivateCidrsFor(refused, /*whole_vpc=*/true);
    if (line.empty()) {
      return {kCheck, Level::kFailure, example + ", which is reserved, so calls to it get 403",
              "Find out why this host's resolver or /etc/hosts gives that address."};
    }
    return {kCheck, Level::kFailure,
            example + ", which is private, as a VPC endpoint's address is, so calls to it get 403",
            absl::StrCat("An operator adds this line to the aws block of the grant ",
                         Quote(grant.name()), ", and runs `sandyctl policy reload`: ", line)};
  }
  if (std::ranges::none_of(lookups, [](const Lookup& one) { return one.addresses.ok(); })) {
    const Lookup& first = lookups.front();
    return {kCheck, Level::kWarning, first.host + ": " + Message(first.addresses.status()),
            "Fix this host's DNS. If it needs a proxy, an operator sets the policy's "
            "`network.proxy`."};
  }
  return {kCheck, Level::kOk,
          "your grant allows the addresses of common services in " + absl::StrJoin(regions, ", ")};
}

}  // namespace

Finding ExamineAwsAddresses(const client::Daemon& daemon, const std::string& region,
                            const Strings& profiles) {
  const absl::Status named = region.empty() ? absl::OkStatus() : Region::Parse(region).status();
  if (!named.ok()) return {kCheck, Level::kFailure, Message(named), "Give another --region."};
  const absl::StatusOr<v1::Policy> policy = OwnPolicy(daemon);
  if (!policy.ok()) return {kCheck, Level::kSkipped, Message(policy.status())};
  const v1::Grant& grant = policy->grant(0);
  if (!grant.has_aws()) return {kCheck, Level::kSkipped, "your grant gives no AWS access"};
  if (!grant.aws().endpoint_override().empty()) {
    return {kCheck, Level::kSkipped, "your grant has an endpoint_override"};
  }
  const Strings regions = region.empty() ? RegionsInUse(grant.aws(), profiles) : Strings{region};
  if (regions.empty()) {
    return {kCheck, Level::kSkipped, "to look for VPC endpoints, name a region with --region"};
  }
  const std::vector<Lookup> lookups = LookUpServices(regions, policy->network());
  if (lookups.empty()) return {kCheck, Level::kSkipped, "the policy's proxy resolves AWS's names"};
  return Diagnose(lookups, grant, regions);
}

}  // namespace sandy::ctl
