#include "policy/unknown_actions.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/text.h"
#include "policy/aws.h"

namespace sandy::policy {
namespace {

// The policy names these as it does operations.
constexpr auto kOtherActions =
    std::to_array<const char*>({"logs:Unmask", "s3:RequesterPays", "sandy:CheckBucketOwner"});

}  // namespace

bool MatchesSomeAction(const AwsAccessTable& table, absl::string_view pattern) {
  const auto matches = [pattern](absl::string_view action) {
    return MatchesAction(pattern, action);
  };
  const std::string start = absl::AsciiStrToLower(pattern.substr(0, pattern.find('*')));
  for (auto next = table.levels().lower_bound(start);
       next != table.levels().end() && absl::StartsWith(next->first, start); ++next) {
    if (matches(next->first)) return true;
  }
  return std::ranges::any_of(kOtherActions, matches);
}

std::vector<std::string> UnknownActionWarnings(const v1::Policy& policy,
                                               const AwsAccessTable& table) {
  std::vector<std::string> warnings;
  for (const v1::Grant& grant : policy.grant()) {
    const auto check = [&](const char* field, const auto& patterns) {
      for (const std::string& pattern : patterns) {
        // Only unmasked_actions has other kinds, each of which has a space.
        if (absl::StrContains(pattern, ' ') || MatchesSomeAction(table, pattern)) continue;
        warnings.push_back(absl::StrCat("grant ", Quote(grant.name()), ": ", field, ": ",
                                        Quote(pattern), " ", kNoSuchAction));
      }
    };
    check("allow_actions", grant.aws().allow_actions());
    check("deny_actions", grant.aws().deny_actions());
    check("approve_actions", grant.aws().approve_actions());
    for (const v1::AccountRules& block : grant.aws().account()) {
      check("account.allow_actions", block.allow_actions());
      check("account.deny_actions", block.deny_actions());
      check("account.approve_actions", block.approve_actions());
    }
    for (const v1::HourlyCap& cap : grant.aws().hourly_caps()) check("hourly_caps", cap.actions());
    check("unmasked_actions", grant.masking().unmasked_actions());
  }
  return warnings;
}

}  // namespace sandy::policy
