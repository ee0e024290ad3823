#include "policy/mcp.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/hosts.h"
#include "lib/base/text.h"
#include "policy/packages.h"
#include "policy/pypi.h"
#include "policy/unsafe_gets.h"
#include "policy/wildcard.h"

namespace sandy::policy {
namespace {

using Entries = google::protobuf::RepeatedPtrField<std::string>;

bool AnyMatches(const Entries& patterns, const std::string& text) {
  return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
    // To fnmatch these are special too, and in a policy only `*` is.
    return pattern.find_first_of("?[\\") == std::string::npos ? MatchesWildcard(pattern, text)
                                                              : pattern == text;
  });
}

bool ListsPypiPackage(const Entries& entries, const PypiPackage& package) {
  return std::ranges::any_of(
      entries, [&](const std::string& entry) { return MatchesPypiEntry(entry, package); });
}

Decision Decide(bool allowed, const v1::Grant& grant, absl::string_view noun,
                absl::string_view name) {
  if (allowed) return {true, ""};
  return {false,
          absl::StrCat("grant \"", grant.name(), "\" does not list the ", noun, " ", Quote(name),
                       "; an operator can allow it by adding to the grant's block: mcp { ", noun,
                       "s: ", Quote(name), " }")};
}

Decision DecideReader(const v1::Grant& grant, const Entries& listed, absl::string_view what,
                      absl::string_view field, const std::string& origin) {
  const std::optional<PypiPackage> pypi = PypiPackage::Parse(origin);
  std::string name = pypi ? absl::StrCat(kPypiPrefix, pypi->name) : PinnedPackageName(origin);
  if (name.empty()) name = origin;
  const bool allowed = pypi ? ListsPypiPackage(listed, *pypi) || std::ranges::count(listed, "*") > 0
                            : AnyMatches(listed, name) || std::ranges::count(listed, origin) > 0;
  if (allowed) return {true, ""};
  return {false, absl::StrCat("grant \"", grant.name(), "\" does not let this server read ", what,
                              "; an operator can allow it by adding to the grant's block: mcp { ",
                              field, ": ", Quote(name), " }")};
}

// Whether every host that `inner` matches is one that `outer` matches.
bool Includes(absl::string_view outer, absl::string_view inner) {
  if (!absl::ConsumePrefix(&inner, "*.")) return MatchesHost(outer, inner);
  return absl::ConsumePrefix(&outer, "*") && absl::EndsWith(absl::StrCat(".", inner), outer);
}

}  // namespace

bool IsAbsoluteFolder(absl::string_view path) {
  constexpr size_t kMaxBytes = 1024;
  if (path.size() > kMaxBytes || Printable(path) != path || !absl::ConsumePrefix(&path, "/")) {
    return false;
  }
  const std::vector<absl::string_view> names = absl::StrSplit(path, '/');
  return std::ranges::none_of(
      names, [](absl::string_view name) { return name.empty() || name == "." || name == ".."; });
}

bool IsWithin(absl::string_view path, absl::string_view folder) {
  return absl::ConsumePrefix(&path, absl::StripSuffix(folder, "/")) &&
         (path.empty() || path[0] == '/');
}

Decision DecideServerPackage(const v1::Grant& grant, const std::string& spec) {
  const Entries& listed = grant.mcp().packages();
  if (std::optional<PypiPackage> pypi = PypiPackage::Parse(spec)) {
    pypi->extras.clear();  // An entry has none.
    return Decide(ListsPypiPackage(listed, *pypi), grant, "package", pypi->Spec());
  }
  const std::string name = PinnedPackageName(spec);
  const bool allowed =
      !name.empty() && (AnyMatches(listed, name) || std::count(listed.begin(), listed.end(), spec));
  return Decide(allowed, grant, "package", spec);
}

Decision DecideProgram(const v1::Grant& grant, const std::string& program) {
  const bool is_valid =
      program == kOwnNode || (IsAbsoluteFolder(program) && IsWithin(program, "/usr"));
  return Decide(is_valid && AnyMatches(grant.mcp().programs(), program), grant, "program", program);
}

