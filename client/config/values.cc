#include "client/config/values.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/hosts.h"
#include "lib/base/text.h"
#include "policy/endpoint.h"

namespace sandy::config {
namespace {

using policy::Endpoint;

std::string Bracketed(const std::string& host) {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]") : host;
}

// The host and the port of what ParseHost gave. The port is empty for a bare host.
std::pair<absl::string_view, absl::string_view> Split(absl::string_view entry) {
  const size_t colon = entry.rfind(':');
  if (colon == absl::string_view::npos || entry.back() == ']') return {entry, ""};
  return {entry.substr(0, colon), entry.substr(colon + 1)};
}

bool CoversPort(const std::vector<std::string>& allowed, absl::string_view host,
                absl::string_view port) {
  // To test a wildcard host, try one name that it matches. Only another wildcard can cover it.
  const std::string sample =
      absl::StartsWith(host, "*.") ? absl::StrCat("x", host.substr(1)) : std::string(host);
  return std::ranges::any_of(allowed, [&](const std::string& entry) {
    const auto [pattern, its_port] = Split(entry);
    return (its_port.empty() ? port == "443" || port == "80" : port == its_port) &&
           (absl::StartsWith(pattern, "*.") ? MatchesHost(pattern, sample) : pattern == host);
  });
}

}  // namespace

absl::StatusOr<std::string> ParseHost(absl::string_view text) {
  const absl::StatusOr<Endpoint> parsed =
      Endpoint::ParseWithPath(absl::StrCat("http://", text), /*wildcard=*/true);
  if (!parsed.ok() || absl::StrContains(text, '/')) {
    return absl::InvalidArgumentError(
        "must be HOST or HOST:PORT, such as api.example.com, with no scheme or path");
  }
  const std::string host = Bracketed(parsed->host);
  return Split(text).second.empty() ? host : absl::StrCat(host, ":", parsed->port);
}

absl::StatusOr<std::string> HostOfUrl(absl::string_view url) {
  const size_t authority = std::min(url.find("://"), url.size()) + 3;
  const absl::StatusOr<Endpoint> origin =
      Endpoint::Parse(url.substr(0, url.find_first_of("/?#", authority)));
  if (!origin.ok() || !std::ranges::all_of(url, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        "must be an http:// or https:// URL in ASCII, with no space, user name or password");
  }
  return absl::StrCat(Bracketed(origin->host), ":", origin->port);
}

bool CoversHost(const std::vector<std::string>& allowed, const std::string& host) {
  const auto [name, port] = Split(host);
  if (!port.empty()) return CoversPort(allowed, name, port);
  return CoversPort(allowed, name, "443") && CoversPort(allowed, name, "80");
}

bool CoversPath(const std::vector<std::string>& allowed, const std::string& path) {
  return std::ranges::any_of(allowed, [&](const std::string& folder) {
    return folder == "/" || absl::StartsWith(path + "/", folder + "/");
  });
}

bool IsReferenceName(absl::string_view name) {
  return !name.empty() && absl::ascii_isupper(name[0]) && std::ranges::all_of(name, [](char c) {
    return absl::ascii_isupper(c) || absl::ascii_isdigit(c) || c == '_';
  });
}

std::vector<std::string> ReadHosts(const Field& list) {
  std::vector<std::string> hosts;
  for (const Field& item : list.Items(kMaxListItems)) {
    absl::StatusOr<std::string> host = ParseHost(item.Text());
    if (host.ok()) {
      AddOnce(hosts, *std::move(host));
    } else {
      item.Fail(host.status().message());
    }
  }
  return hosts;
}

std::vector<std::string> ReadPaths(const Field& list) {
  std::vector<std::string> paths;
  for (const Field& item : list.Items(kMaxListItems)) {
    const std::string text = item.Text();
    std::vector<std::string> parts = absl::StrSplit(text, '/', absl::SkipEmpty());
    std::erase(parts, ".");
    if (!absl::StartsWith(text, "/") || Contains(parts, "..")) {
      item.Fail(Quote(text) + " must be an absolute path with no \"..\"");
    }
    AddOnce(paths, "/" + absl::StrJoin(parts, "/"));
  }
  return paths;
}

std::string ReadReference(const Field& field) {
  if (!field.present()) return "";
  const std::string text = field.Text();
  absl::string_view name = text;
  if (absl::ConsumePrefix(&name, "${") && absl::ConsumeSuffix(&name, "}") &&
      IsReferenceName(name)) {
    return std::string(name);
  }
  field.Fail(
      "must be a reference to an environment variable and nothing else, such as \"${API_TOKEN}\", "
      "with a name of capitals, digits and _");
  return "";
}

bool IsVariableName(absl::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

void Forbid(const Field& entry, Field::Names keys, absl::string_view why) {
  for (const absl::string_view key : keys) {
    if (entry[key].present()) entry[key].Fail(absl::StrCat(why, "; remove it"));
  }
}

void RefuseReference(const Field& field, absl::string_view remedy) {
  const std::string text = field.TextOrEmpty();
  for (const absl::string_view rest :
       absl::StrSplit(text.substr(std::min(text.find("${"), text.size())), "${")) {
    const absl::string_view name = rest.substr(0, rest.find('}'));
    if (name.size() < rest.size() && IsVariableName(name) &&
        std::ranges::none_of(name, absl::ascii_islower)) {
      field.Fail(absl::StrCat("Sandy does not expand ${", name, "} here; ", remedy));
    }
  }
}

void AddOnce(std::vector<std::string>& list, std::string item) {
  if (!Contains(list, item)) list.push_back(std::move(item));
}

bool Contains(const std::vector<std::string>& list, absl::string_view item) {
  return std::ranges::find(list, item) != list.end();
}

}  // namespace sandy::config
