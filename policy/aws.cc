#include "policy/aws.h"

#include <fnmatch.h>

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/text.h"
#include "policy/aws_actions.h"
#include "policy/aws_ownership.h"
#include "policy/aws_refusal.h"
#include "policy/text_checks.h"
#include "policy/wildcard.h"

namespace sandy::policy {
namespace {

using aws_refusal::NameOf;
using aws_refusal::Refuse;
using aws_refusal::Remedy;

constexpr absl::string_view kAssumeRole = "sts:AssumeRole";

bool IsWord(absl::string_view word, bool wildcards) {
  return !word.empty() && std::ranges::all_of(word, [wildcards](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || (wildcards && c == '*');
  });
}

const std::string* FirstMatch(const google::protobuf::RepeatedPtrField<std::string>& patterns,
                              absl::string_view action) {
  for (const std::string& pattern : patterns) {
    if (MatchesAction(pattern, action)) return &pattern;
  }
  return nullptr;
}

// Has exactly an ARN's six parts, so that a `*` in one part of a pattern cannot reach into another.
bool IsRoleArn(absl::string_view arn) {
  return absl::StartsWith(arn, "arn:") && std::ranges::count(arn, ':') == 5 &&
         IsMadeOf(arn, ":/+=,.@_-");
}

Decision DecideAssumeRole(const v1::Grant& grant, const std::string& role_arn) {
  if (!IsRoleArn(role_arn)) {
    return Refuse(kAssumeRole,
                  absl::StrCat("it is allowed only for a role that the grant lists, and ",
                               Quote(role_arn), " is not a role's ARN",
                               Remedy("assume_roles", "arn:aws:iam::ACCOUNT:role/NAME")));
  }
  for (const std::string& pattern : grant.aws().assume_roles()) {
    if (MatchesWildcard(pattern, role_arn)) {
      return {true, absl::StrCat("assume_roles: \"", pattern, "\"")};
    }
  }
  return Refuse(kAssumeRole, absl::StrCat(NameOf(grant), " does not list this role",
                                          Remedy("assume_roles", role_arn)));
}

absl::string_view WhyNotARead(AwsLevel level) {
  switch (level) {
    case AwsLevel::kSecret:
      return "this read can return a secret";
    case AwsLevel::kConsuming:
      return "this read consumes what it returns";
    case AwsLevel::kOutbound:
      return "this read has AWS contact a host of the caller's choice";
    case AwsLevel::kComputing:
      return "this runs a model or code, which can cost money and have effects";
    case AwsLevel::kWrite:
      return "this is a write";
    default:
      return "this operation's access level is unknown";
  }
}

// What a request does, and why READ_ONLY would refuse that.
struct Effect {
  AwsLevel level;
  absl::string_view why_not_a_read;
};

Effect EffectOf(const AwsAccessTable& table, const AwsRequest& request) {
  const std::string action = request.Action();
  const AwsLevel level = CorrectedLevel(table, action);
  if (level != AwsLevel::kRead) return {level, WhyNotARead(level)};
  if (request.decrypts) {
    return {AwsLevel::kSecret, "with WithDecryption this read can return a secret"};
  }
  if (request.delivers_result) return {AwsLevel::kWrite, "with DeliveryS3Uri this is a write"};
  if (StopsQuery(action) && !request.stops_own_query) {
    return {AwsLevel::kWrite, "you may stop only a query that you started through Sandy"};
  }
  return {level, ""};
}

Decision DecideEffect(const v1::Grant& grant, const std::string& action, const Effect& effect) {
  const v1::AwsGrant& aws = grant.aws();
  if (const std::string* rule = FirstMatch(aws.deny_actions(), action)) {
    return Refuse(action, absl::StrCat(NameOf(grant), " has deny_actions: \"", *rule, "\""));
  }
  if (effect.level == AwsLevel::kCredentials) {
    return Refuse(action,
                  "it would put real credentials inside the sandbox, which no grant allows");
  }
  if (effect.level == AwsLevel::kUnsigned) {
    return Refuse(action, "it would act for someone other than this run, which no grant allows");
  }
  const std::string* const allowing = FirstMatch(aws.allow_actions(), action);
  const bool is_granted_read = effect.level == AwsLevel::kRead &&
                               (allowing != nullptr || aws.access() != v1::ACCESS_UNSPECIFIED);
  if (const std::string* rule = FirstMatch(aws.approve_actions(), action);
      rule != nullptr && !is_granted_read) {
    return NeedsApproval(absl::StrCat("approve_actions: \"", *rule, "\""));
  }
  if (allowing != nullptr) return {true, absl::StrCat("allow_actions: \"", *allowing, "\"")};
  if (aws.access() == v1::FULL) return {true, "access: FULL"};
  std::string remedy =
      Remedy(grant.has_approvers() && effect.level != AwsLevel::kRead ? "approve_actions"
                                                                      : "allow_actions",
             action);
  if (effect.level == AwsLevel::kSecret)
    remedy += ". Replies stay masked, unless `unmasked_actions` lists it too";
  if (aws.access() != v1::READ_ONLY) {
    return Refuse(action, absl::StrCat(NameOf(grant), " does not list it", remedy));
  }
  if (effect.level == AwsLevel::kRead) return {true, "access: READ_ONLY"};
  return Refuse(action,
                absl::StrCat(NameOf(grant), " is READ_ONLY, and ", effect.why_not_a_read, remedy));
}

}  // namespace

Decision DecideAwsAction(const v1::Grant& grant, const AwsAccessTable& table,
                         const AwsRequest& request) {
  // Even FULL requires a known operation: without one, neither deny_actions nor the credentials
  // rule can apply.
  if (!IsWord(request.service, /*wildcards=*/false) ||
      !IsWord(request.operation, /*wildcards=*/false)) {
    return {false, "Sandy refused this request because it cannot tell which AWS operation it is"};
  }
  const std::string action = request.Action();
  // The gateway keeps the keys from this one reply, so they never reach the sandbox.
  if (absl::EqualsIgnoreCase(action, kAssumeRole) &&
      FirstMatch(grant.aws().deny_actions(), action) == nullptr) {
    return DecideAssumeRole(grant, request.requested_role);
  }
  Decision decision = DecideEffect(grant, action, EffectOf(table, request));
  // These parameters do the work of another action, which the grant must allow too.
  const auto require = [&](const std::string& other, const Effect& effect) {
    decision = Stricter(std::move(decision), DecideEffect(grant, other, effect));
  };
  if (request.unmasks) {
    require("logs:Unmask",
            {AwsLevel::kSecret, "`unmask` shows what the account's own data protection hides"});
  }
  if (request.invokes_function) {
    require("lambda:Invoke", {AwsLevel::kWrite, "LAMBDA in a metric expression runs a function"});
  }
  return decision;
}

Decision DecideAws(const v1::Grant& grant, const AwsAccessTable& table, const AwsRequest& request) {
  if (request.ownership_check) return DecideOwnershipCheck(grant, request);
  Decision decision = DecideAwsAction(grant, table, request);
  if (!decision.IsPossible()) return decision;
  return RefuseForeignResources(grant, request).value_or(decision);
}

Decision DecideAws(const v1::Grant& grant, const AwsAccessTable& table, absl::string_view service,
                   absl::string_view operation, absl::string_view role_arn) {
  return DecideAwsAction(grant, table,
                         {.service = std::string(service),
                          .operation = std::string(operation),
                          .requested_role = std::string(role_arn),
                          .stops_own_query = true});
}

bool IsActionPattern(absl::string_view pattern) {
  const std::vector<absl::string_view> parts = absl::StrSplit(pattern, ':');
  return pattern == "*" || (parts.size() == 2 && IsWord(parts[0], /*wildcards=*/true) &&
                            IsWord(parts[1], /*wildcards=*/true));
}

// IsActionPattern admits no character but `*` that fnmatch treats specially.
bool MatchesAction(absl::string_view pattern, absl::string_view action) {
  return fnmatch(std::string(pattern).c_str(), std::string(action).c_str(), FNM_CASEFOLD) == 0;
}

}  // namespace sandy::policy
