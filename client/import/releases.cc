#include "client/import/releases.h"

#include <re2/re2.h>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/config/command.h"
#include "client/config/values.h"
#include "client/import/package_settings.h"
#include "lib/base/text.h"
#include "policy/pypi.h"

namespace sandy::importer {
namespace {

using client::Json;

// A package with thousands of versions has a page of many megabytes.
constexpr size_t kMaxIndexPageBytes = 64 * kMiB;

constexpr LazyRE2 kIndexLink = {R"((?is)<a\s((?:"[^"]*"|'[^']*'|[^>"'])*)>\s*([^<\s]*))"};
constexpr LazyRE2 kFinalWheel = {R"([^-]+-((\d+(?:\.\d+)*)(?:\.post(\d+))?)-.*\.whl)"};

std::vector<std::string> UnyankedFiles(const std::string& page) {
  std::vector<std::string> names;
  if (const Json project = client::ParseJson(page); project.contains("files")) {
    for (const Json& file : project["files"]) {
      const bool is_yanked = file.contains("yanked") && file["yanked"] != false;
      if (!is_yanked) names.push_back(client::StringMember(file, "filename"));
    }
    return names;
  }
  re2::StringPiece rest(page);
  std::string attributes;
  for (std::string name; RE2::FindAndConsume(&rest, *kIndexLink, &attributes, &name);) {
    if (attributes.find("data-yanked") == std::string::npos) names.push_back(name);
  }
  return names;
}

// Orders final releases as PEP 440 does: 1.9 < 1.10 = 1.10.0 < 1.10.post0.
using ReleaseRank = std::pair<std::vector<uint64_t>, int64_t>;

ReleaseRank RankOf(const std::string& release, const std::string& post) {
  ReleaseRank rank;
  for (const absl::string_view digits : absl::StrSplit(release, '.')) {
    if (!absl::SimpleAtoi(digits, &rank.first.emplace_back())) return {};
  }
  while (!rank.first.empty() && rank.first.back() == 0) rank.first.pop_back();
  if (!absl::SimpleAtoi(post, &rank.second)) rank.second = -1;
  return rank;
}

std::string TaggedVersion(const std::string& page, const std::string& tag) {
  const Json package = client::ParseJson(page);
  if (!package.contains("dist-tags")) return "";
  const std::string version = client::StringMember(package["dist-tags"], tag.c_str());
  return config::IsExactVersion(version) ? version : "";
}

absl::StatusOr<Download> PageOf(const Package& package, const Flags& flags,
                                const client::Environment& environment) {
  ASSIGN_OR_RETURN(Download page,
                   package.is_python
                       ? PypiIndex(flags.pypi_index, environment)
                       : NpmRegistryFor(package.name, flags.npm_registry, environment));
  if (package.is_python) {
    page.url += policy::NormalPypiName(package.name.substr(0, package.name.find('['))) + "/";
    page.accept = "application/vnd.pypi.simple.v1+json, text/html;q=0.1";
  } else {
    page.url += absl::StrReplaceAll(package.name, {{"/", "%2f"}});
    page.accept = "application/vnd.npm.install-v1+json, application/json;q=0.8";
  }
  page.max_bytes = kMaxIndexPageBytes;
  return page;
}

absl::StatusOr<Release> LookUp(const Package& package, const Flags& flags,
                               const client::Environment& environment) {
  ASSIGN_OR_RETURN(const Download page, PageOf(package, flags, environment));
  const std::string flag = package.is_python ? "--pypi-index" : "--npm-registry";
  const std::string host(absl::StripSuffix(config::HostOfUrl(page.url).value_or("it"), ":443"));
  const std::string registry =
      absl::StrCat(package.is_python ? "the Python index (" : "the npm registry (", host, ")");
  const absl::StatusOr<Downloaded> reply = Fetch(page);
  if (absl::IsNotFound(reply.status())) {
    return absl::NotFoundError(absl::StrCat(registry, " has no package ", package.name,
                                            "; check the name, or give ", flag, " URL"));
  }
  if (!reply.ok()) {
    return absl::InvalidArgumentError(Printable(
        absl::StrCat("cannot ask ", registry, " about ", package.name, ": ",
                     reply.status().message(), ". Give --pin VERSION, or ", flag, " URL")));
  }
  const std::string tag = package.version.empty() ? "latest" : package.version;
  const std::string version =
      package.is_python ? NewestWheel(reply->bytes) : TaggedVersion(reply->bytes, tag);
  if (!version.empty()) return Release{version, host};
  return absl::InvalidArgumentError(absl::StrCat(
      registry, " lists no ",
      package.is_python ? "final release with a wheel" : "version tagged " + Quote(tag), " for ",
      package.name, "; name a version with --pin VERSION"));
}

}  // namespace

FindRelease AskRegistries(const Flags& flags, const client::Environment& environment) {
  return [=](const Package& package) { return LookUp(package, flags, environment); };
}

bool HasExactVersion(const Package& package) {
  return package.is_python ? !policy::NormalPypiVersion(package.version).empty()
                           : config::IsExactVersion(package.version);
}

std::string NewestWheel(const std::string& page) {
  std::string newest;
  ReleaseRank highest;
  for (const std::string& name : UnyankedFiles(page)) {
    std::string version;
    std::string release;
    std::string post;
    if (!RE2::FullMatch(name, *kFinalWheel, &version, &release, &post)) continue;
    if (ReleaseRank rank = RankOf(release, post); newest.empty() || rank > highest) {
      newest = version;
      highest = std::move(rank);
    }
  }
  return newest;
}

}  // namespace sandy::importer
