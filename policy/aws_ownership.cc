#include "policy/aws_ownership.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/text.h"
#include "policy/aws_publishers.h"
#include "policy/aws_refusal.h"
#include "policy/wildcard.h"

namespace sandy::policy {
namespace {

using aws_refusal::NameOf;
using aws_refusal::Refuse;
using aws_refusal::Remedy;

bool IsOwn(const v1::AwsGrant& aws, const AwsRequest& request, const std::string& account) {
  const auto spells_it_out = [&](const std::string& role) { return AccountOf(role) == account; };
  return IsAccountId(account) &&
         (request.confirmed_accounts.contains(account) ||
          std::count(aws.accounts().begin(), aws.accounts().end(), account) > 0 ||
          std::any_of(aws.assume_roles().begin(), aws.assume_roles().end(), spells_it_out));
}

const std::string* ListingRule(const v1::AwsGrant& aws, const std::string& bucket) {
  for (const std::string& pattern : aws.buckets()) {
    if (MatchesWildcard(pattern, bucket)) return &pattern;
  }
  return nullptr;
}

// A host name reaches a bucket in any letter case.
const std::string* DenyingRule(const v1::AwsGrant& aws, const std::string& bucket) {
  for (const std::string& pattern : aws.deny_buckets()) {
    if (MatchesWildcard(absl::AsciiStrToLower(pattern), absl::AsciiStrToLower(bucket))) {
      return &pattern;
    }
  }
  return nullptr;
}

bool IsAccessPoint(const AwsBucket& bucket) {
  return absl::StartsWith(bucket.name, kAccessPointPrefix);
}

std::optional<Decision> RefuseRegardlessOfOwner(const v1::Grant& grant, const AwsRequest& request) {
  const v1::AwsGrant& aws = grant.aws();
  if (request.fetches_url) {
    return Refuse(request.Action(),
                  "AWS would fetch a URL that is not plainly an S3 object's. Pass the document "
                  "itself, or a URL of the form https://BUCKET.s3.REGION.amazonaws.com/KEY");
  }
  if (request.has_unclear_name) {
    return Refuse(request.Action(),
                  "it names an account, a bucket or a queue in a form that hides whose it is. "
                  "Give the name, ARN or URL exactly as AWS returns it");
  }
  for (const AwsBucket& bucket : request.buckets) {
    if (const std::string* rule = DenyingRule(aws, bucket.name)) {
      return Refuse(request.Action(),
                    absl::StrCat("it names the bucket ", Quote(bucket.name), ", and ",
                                 NameOf(grant), " has deny_buckets: \"", *rule, "\""));
    }
    // An alias of an access point is addressed like a bucket.
    const bool hides_bucket = IsAccessPoint(bucket) || absl::EndsWith(bucket.name, "-s3alias");
    if (hides_bucket && !aws.deny_buckets().empty() && ListingRule(aws, bucket.name) == nullptr) {
      return Refuse(request.Action(),
                    absl::StrCat(NameOf(grant),
                                 " has deny_buckets, and an access point could lead to one of them",
                                 Remedy("buckets", bucket.name)));
    }
  }
  return std::nullopt;
}

UnprovenNames Unproven(const v1::AwsGrant& aws, const AwsRequest& request) {
  UnprovenNames unproven;
  const auto add_account = [&](const std::string& account) {
    if (!IsOwn(aws, request, account)) unproven.accounts.insert(account);
  };
  for (const std::string& account : request.accounts) {
    if (!ReadsWhatAwsPublishes(request, account)) add_account(account);
  }
  // The role's account logs both the AssumeRole and every request that its keys sign.
  if (!request.requested_role.empty()) add_account(AccountOf(request.requested_role));
  if (!request.signing_role.empty()) add_account(AccountOf(request.signing_role));
  // A bucket has no owner until it is created.
  if (absl::EqualsIgnoreCase(request.Action(), "s3:CreateBucket")) return unproven;
  for (const AwsBucket& bucket : request.buckets) {
    // Anyone can give an access point any name, so `buckets` cannot vouch for its account.
    if (IsAccessPoint(bucket)) {
      add_account(bucket.owner);
    } else if (ListingRule(aws, bucket.name) == nullptr && !IsOwn(aws, request, bucket.owner)) {
      unproven.buckets.insert(bucket.name);
    }
  }
  return unproven;
}

}  // namespace

bool IsAccountId(absl::string_view text) {
  return text.size() == 12 && std::ranges::all_of(text, absl::ascii_isdigit);
}

std::string AccountOf(absl::string_view arn) {
  const std::vector<absl::string_view> parts = absl::StrSplit(arn, ':');
  return parts.size() == 6 ? std::string(parts[4]) : "";
}

std::optional<UnprovenNames> FindUnproven(const v1::Grant& grant, const AwsRequest& request) {
  if (RefuseRegardlessOfOwner(grant, request)) return std::nullopt;
  UnprovenNames unproven = Unproven(grant.aws(), request);
  for (const AwsBucket& bucket : request.buckets) {
    if (!grant.aws().account().empty() && bucket.owner.empty())
      unproven.buckets.insert(bucket.name);
  }
  return unproven;
}

std::optional<Decision> RefuseForeignResources(const v1::Grant& grant, const AwsRequest& request) {
  if (std::optional<Decision> refusal = RefuseRegardlessOfOwner(grant, request)) return refusal;
  const UnprovenNames unproven = Unproven(grant.aws(), request);
  const std::string doubt =
      request.unconfirmed_because.empty()
          ? ""
          : absl::StrCat(" as far as Sandy can establish (", request.unconfirmed_because, ")");
  if (!unproven.accounts.empty()) {
    const std::string& account = *unproven.accounts.begin();
    return Refuse(request.Action(), absl::StrCat("it would reach the account ", account,
                                                 ", which is not one of this run's own", doubt,
                                                 Remedy("accounts", account)));
  }
  if (!unproven.buckets.empty()) {
    const std::string& bucket = *unproven.buckets.begin();
    return Refuse(request.Action(),
                  absl::StrCat("this run's own accounts have no bucket ", Quote(bucket), doubt,
                               ", and another owner would see the request. Check its spelling",
                               Remedy("buckets", bucket)));
  }
  return std::nullopt;
}

Decision ExplainOwnership(const v1::Grant& grant, const AwsRequest& request, Decision allowed) {
  if (std::optional<Decision> refusal = RefuseRegardlessOfOwner(grant, request)) return *refusal;
  for (const AwsBucket& bucket : request.buckets) {
    if (const std::string* rule = ListingRule(grant.aws(), bucket.name)) {
      absl::StrAppend(&allowed.reason, ", and buckets: \"", *rule, "\"");
    }
  }
  const UnprovenNames unproven = Unproven(grant.aws(), request);
  for (const std::string& account : unproven.accounts) {
    if (!IsAccountId(account)) continue;
    absl::StrAppend(&allowed.reason, ", but only if one of the run's profiles is in the account ",
                    account, ". Otherwise it needs: aws { accounts: \"", account, "\" }");
  }
  for (const std::string& bucket : unproven.buckets) {
    absl::StrAppend(&allowed.reason, ", but only if one of the run's own accounts has the bucket",
                    ". Otherwise it needs: aws { buckets: \"", bucket, "\" }");
  }
  return allowed;
}

Decision DecideOwnershipCheck(const v1::Grant& grant, const AwsRequest& request) {
  const std::string action = request.Action();
  const bool is_check =
      action == "sts:GetCallerIdentity" || action == "s3:ListBuckets" || action == "s3:HeadBucket";
  if (!is_check || !grant.has_aws()) return Refuse(action, "it is no check of ownership");
  return RefuseRegardlessOfOwner(grant, request)
      .value_or(Decision{true, "Sandy's check of ownership"});
}

}  // namespace sandy::policy
