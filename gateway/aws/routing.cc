#include "gateway/aws/routing.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

using Segments = std::vector<absl::string_view>;

// The SDK adds this key to some S3 requests. S3 ignores it, so it must never decide a name.
constexpr absl::string_view kHint = "x-id";

// Whether no decoding or normalising on the way could turn `segment` into something else.
bool IsPlainSegment(absl::string_view segment) {
  absl::ConsumePrefix(&segment, "$");  // A few routes spell out a word such as $LATEST.
  const std::string decoded = PercentDecode(segment).value_or("");
  if (decoded.empty() || PercentEncode(decoded) != segment) return false;
  const Segments inner = absl::StrSplit(decoded, '/');
  return std::ranges::none_of(inner, [](auto part) { return part == "." || part == ".."; });
}

// S3's segments start with the bucket in both address styles. Its keys are opaque, dots and all.
absl::StatusOr<Segments> SplitPath(const Endpoint& endpoint, absl::string_view path) {
  const bool s3 = endpoint.api().protocol == Protocol::kS3;
  Segments segments = absl::StrSplit(path.substr(1), '/');
  if (!endpoint.bucket.empty()) segments.insert(segments.begin(), endpoint.bucket);
  if (segments.back().empty() && (!s3 || segments.size() <= 2)) segments.pop_back();
  const auto plain_end = s3 && !segments.empty() ? segments.begin() + 1 : segments.end();
  if (!std::all_of(segments.begin(), plain_end, IsPlainSegment) ||
      (s3 && !segments.empty() && absl::StrContains(segments[0], '%'))) {
    return Ambiguous("its path has an empty, dot or oddly escaped segment");
  }
  return segments;
}

bool PathMatches(const std::vector<std::string>& pattern, const Segments& segments) {
  if (segments.size() < pattern.size()) return false;
  size_t at = 0;
  for (const std::string& part : pattern) {
    if (part == "**") {
      at += segments.size() - pattern.size();
    } else if (at >= segments.size() || (part != "*" && part != segments[at])) {
      return false;
    }
    ++at;
  }
  return at == segments.size();
}

bool Matches(const Route& route, const Request& request, const Segments& segments) {
  const auto has_key = [&](const Route::RequiredKey& required) {
    return std::ranges::any_of(request.query, [&](const Parameter& given) {
      return given.key == required.key && given.value == required.value.value_or(given.value);
    });
  };
  const auto has_header = [&](const std::string& name) { return request.headers.Has(name); };
  return route.method == request.method && PathMatches(route.segments, segments) &&
         std::ranges::all_of(route.required_keys, has_key) &&
         std::ranges::all_of(route.required_headers, has_header);
}

// Smithy's order: from the left, a literal beats a label, which beats a greedy label; then the
// longer path wins; then the route that requires more.
std::pair<std::vector<int>, size_t> Specificity(const Route& route) {
  std::vector<int> ranks;
  ranks.reserve(route.segments.size());
  for (const std::string& part : route.segments) {
    ranks.push_back(part == "**" ? 0 : part == "*" ? 1 : 2);
  }
  return {std::move(ranks), route.required_keys.size() + route.required_headers.size()};
}

// The matching routes of the operation that fits best. Two versions of its API may each have one.
absl::StatusOr<std::vector<const Route*>> BestRoutes(const Endpoint& endpoint,
                                                     const Request& request) {
  ASSIGN_OR_RETURN(const Segments segments, SplitPath(endpoint, request.path));
  std::vector<const Route*> matches;
  for (const Api* api : endpoint.apis) {
    for (const Route& route : api->operations().routes) {
      if (Matches(route, request, segments)) matches.push_back(&route);
    }
  }
  if (matches.empty()) return matches;
  const Route* best =
      std::ranges::max(matches, {}, [](auto* route) { return Specificity(*route); });
  for (const Route* rival : matches) {
    if (rival->operation != best->operation && Specificity(*rival) == Specificity(*best)) {
      return Ambiguous(absl::StrCat("it fits both ", best->operation, " and ", rival->operation));
    }
  }
  std::erase_if(matches, [best](const Route* one) { return one->operation != best->operation; });
  return matches;
}

// Rejects query keys that the operation does not define. Such a key could select another operation,
// even one that is newer than the catalogue.
absl::Status CheckKeys(const Route* route, const Query& query) {
  std::set<absl::string_view> seen;
  for (const Parameter& given : query) {
    const bool repeated = !seen.insert(given.key).second;
    if (route == nullptr) {
      if (SelectsOperation(given.key)) return Ambiguous("it sends an Action to a REST service");
      continue;
    }
    const auto required =
        std::ranges::find(route->required_keys, given.key, &Route::RequiredKey::key);
    const auto takes = [&](const std::string& key) {
      return std::ranges::find(route->optional_keys, key) != route->optional_keys.end();
    };
    if (required != route->required_keys.end()) {
      if (repeated && required->value) return Ambiguous(Quote(given.key) + " appears twice");
    } else if (given.key == kHint
                   ? given.value != route->operation
                   : !takes(given.key) && (!takes("*") || SelectsOperation(given.key))) {
      return Ambiguous(
          absl::StrCat("it looks like ", route->operation, ", but for its ", Quote(given.key)));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> NameRoute(const Endpoint& endpoint, const Request& request) {
  ASSIGN_OR_RETURN(const std::vector<const Route*> routes, BestRoutes(endpoint, request));
  for (const Route* route : routes) {
    if (CheckKeys(route, request.query).ok()) return route->operation;
  }
  RETURN_IF_ERROR(CheckKeys(routes.empty() ? nullptr : routes.front(), request.query));
  return "";
}

bool SelectsOperation(absl::string_view key) {
  return absl::EqualsIgnoreCase(key, "Action") || absl::EqualsIgnoreCase(key, "Operation");
}

absl::Status Ambiguous(absl::string_view why) {
  return absl::InvalidArgumentError(
      absl::StrCat("the request could be read as more than one operation: ", why,
                   "; send it with an unmodified AWS SDK client"));
}

}  // namespace sandy::gateway
