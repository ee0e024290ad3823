#include "client/report/calls.h"

#include <algorithm>
#include <array>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "client/report/line.h"
#include "lib/base/text.h"

namespace sandy::report {
namespace {

constexpr size_t kMaxGroupsWithResource = 40;
constexpr size_t kMaxCallGroups = 60;
constexpr size_t kMaxNamesCounted = 1000;
constexpr size_t kMaxActionsListed = 20;

// A missing bucket, key or function is not among these: the script did not get what it asked for.
constexpr auto kAbsentSettings = std::to_array<View>({
    "AWSOrganizationsNotInUseException",
    "LifecyclePolicyNotFoundException",
    "NoSuchAccessPointPolicy",
    "NoSuchBucketPolicy",
    "NoSuchCORSConfiguration",
    "NoSuchLifecycleConfiguration",
    "NoSuchObjectLockConfiguration",
    "NoSuchPublicAccessBlockConfiguration",
    "NoSuchTagSet",
    "NoSuchTagSetError",
    "NoSuchWebsiteConfiguration",
    "ObjectLockConfigurationNotFoundError",
    "OwnershipControlsNotFoundError",
    "PolicyNotFound",
    "RegistryPolicyNotFoundException",
    "ReplicationConfigurationNotFoundError",
    "RepositoryPolicyNotFoundException",
    "ServerSideEncryptionConfigurationNotFoundError",
    // These codes mean that only for one action.
    "dynamodb:GetResourcePolicy PolicyNotFoundException",
    "iam:GetAccountPasswordPolicy NoSuchEntity",
    "iam:GetLoginProfile NoSuchEntity",
    "lambda:GetFunctionEventInvokeConfig ResourceNotFoundException",
    "lambda:GetFunctionUrlConfig ResourceNotFoundException",
    "lambda:GetPolicy ResourceNotFoundException",
});

std::string JoinPresent(std::vector<std::string> parts, View separator) {
  std::erase(parts, "");
  return absl::StrJoin(parts, separator);
}

// A record of an earlier release has no `about`.
std::string ResourceOf(const AuditRecord& request) {
  const std::string about = request.Text("about");
  return about.empty() ? absl::StrJoin(request.List("buckets"), ", ") : about;
}

std::string PlaceOf(const AuditRecord& request) {
  if (const std::string context = request.Text("context"); !context.empty()) {
    return "cluster " + context;
  }
  const std::string account = request.Text("account");
  const std::string profile = request.Text("profile");
  std::string owner = account.empty() ? "" : "account " + account;
  if (!profile.empty()) owner += account.empty() ? "profile " + profile : " (" + profile + ")";
  return JoinPresent({owner, request.Text("region")}, ", ");
}

// An AWS service, a Kubernetes resource, a host or a hosted server.
std::string ServiceOf(const AuditRecord& call) {
  if (call.type() == "mcp_call") return call.Text("server");
  if (call.Number("port") != 0) return call.Text("host");
  std::string action = call.Text("action");
  if (call.Text("context").empty()) return action.substr(0, action.find(':'));
  action.erase(0, action.find(' ') + 1);
  // A path, such as /apis, is how a client discovers the API.
  return action.substr(0, action.find_first_of("./"));
}

void CountName(const std::string& name, std::map<std::string, size_t>& counts) {
  if (!name.empty() && (counts.size() < kMaxNamesCounted || counts.contains(name))) ++counts[name];
}

std::vector<std::string> ByFrequency(const std::map<std::string, size_t>& counts) {
  std::vector<std::string> names;
  names.reserve(counts.size());
  for (const auto& [name, count] : counts) names.push_back(name);
  std::ranges::stable_sort(names, std::greater(),
                           [&counts](const std::string& name) { return counts.at(name); });
  return names;
}

}  // namespace

Target TargetOf(const AuditRecord& call) {
  if (call.type() == "mcp_call") return {absl::StrCat(call.Text("server"), "/", call.Text("tool"))};
  return {call.Text("action"), ResourceOf(call), PlaceOf(call)};
}

bool IsChange(const AuditRecord& request) {
  const std::string action = request.Text("action");
  const bool is_self_review =
      absl::StartsWith(action, "create selfsubject") && absl::EndsWith(action, ".k8s.io");
  return request.Number("write") != 0 && !is_self_review && !absl::StartsWith(action, "sts:") &&
         action != "ecr:GetAuthorizationToken";
}

bool IsAnswer(const std::string& action, const std::string& error_code) {
  const std::string both = absl::StrCat(action, " ", error_code);
  return std::ranges::any_of(kAbsentSettings,
                             [&](View known) { return known == error_code || known == both; });
}

std::string DescribeResponse(const AuditRecord& response) {
  const int64_t status = response.Number("status");
  const std::string answer = JoinPresent(
      {response.Text("errorCode"), status == 0 ? "" : absl::StrCat("HTTP status ", status)}, ", ");
  const std::string text = Displayable(JoinPresent({answer, response.Text("error")}, ": "));
  return text.empty() ? "no answer came" : text;
}

std::string ReasonOfToolCall(const AuditRecord& call) {
  const std::string reason = call.Text("reason");
  return reason == "server-unavailable" || reason == "empty-result" ? reason : "call-failed";
}

void CallTally::Add(const AuditRecord& call, Target target, const std::string& result,
                    bool succeeded) {
  ++calls_.total;
  if (succeeded) {
    CountName(target.action, actions_);
    CountName(ServiceOf(call), services_);
    CountName(target.place, places_);
    calls_.first_success = std::min(calls_.first_success, call.seq());
  }
  std::pair key = {std::move(target), result};
  if (!group_indexes_.contains(key) && calls_.groups.size() >= kMaxGroupsWithResource &&
      !key.first.resource.empty()) {
    key.first.resource = "(others)";
  }
  if (!group_indexes_.contains(key)) {
    if (calls_.groups.size() == kMaxCallGroups) return;
    group_indexes_[key] = calls_.groups.size();
    calls_.groups.push_back({key.first, result});
  }
  ++calls_.groups[group_indexes_[key]].count;
}

void CallTally::AddReply(const std::string& not_kept) { CountName(not_kept, calls_.digest_only); }

RunCalls CallTally::Finish() && {
  for (const std::string& action : ByFrequency(actions_)) {
    if (calls_.actions.size() == kMaxActionsListed) break;
    calls_.actions.push_back({action, actions_[action]});
  }
  calls_.services = ByFrequency(services_);
  calls_.places = ByFrequency(places_);
  return std::move(calls_);
}

}  // namespace sandy::report