Decision DecideTool(const v1::Grant& grant, const std::string& tool) {
  if (AnyMatches(grant.mcp().approve_tools(), tool))
    return NeedsApproval("the grant's approve_tools");
  return Decide(AnyMatches(grant.mcp().tools(), tool), grant, "tool", tool);
}

Decision DecideAwsReader(const v1::Grant& grant, const std::string& origin) {
  return DecideReader(grant, grant.mcp().aws_readers(), "AWS", "aws_readers", origin);
}

Decision DecideKubernetesReader(const v1::Grant& grant, const std::string& origin) {
  return DecideReader(grant, grant.mcp().kubernetes_readers(), "Kubernetes", "kubernetes_readers",
                      origin);
}

v1::AwsGrant ReadOnlyForm(v1::AwsGrant aws) {
  aws.set_access(v1::READ_ONLY);
  aws.clear_allow_actions();
  aws.clear_approve_actions();
  aws.clear_account();
  return aws;
}

v1::KubernetesGrant ReadOnlyForm(v1::KubernetesGrant rule) {
  rule.set_access(v1::READ_ONLY);
  rule.clear_allow_actions();
  rule.clear_approve_actions();
  // An entry that spells out a path can allow a GET that writes.
  const auto is_harmful = [](const std::string& entry) {
    const size_t path = entry.find('/', entry.find('/') + 1);
    return path != entry.npos && !HarmOfGet(entry.substr(path)).empty();
  };
  auto& services = *rule.mutable_proxy_services();
  services.erase(std::remove_if(services.begin(), services.end(), is_harmful), services.end());
  return rule;
}

void ClearServersAndTools(v1::McpGrant& mcp) {
  mcp.clear_aws_readers();
  mcp.clear_kubernetes_readers();
  mcp.clear_packages();
  mcp.clear_programs();
  mcp.clear_remote();
  mcp.clear_read_only_paths();
  mcp.clear_writable_paths();
  mcp.clear_tools();
  mcp.clear_approve_tools();
}

FolderAccess DecideFolder(const v1::Grant& grant, const std::string& path) {
  const auto in = [&](const Entries& folders) {
    return std::any_of(folders.begin(), folders.end(),
                       [&](const std::string& folder) { return IsWithin(path, folder); });
  };
  if (!IsAbsoluteFolder(path)) return FolderAccess::kNone;
  if (in(grant.mcp().writable_paths())) return FolderAccess::kWritable;
  return in(grant.mcp().read_only_paths()) ? FolderAccess::kReadOnly : FolderAccess::kNone;
}

absl::StatusOr<ConfigHost> ConfigHost::Parse(absl::string_view text) {
  const size_t colon = text.find(':');
  ConfigHost host = {absl::AsciiStrToLower(text.substr(0, colon))};
  bool is_valid = IsHostPattern(host.pattern);
  if (colon != absl::string_view::npos) {
    const absl::string_view digits = text.substr(colon + 1);
    uint32_t& number = host.port.emplace();
    is_valid = is_valid && std::ranges::all_of(digits, absl::ascii_isdigit) &&
               absl::SimpleAtoi(digits, &number) && number > 0 && number <= UINT16_MAX;
  }
  if (is_valid) return host;
  return absl::InvalidArgumentError(Quote(text) +
                                    " is not a host name or IPv4 address with an optional :PORT");
}

std::vector<uint32_t> ConfigHost::Ports() const {
  return port ? std::vector{*port} : std::vector<uint32_t>{443, 80};
}

bool ConfigHost::Covers(absl::string_view host, uint32_t at_port) const {
  return std::ranges::count(Ports(), at_port) > 0 && MatchesHost(pattern, host);
}

std::optional<v1::EgressGrant> Narrow(const v1::EgressGrant& rule, const ConfigHost& host) {
  if (std::ranges::count(host.Ports(), rule.port()) == 0) return std::nullopt;
  if (Includes(host.pattern, rule.host())) return rule;
  if (!Includes(rule.host(), host.pattern)) return std::nullopt;
  v1::EgressGrant narrower = rule;
  narrower.set_host(host.pattern);
  return narrower;
}

}  // namespace sandy::policy
