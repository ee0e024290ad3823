#include "policy/aws_caps.h"

#include <algorithm>
#include <array>
#include <optional>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "policy/aws.h"
#include "policy/aws_refusal.h"

namespace sandy::policy {
namespace {

// These are not operations, but caps name them in the same way.
constexpr const char* kRequesterPays = "s3:RequesterPays";
constexpr const char* kBucketCheck = "sandy:CheckBucketOwner";

struct BuiltInCap {
  const char* actions;  // With spaces between them.
  uint32_t calls;
};

// docs/aws.md lists these for users.
constexpr auto kBuiltInCaps = std::to_array<BuiltInCap>({
    // AWS charges for each call, or for what it scans or returns.
    {"ce:*", 300},
    {"logs:StartQuery", 500},
    {"logs:StartLiveTail", 30},
    {"cloudtrail:StartQuery", 100},
    {"cloudwatch:GetMetricData cloudwatch:GetMetricWidgetImage cloudwatch:GetInsightRuleReport",
     3000},
    {"geo:CalculateRouteMatrix geo-routes:CalculateRouteMatrix", 10},
    {"geo:CalculateRoute geo:SearchPlaceIndex* geo:GetPlace geo-places:* geo-routes:*", 1000},
    {"geo-maps:GetStaticMap", 1000},
    {"internetmonitor:StartQuery", 500},
    {"iotsitewise:ExecuteQuery iottwinmaker:ExecuteQuery", 1000},
    {"kinesisvideo:GetClip kinesisvideo:GetImages kinesisvideo:GetMedia*", 100},
    // Each logs in to the database, and so starts a serverless one's paid compute.
    {"redshift-data:DescribeTable redshift-data:ListDatabases redshift-data:ListSchemas "
     "redshift-data:ListTables",
     100},
    {"access-analyzer:Check*", 1000},
    {kRequesterPays, 1000},
    // They take capacity from production, or change stored state.
    {"kinesis:GetRecords", 1000},
    {"dynamodb:GetRecords cassandra:GetRecords", 1000},
    {"dynamodb:Scan", 1000},
    {"cloudformation:DetectStack*Drift", 200},
    // Each one tells a bucket's owner, who may be a stranger, that somebody asked for the bucket.
    {kBucketCheck, 60},
});

template <typename Patterns>
bool MatchesAnyPattern(const Patterns& patterns, const std::string& action) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](absl::string_view pattern) { return MatchesAction(pattern, action); });
}

std::optional<AwsCap> CapFor(const v1::Grant& grant, const std::string& action) {
  for (const v1::HourlyCap& cap : grant.aws().hourly_caps()) {
    if (MatchesAnyPattern(cap.actions(), action)) {
      return AwsCap{{cap.actions().begin(), cap.actions().end()}, cap.calls()};
    }
  }
  for (const BuiltInCap& cap : kBuiltInCaps) {
    const auto patterns = absl::StrSplit(cap.actions, ' ');
    if (MatchesAnyPattern(patterns, action)) return AwsCap{patterns, cap.calls};
  }
  return std::nullopt;
}

std::vector<std::string> CountedAs(const AwsRequest& request) {
  if (request.ownership_check) {
    if (request.operation == "HeadBucket") return {kBucketCheck};
    return {};
  }
  if (request.requester_pays) return {request.Action(), kRequesterPays};
  return {request.Action()};
}

}  // namespace

std::string AwsCap::Name() const { return absl::StrJoin(actions, ", "); }

std::vector<AwsCap> CapsFor(const v1::Grant& grant, const AwsRequest& request) {
  std::vector<AwsCap> caps;
  for (const std::string& action : CountedAs(request)) {
    std::optional<AwsCap> cap = CapFor(grant, action);
    if (cap && (caps.empty() || caps.back().actions != cap->actions)) caps.push_back(*cap);
  }
  return caps;
}

Decision RefuseOverCap(const AwsRequest& request, const AwsCap& cap, absl::Time next) {
  const std::string when =
      cap.calls == 0 ? ""
                     : absl::FormatTime(", and you have made them. The next is possible at %FT%TZ",
                                        next, absl::UTCTimeZone());
  const uint64_t suggested = std::clamp<uint64_t>(uint64_t{2} * cap.calls, 1, UINT32_MAX);
  return aws_refusal::Refuse(
      request.Action(),
      absl::StrCat(
          "each user may make ", cap.calls, " calls of ", cap.Name(), " in an hour", when,
          ". An operator can raise the cap by adding this, or by changing the grant's own: aws { "
          "hourly_caps { actions: \"",
          absl::StrJoin(cap.actions, "\" actions: \""), "\" calls: ", suggested, " } }"));
}

}  // namespace sandy::policy
