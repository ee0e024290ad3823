#include "policy/aws.h"

#include <fnmatch.h>

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "policy/aws_actions.h"

namespace sandy::policy {
namespace {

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

}  // namespace

Decision DecideAws(const v1::Grant& grant, absl::string_view service, absl::string_view operation) {
  // Even FULL needs a name: without one, neither deny_actions nor the credentials rule can apply.
  if (!IsWord(service, /*wildcards=*/false) || !IsWord(operation, /*wildcards=*/false)) {
    return {false, "Sandy refused this request because it cannot tell which AWS operation it is"};
  }
  const std::string action = absl::StrCat(service, ":", operation);
  const std::string grant_name = absl::StrCat("grant \"", grant.name(), "\"");
  const auto refuse = [&action](absl::string_view why) {
    return Decision{false, absl::StrCat("Sandy refused ", action, ": ", why)};
  };
  const v1::AwsGrant& aws = grant.aws();

  if (const std::string* rule = FirstMatch(aws.deny_actions(), action)) {
    return refuse(absl::StrCat(grant_name, " has deny_actions: \"", *rule, "\""));
  }
  if (ReturnsCredentials(action)) {
    return refuse("it would put real credentials inside the sandbox, which no grant allows");
  }
  if (const std::string* rule = FirstMatch(aws.allow_actions(), action)) {
    return {true, absl::StrCat("allow_actions: \"", *rule, "\"")};
  }
  if (aws.access() == v1::FULL) return {true, "access: FULL"};
  const bool read_only = aws.access() == v1::READ_ONLY;
  if (read_only && IsPlainRead(action)) return {true, "access: READ_ONLY"};
  return refuse(
      absl::StrCat(grant_name,
                   read_only ? " is READ_ONLY, and this is not a known read that returns no secret"
                             : " does not list it",
                   ". An operator can allow it with: aws { allow_actions: \"", action, "\" }"));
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
