#include "policy/read_api.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace sandy::policy {
namespace {

// Routes that start alike and take the same methods. `*` is one segment.
struct RouteGroup {
  absl::string_view base;
  std::span<const absl::string_view> routes;
  bool takes_post = false;
};

constexpr auto kPrometheusQueries = std::to_array<absl::string_view>({
    "query", "query_range", "query_exemplars", "series", "labels", "format_query", "parse_query",
    "query_explain", "query_range_explain",                                              // Thanos
    "cardinality/label_names", "cardinality/label_values", "cardinality/active_series",  // Mimir
});

// status/config and status/flags are left out because they can hold credentials, and remote read
// because its replies are compressed, and so cannot be masked.
constexpr auto kPrometheusLists = std::to_array<absl::string_view>({
    "label/*/values", "metadata", "targets", "targets/metadata", "scrape_pools", "rules", "alerts",
    "alertmanagers", "status/buildinfo", "status/runtimeinfo", "status/tsdb", "status/walreplay",
    "stores",        // Thanos
    "series/count",  // VictoriaMetrics
});

constexpr auto kPrometheusHealth = std::to_array<absl::string_view>({"healthy", "ready"});

constexpr auto kLokiQueries = std::to_array<absl::string_view>(
    {"query", "query_range", "series", "labels", "label", "label/*/values", "index/stats",
     "index/volume", "index/volume_range", "patterns", "detected_labels", "detected_fields",
     "detected_field/*/values", "format_query"});

// A POST to these rules would replace them.
constexpr auto kLokiLists =
    std::to_array<absl::string_view>({"rules", "rules/*", "rules/*/*", "status/buildinfo"});

constexpr auto kLokiOthers = std::to_array<absl::string_view>(
    {"prometheus/api/v1/rules", "prometheus/api/v1/alerts", "ready"});

constexpr auto kPrometheus = std::to_array<RouteGroup>({{"/api/v1/", kPrometheusQueries, true},
                                                        {"/api/v1/", kPrometheusLists},
                                                        {"/-/", kPrometheusHealth}});

constexpr auto kLoki = std::to_array<RouteGroup>(
    {{"/loki/api/v1/", kLokiQueries, true}, {"/loki/api/v1/", kLokiLists}, {"/", kLokiOthers}});

std::span<const RouteGroup> GroupsOf(ReadApi api) {
  if (api == ReadApi::kLoki) return kLoki;
  return kPrometheus;
}

bool IsInGroup(const RouteGroup& group, absl::string_view path) {
  if (!absl::ConsumePrefix(&path, group.base)) return false;
  const std::vector<absl::string_view> given = absl::StrSplit(path, '/');
  return std::ranges::any_of(group.routes, [&given](absl::string_view route) {
    const std::vector<absl::string_view> wanted = absl::StrSplit(route, '/');
    return std::ranges::equal(wanted, given, [](absl::string_view want, absl::string_view have) {
      return want == "*" ? !have.empty() : want == have;
    });
  });
}

}  // namespace

bool IsInReadApi(ReadApi api, absl::string_view method, absl::string_view path) {
  return std::ranges::any_of(GroupsOf(api), [&](const RouteGroup& group) {
    return (method == "GET" || (method == "POST" && group.takes_post)) && IsInGroup(group, path);
  });
}

std::string DescribeReadApi(ReadApi api) {
  return absl::StrJoin(GroupsOf(api), "; ", [](std::string* text, const RouteGroup& group) {
    absl::StrAppend(text, group.takes_post ? "GET or POST of " : "GET of ", group.base, "{",
                    absl::StrJoin(group.routes, ","), "}");
  });
}

}  // namespace sandy::policy
