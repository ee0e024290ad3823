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

constexpr size_t kWordsBeforeTerms = 4;  // route NAME METHOD PATH

constexpr auto kProtocols = std::to_array<std::pair<absl::string_view, Protocol>>({
    {"query", Protocol::kQuery},
    {"ec2", Protocol::kEc2},
    {"json", Protocol::kJson},
    {"cbor", Protocol::kCbor},
    {"rest-json", Protocol::kRestJson},
    {"rest-xml", Protocol::kRestXml},
    {"s3", Protocol::kS3},
});

Route ParseRoute(std::span<const absl::string_view> words) {
  Route route = {.operation = std::string(words[1]),
                 .method = std::string(words[2]),
                 .segments = absl::StrSplit(words[3], '/', absl::SkipEmpty())};
  for (absl::string_view term : words.subspan(kWordsBeforeTerms)) {
    if (absl::ConsumePrefix(&term, "!")) {
      const size_t equals = term.find('=');
      route.required_keys.push_back({.key = std::string(term.substr(0, equals))});
      if (equals != term.npos) route.required_keys.back().value.emplace(term.substr(equals + 1));
    } else if (absl::ConsumePrefix(&term, "?")) {
      route.optional_keys.emplace_back(term);
    } else {
      route.required_headers.emplace_back(term.substr(1));
    }
  }
  return route;
}

bool IsAccount(absl::string_view label) {
  return label.size() == 12 && std::ranges::all_of(label, absl::ascii_isdigit);
}

}  // namespace

bool Api::AddOperations(absl::string_view line) {
  lines_.push_back(line);
  if (absl::StartsWith(line, "operations ")) return true;
  size_t count = 0;
  for (const absl::string_view word : absl::StrSplit(line, ' ')) {
    if (++count > kWordsBeforeTerms && word.find_first_of("!?^") != 0) return false;
  }
  return absl::StartsWith(line, "route ") && count >= kWordsBeforeTerms;
}

const Operations& Api::operations() const {
  std::call_once(parsed_, [this] {
    for (const absl::string_view line : lines_) {
      const std::vector<absl::string_view> words = absl::StrSplit(line, ' ');
      if (words[0] == "route") {
        operations_.routes.push_back(ParseRoute(words));
      } else {
        for (const auto name : std::span(words).subspan(1)) operations_.names.emplace(name);
      }
    }
  });
  return operations_;
}

Endpoint Endpoint::SignedAs(absl::string_view signing_name) const {
  if (std::ranges::count(apis, signing_name, &Api::signing_name) == 0) {
    signing_name = api().signing_name;
  }
  Endpoint narrowed = *this;
  std::erase_if(narrowed.apis, [&](const Api* one) { return one->signing_name != signing_name; });
  return narrowed;
}

absl::StatusOr<Catalog> Catalog::Parse(std::string contents) {
  Catalog catalog;
  catalog.text_ = std::make_unique<const std::string>(std::move(contents));
  absl::string_view text = *catalog.text_;
  if (!absl::ConsumePrefix(&text, kFirstLine) || !absl::ConsumeSuffix(&text, kLastLine)) {
    return absl::InternalError(
        absl::StrCat("the AWS catalogue is cut short or of another version", kRemedy));
  }
  int number = 1;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (!line.empty() && !catalog.AddLine(line)) {
      return absl::InternalError(
          absl::StrCat("line ", number, " of the AWS catalogue is malformed", kRemedy));
    }
  }
  return catalog;
}

bool Catalog::AddLine(absl::string_view line) {
  if (absl::StartsWith(line, "api ")) return AddApi(absl::StrSplit(line, ' '));
  if (apis_.empty()) return false;
  if (!absl::ConsumePrefix(&line, "host ")) return apis_.back().AddOperations(line);
  const size_t space = line.find(' ');
  return space != line.npos && space == line.rfind(' ') &&
         AddHost(line.substr(0, space), line.substr(space + 1));
}

bool Catalog::AddApi(const std::vector<absl::string_view>& words) {
  if (words.size() != 6) return false;
  for (const auto& [name, protocol] : kProtocols) {
    if (name != words[3]) continue;
    Api& api = apis_.emplace_back();
    api.service = std::string(words[1]);
    api.signing_name = std::string(words[2]);
    api.protocol = protocol;
    api.target = std::string(words[4]);
    api.signs_raw_path = words[5] == "raw";
    return true;
  }
  return false;
}

bool Catalog::AddHost(absl::string_view pattern, absl::string_view region) {
  const Api& api = apis_.back();
  Endpoint& endpoint = patterns_[std::string_view(pattern.data(), pattern.size())];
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
