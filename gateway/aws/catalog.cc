#include "gateway/aws/catalog.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/hosts.h"
#include "lib/base/names.h"

namespace sandy::gateway {
namespace {

constexpr absl::string_view kFirstLine = "sandy-catalog 1\n";
constexpr absl::string_view kLastLine = "end\n";
constexpr absl::string_view kRemedy = "; rebuild the image with `sandyctl image create --force`";

constexpr auto kProtocols = std::to_array<std::pair<absl::string_view, Protocol>>({
    {"query", Protocol::kQuery},
    {"ec2", Protocol::kEc2},
    {"json", Protocol::kJson},
    {"cbor", Protocol::kCbor},
    {"rest-json", Protocol::kRestJson},
    {"rest-xml", Protocol::kRestXml},
    {"s3", Protocol::kS3},
});

std::optional<Api> ParseApi(std::span<const absl::string_view> words) {
  for (const auto& [name, protocol] : kProtocols) {
    if (name != words[3]) continue;
    return Api{.service = std::string(words[1]),
               .signing_name = std::string(words[2]),
               .protocol = protocol,
               .target = std::string(words[4]),
               .signs_raw_path = words[5] == "raw"};
  }
  return std::nullopt;
}

std::optional<Route> ParseRoute(std::span<const absl::string_view> words) {
  Route route = {.operation = std::string(words[1]),
                 .method = std::string(words[2]),
                 .segments = absl::StrSplit(words[3], '/', absl::SkipEmpty())};
  for (absl::string_view term : words.subspan(4)) {
    if (absl::ConsumePrefix(&term, "!")) {
      const size_t equals = term.find('=');
      route.required_keys.push_back({.key = std::string(term.substr(0, equals))});
      if (equals != term.npos) route.required_keys.back().value.emplace(term.substr(equals + 1));
    } else if (absl::ConsumePrefix(&term, "?")) {
      route.optional_keys.emplace_back(term);
    } else if (absl::ConsumePrefix(&term, "^")) {
      route.required_headers.emplace_back(term);
    } else {
      return std::nullopt;
    }
  }
  return route;
}

bool IsAccount(absl::string_view label) {
  return label.size() == 12 && std::ranges::all_of(label, absl::ascii_isdigit);
}

}  // namespace

Endpoint Endpoint::SignedAs(absl::string_view signing_name) const {
  if (std::ranges::count(apis, signing_name, &Api::signing_name) == 0) {
    signing_name = api().signing_name;
  }
  Endpoint narrowed = *this;
  std::erase_if(narrowed.apis, [&](const Api* one) { return one->signing_name != signing_name; });
  return narrowed;
}

absl::StatusOr<Catalog> Catalog::Parse(absl::string_view text) {
  if (!absl::ConsumePrefix(&text, kFirstLine) || !absl::ConsumeSuffix(&text, kLastLine)) {
    return absl::InternalError(
        absl::StrCat("the AWS catalogue is cut short or of another version", kRemedy));
  }
  Catalog catalog;
  int number = 1;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (!line.empty() && !catalog.AddLine(absl::StrSplit(line, ' '))) {
      return absl::InternalError(
          absl::StrCat("line ", number, " of the AWS catalogue is malformed", kRemedy));
    }
  }
  return catalog;
}

bool Catalog::AddLine(const std::vector<absl::string_view>& words) {
  if (words[0] == "api" && words.size() == 6) {
    std::optional<Api> api = ParseApi(words);
    if (!api) return false;
    apis_.push_back(*std::move(api));
    return true;
  }
  if (apis_.empty()) return false;
  if (words[0] == "host" && words.size() == 3) return AddHost(words[1], words[2]);
  if (words[0] == "operations") {
    for (const absl::string_view name : std::span(words).subspan(1)) {
      apis_.back().operations.emplace(name);
    }
    return true;
  }
  if (words[0] == "route" && words.size() >= 4) {
    std::optional<Route> route = ParseRoute(words);
    if (!route) return false;
    apis_.back().routes.push_back(*std::move(route));
    return true;
  }
  return false;
}

bool Catalog::AddHost(absl::string_view pattern, absl::string_view region) {
  const Api& api = apis_.back();
  Endpoint& endpoint = patterns_[std::string(pattern)];
  const bool takes_any = region == "*" || (!endpoint.apis.empty() && endpoint.region != region);
  endpoint.region = takes_any ? "" : std::string(region);
  endpoint.apis.push_back(&api);
  return std::ranges::all_of(endpoint.apis, [&api](const Api* other) {
    return other->signing_name != api.signing_name ||
           (other->service == api.service && other->signs_raw_path == api.signs_raw_path);
  });
}

std::optional<Endpoint> Catalog::Find(absl::string_view host) const {
  // This also keeps a caller from spelling out a pattern's own "{region}".
  if (!IsHostName(host) || absl::StrContains(host, '_')) return std::nullopt;
  std::vector<absl::string_view> labels = absl::StrSplit(host, '.');

  // The first label is never the region, though a bucket may be named like one.
  const auto region_label = std::find_if(labels.begin() + 1, labels.end(),
                                         [](auto label) { return Region::Parse(label).ok(); });
  absl::string_view region;
  if (region_label != labels.end()) region = std::exchange(*region_label, "{region}");

  const absl::string_view first = labels[0];
  for (const absl::string_view stand_in :
       std::to_array<absl::string_view>({first, "{account}", "{bucket}"})) {
    if (stand_in == "{account}" && !IsAccount(first)) continue;
    labels[0] = stand_in;
    const auto found = patterns_.find(absl::StrJoin(labels, "."));
    if (found == patterns_.end()) continue;
    Endpoint endpoint = found->second;
    if (endpoint.region == "{region}") endpoint.region = std::string(region);
    if (stand_in == "{bucket}") endpoint.bucket = std::string(first);
    return endpoint;
  }
  return std::nullopt;
}

}  // namespace sandy::gateway
