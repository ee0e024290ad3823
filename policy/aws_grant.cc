#include "policy/aws_grant.h"

#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "lib/base/hosts.h"
#include "lib/base/names.h"
#include "policy/aws.h"
#include "policy/aws_ownership.h"
#include "policy/endpoint.h"
#include "policy/text_checks.h"

namespace sandy::policy {
namespace {

constexpr absl::string_view kAction =
    R"(is not of the form "service:Operation", such as "s3:Get*")";
constexpr absl::string_view kAccountId =
    "is not an account's 12 digits, with no hyphen or wildcard";

absl::Status CheckOwners(const v1::AwsGrant& aws, const ConfigLocation& location) {
  const auto is_bucket = [](const std::string& name) {
    absl::string_view rest = name;
    absl::ConsumePrefix(&rest, kAccessPointPrefix);
    return IsMadeOf(rest, "*._-");
  };
  constexpr absl::string_view kBucket =
      R"(is not a bucket's name, such as "shared-*"; give no ARN, "s3://" or key)";
  RETURN_IF_ERROR(location.Each("buckets", aws.buckets(), is_bucket, kBucket));
  RETURN_IF_ERROR(location.Each("deny_buckets", aws.deny_buckets(), is_bucket, kBucket));
  return location.Each("accounts", aws.accounts(), IsAccountId, kAccountId);
}

absl::Status CheckCap(const v1::HourlyCap& cap, const ConfigLocation& location) {
  RETURN_IF_ERROR(location.Require(!cap.actions().empty(), "actions",
                                   R"(name at least one action, such as "ce:*")"));
  RETURN_IF_ERROR(location.Each("actions", cap.actions(), IsActionPattern, kAction));
  return location.Require(cap.has_calls(), "calls",
                          "say how many calls one user may make in an hour, such as 500");
}

template <typename Rules>
absl::Status CheckActions(const Rules& rules, const ConfigLocation& location) {
  RETURN_IF_ERROR(
      location.Require(v1::Access_IsValid(rules.access()), "access", "use READ_ONLY or FULL"));
  RETURN_IF_ERROR(location.Each("allow_actions", rules.allow_actions(), IsActionPattern, kAction));
  RETURN_IF_ERROR(location.Each("deny_actions", rules.deny_actions(), IsActionPattern, kAction));
  return location.Each("approve_actions", rules.approve_actions(), IsActionPattern, kAction);
}

absl::Status CheckAccountBlocks(const v1::AwsGrant& aws, const ConfigLocation& location) {
  std::set<std::string> seen;
  const auto is_new = [&seen](const std::string& id) { return seen.insert(id).second; };
  for (int i = 0; i < aws.account_size(); ++i) {
    const v1::AccountRules& block = aws.account(i);
    const ConfigLocation inner = location.Enter("account", i);
    RETURN_IF_ERROR(inner.Require(!block.ids().empty(), "ids",
                                  R"(name at least one account, such as "111122223333")"));
    RETURN_IF_ERROR(inner.Each("ids", block.ids(), IsAccountId, kAccountId));
    RETURN_IF_ERROR(inner.Each("ids", block.ids(), is_new,
                               "is listed twice; put all of an account's rules in one block"));
    RETURN_IF_ERROR(CheckActions(block, inner));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckAws(const v1::AwsGrant& aws, const ConfigLocation& location) {
  RETURN_IF_ERROR(CheckActions(aws, location));
  RETURN_IF_ERROR(CheckAccountBlocks(aws, location));
  const auto is_role = [](const std::string& arn) {
    return absl::StartsWith(arn, "arn:") && absl::StrContains(arn, ":role/") &&
           IsMadeOf(arn, ":/*+=,.@_-");
  };
  RETURN_IF_ERROR(
      location.Each("assume_roles", aws.assume_roles(), is_role,
                    "is not a role's ARN, such as arn:aws:iam::111122223333:role/Auditor"));
  RETURN_IF_ERROR(location.Each(
      "private_cidrs", aws.private_cidrs(),
      [](const std::string& text) { return Cidr::Parse(text).has_value(); },
      "is not a range such as 10.0.0.0/8, with no bit set past its length"));
  RETURN_IF_ERROR(CheckOwners(aws, location));
  for (int i = 0; i < aws.hourly_caps_size(); ++i) {
    RETURN_IF_ERROR(CheckCap(aws.hourly_caps(i), location.Enter("hourly_caps", i)));
  }
  if (aws.endpoint_override().empty()) return absl::OkStatus();
  return location.Check("endpoint_override", Endpoint::Parse(aws.endpoint_override()).status());
}

}  // namespace sandy::policy
