#include "gateway/aws/data_parameters.h"

#include <re2/re2.h>

#include <algorithm>

#include <absl/strings/str_cat.h>

namespace sandy::gateway {
namespace {

// Only these are taken for reads here. An invitation or a share, say, does reach the account.
constexpr LazyRE2 kRead = {
    "[^:]+:(Batch)?(Get|List|Describe|Search|Select|Lookup|Filter|Check|Simulate|Validate|"
    "Estimate|TestEventPattern|TestMetricFilter|StartQuery$|StartLiveTail).*"};

// Reads that AWS answers from records which the caller's account holds about others: members of its
// organisation, linked accounts, shares, findings and bills. Also reads that only evaluate their
// input.
constexpr LazyRE2 kAnsweredLocally = {
    "(access-analyzer|account|ce|cloudwatch|compute-optimizer|config|controltower|detective|"
    "devops-guru|fms|guardduty|health|inspector2|macie2|organizations|ram|resource-explorer-2|"
    "securityhub|securitylake|support|tag|trustedadvisor):.*|"
    "iam:(Simulate|GetContextKeys).*|events:(TestEventPattern|ListRuleNamesByTarget)|"
    "codedeploy:(ListApplicationRevisions|(Batch)?GetApplicationRevisions?)|"
    "backup:(ListRecoveryPointsByResource|DescribeProtectedResource|"
    "ListRestoreJobsByProtectedResource)|"
    "eks:(DescribeAccessEntry|ListAssociatedAccessPolicies)|"
    // Only AWS's own patch baselines can be read from another account.
    "ssm:(GetPatchBaseline|DescribeEffectivePatchesForPatchBaseline)|"
    "states:ValidateStateMachineDefinition"};

// Parameters that are data in any operation, including everything nested in them.
constexpr LazyRE2 kContent = {
    "keys?|item|exclusivestartkey|expressionattributevalues|keyconditions|attributeupdates|"
    "expected|tags?|tagset|tagspecifications?|dimensions|messageattributes?|logevents|"
    ".*(filters?|criteria|expression)"};

// Parameters that are data only as scalars. A structure with such a name can hold a location.
constexpr LazyRE2 kContentValue = {
    "message|messagebody|subject|detail|data|description|comment|secretstring|input|payload|"
    "xamztagging|xamzexpectedbucketowner|xamzsourceexpectedbucketowner|.*(pattern|token|marker)"};

// What a read searches for or evaluates.
constexpr LazyRE2 kSearchTerm = {
    "lookupattributes|logeventmessages|templatebody|resourcepolicy|definition|eventsourcearn|"
    "granteeprincipal|sourceuri|logstreamnames?|.*(prefix|contains)"};

// As "service:Operation name".
constexpr LazyRE2 kAccountFilter = {
    "(aco-automation|application-signals|applicationinsights|bedrock|billing|billingconductor|"
    "cloudformation|cost-optimization-hub|ec2|eks|fis|globalaccelerator|iam|imagebuilder|"
    "internetmonitor|invoicing|iot|logs|mgn|networkmanager|observabilityadmin|"
    "redshift|redshift-serverless|resiliencehub|sso|vpc-lattice|"
    "workspaces):.*|backup:\\w+ (by)?accountid|codeartifact:\\w+ administratoraccount"};

}  // namespace

DataParameters::DataParameters(absl::string_view action)
    : action_(action),
      is_read_(RE2::FullMatch(action_, *kRead)),
      all_data_(is_read_ && RE2::FullMatch(action_, *kAnsweredLocally)) {}

bool DataParameters::IsData(std::span<const std::string> path) const {
  return all_data_ || (!path.empty() && RE2::FullMatch(path.back(), *kContentValue)) ||
         std::ranges::any_of(path, [this](const std::string& name) { return IsDataName(name); });
}

bool DataParameters::IsDataName(const std::string& name) const {
  return RE2::FullMatch(name, *kContent) || (is_read_ && RE2::FullMatch(name, *kSearchTerm));
}

bool DataParameters::IsAccountFilter(absl::string_view name) const {
  return is_read_ && RE2::FullMatch(absl::StrCat(action_, " ", name), *kAccountFilter);
}

}  // namespace sandy::gateway
