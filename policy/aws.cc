#include "policy/aws.h"

#include <fnmatch.h>

#include <algorithm>
#include <optional>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "lib/base/text.h"
#include "policy/aws_accounts.h"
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

// The `aws` block's deny_actions hold in every account.
std::optional<Decision> RefuseDenied(const v1::Grant& grant, const AwsRuleSet& set,
                                     const std::string& action) {
  if (const std::string* rule = FirstMatch(grant.aws().deny_actions(), action)) {
    return Refuse(action, absl::StrCat(NameOf(grant), " has deny_actions: \"", *rule, "\""));
  }
  const std::string* const rule =
      set.block != nullptr ? FirstMatch(set.block->deny_actions(), action) : nullptr;
  if (rule == nullptr) return std::nullopt;
  return Refuse(action,
                absl::StrCat(set.why, NameOf(grant), " has deny_actions: \"", *rule,
                             "\" in its block account { ids: \"", set.block->ids(0), "\" }"));
}

std::string RemedyIn(const AwsRuleSet& set, absl::string_view field, absl::string_view action) {
  if (set.block != nullptr) {
    return absl::StrCat(". An operator can allow it by adding ", field, ": \"", action,
                        "\" to the grant's block account { ids: \"", set.block->ids(0), "\" }");
  }
  return absl::StrCat(Remedy(field, action),
                      set.accounts.empty() ? "" : ", or to a new `account` block for one account");
}

// `rules` is the set's block, or else the `aws` block.
template <typename Rules>
Decision DecideByRules(const v1::Grant& grant, const AwsRuleSet& set, const Rules& rules,
                       const std::string& action, const Effect& effect) {
  const std::string where = set.accounts.empty() ? "" : " for " + set.accounts;
  const std::string* const allowing = FirstMatch(rules.allow_actions(), action);
  const bool is_granted_read = effect.level == AwsLevel::kRead &&
                               (allowing != nullptr || rules.access() != v1::ACCESS_UNSPECIFIED);
  if (const std::string* rule = FirstMatch(rules.approve_actions(), action);
      rule != nullptr && !is_granted_read) {
    return NeedsApproval(absl::StrCat("approve_actions: \"", *rule, "\"", where));
  }
  if (allowing != nullptr) return {true, absl::StrCat("allow_actions: \"", *allowing, "\"", where)};
  if (rules.access() == v1::FULL) return {true, "access: FULL" + where};
  if (rules.access() == v1::READ_ONLY && effect.level == AwsLevel::kRead) {
    return {true, "access: READ_ONLY" + where};
  }
  const bool suggests_approval = grant.has_approvers() && effect.level != AwsLevel::kRead;
  std::string remedy =
      RemedyIn(set, suggests_approval ? "approve_actions" : "allow_actions", action);
  if (effect.level == AwsLevel::kSecret)
    remedy += ". Replies stay masked, unless `unmasked_actions` lists it too";
  const std::string why = rules.access() == v1::READ_ONLY
                              ? absl::StrCat(" is READ_ONLY, and ", effect.why_not_a_read)
                              : " does not list it";
  return Refuse(action, absl::StrCat(set.why, NameOf(grant), why, remedy));
}

Decision DecideEffect(const v1::Grant& grant, const AwsRuleSet& set, const std::string& action,
                      const Effect& effect) {
  if (std::optional<Decision> denied = RefuseDenied(grant, set, action)) return *denied;
  if (effect.level == AwsLevel::kCredentials) {
    return Refuse(action,
                  "it would put real credentials inside the sandbox, which no grant allows");
  }
  if (effect.level == AwsLevel::kUnsigned) {
    return Refuse(action, "it would act for someone other than this run, which no grant allows");
  }
  return set.block != nullptr ? DecideByRules(grant, set, *set.block, action, effect)
                              : DecideByRules(grant, set, grant.aws(), action, effect);
}

Decision DecideInSet(const v1::Grant& grant, const AwsRuleSet& set, const AwsAccessTable& table,
                     const AwsRequest& request) {
  // Even FULL requires a known operation: without one, neither deny_actions nor the credentials
  // rule can apply.
  if (!IsWord(request.service, /*wildcards=*/false) ||
      !IsWord(request.operation, /*wildcards=*/false)) {
    return {false, "Sandy refused this request because it cannot tell which AWS operation it is"};
  }
  const std::string action = request.Action();
  // The gateway keeps the keys from this one reply, so they never reach the sandbox.
  if (absl::EqualsIgnoreCase(action, kAssumeRole) && !RefuseDenied(grant, set, action)) {
    return DecideAssumeRole(grant, request.requested_role);
  }
  Decision decision = DecideEffect(grant, set, action, EffectOf(table, request));
  // These parameters do the work of another action, which the grant must allow too.
  const auto require = [&](const std::string& other, const Effect& effect) {
    decision = Stricter(decision, DecideEffect(grant, set, other, effect));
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

}  // namespace

Decision DecideAwsAction(const v1::Grant& grant, const AwsAccessTable& table,
                         const AwsRequest& request) {
  const std::vector<AwsRuleSet> sets = RuleSetsFor(grant.aws(), request);
  Decision decision = DecideInSet(grant, sets.at(0), table, request);
  for (size_t i = 1; i < sets.size(); ++i) {
    decision = Stricter(decision, DecideInSet(grant, sets[i], table, request));
  }
  return decision;
}

AwsOutlook DecideInEachAccount(const v1::Grant& grant, const AwsAccessTable& table,
                               const AwsRequest& request) {
  std::vector<Decision> decisions;
  std::vector<std::string> summaries;
  std::vector<std::string> details;
  for (const AwsRuleSet& set : AllRuleSets(grant.aws())) {
    const Decision& decision = decisions.emplace_back(DecideInSet(grant, set, table, request));
    summaries.push_back(absl::StrCat(decision.allowed          ? "allowed"
                                     : decision.needs_approval ? "needs approval"
                                                               : "refused",
                                     " in ", set.accounts));
    details.push_back(absl::StrCat(summaries.back(), " (", decision.reason, ")"));
  }
  const auto [worst, best] = std::ranges::minmax_element(decisions, {}, &Decision::Leniency);
  if (worst->Leniency() != best->Leniency()) {
    return {*best, absl::StrJoin(summaries, "; "), absl::StrJoin(details, "; ")};
  }
  if (decisions.size() > 1)
    decisions.back().reason += ". It is the same in the accounts that have a block";
  return {decisions.back()};
}

Decision DecideAws(const v1::Grant& grant, const AwsAccessTable& table, const AwsRequest& request) {
  if (request.ownership_check) return DecideOwnershipCheck(grant, request);
  Decision decision = DecideAwsAction(grant, table, request);
  // No owner was looked up for an action that no account allows. For any other, a foreign bucket or
  // account is the more useful reason to give.
  if (!decision.IsPossible() && !DecideInEachAccount(grant, table, request).best.IsPossible()) {
    return decision;
  }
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
  // Each request is compared with hundreds of patterns, and most are for another service.
  const absl::string_view literal_start = pattern.substr(0, pattern.find_first_of("*?[\\"));
  return absl::StartsWithIgnoreCase(action, literal_start) &&
         fnmatch(std::string(pattern).c_str(), std::string(action).c_str(), FNM_CASEFOLD) == 0;
}

}  // namespace sandy::policy
