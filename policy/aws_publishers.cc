#include "policy/aws_publishers.h"

#include <algorithm>
#include <array>

#include "policy/aws.h"

namespace sandy::policy {
namespace {

// clang-format off
constexpr auto kLayerPublishers = std::to_array<const char*>({
    "580247275435",                  // Lambda Insights
    "017000801446", "094274105915",  // Powertools, for Python and for TypeScript
    "336392948345",                  // The SDK for pandas
    "901920570463",                  // The Distro for OpenTelemetry
    "753240598075",                  // The Web Adapter
});

// The registries of EKS's add-ons. The first serves most regions.
constexpr auto kImagePublishers = std::to_array<const char*>({
    "602401143452", "877085696533", "800184023465", "900889452093", "296578399912", "491585149902",
    "761377655185", "900612956339", "590381155156", "455263428931", "066635153087", "558608220178",
    "759879836304",
});
// clang-format on

}  // namespace

bool ReadsWhatAwsPublishes(const AwsRequest& request, const std::string& account) {
  const auto is = [&](const char* pattern) { return MatchesAction(pattern, request.Action()); };
  if (is("lambda:GetLayerVersion*") || is("lambda:ListLayerVersions")) {
    return std::ranges::count(kLayerPublishers, account) > 0;
  }
  return (is("ecr:Describe*") || is("ecr:List*") || is("ecr:BatchGetImage")) &&
         std::ranges::count(kImagePublishers, account) > 0;
}

}  // namespace sandy::policy
