#include "policy/parse.h"

#include <algorithm>
#include <set>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include "lib/base/text.h"
#include "policy/approvers.h"
#include "policy/config_location.h"
#include "policy/destinations.h"
#include "policy/limits.h"
#include "policy/mcp.h"
#include "policy/observability.h"
#include "policy/oidc.h"
#include "policy/packages.h"
#include "policy/pypi.h"
#include "policy/syntax_hints.h"
#include "policy/tool_prefixes.h"
#include "policy/webhooks.h"

namespace sandy::policy {
namespace {

namespace pb = google::protobuf;

class FirstSyntaxError : public pb::io::ErrorCollector {
 public:
  void AddError(int line, int column, const std::string& message) override {
    if (!message_.empty()) return;
    line_ = std::max(line, 0);
    column_ = std::max(column, 0);
    message_ = message;
  }

  // Protobuf reports some faults at the token after the one at fault, and without the field's name.
  // So the position is moved back over blank space and comments, and that line is quoted.
  std::string Describe(const std::string& file, absl::string_view text) const {
    const std::vector<absl::string_view> lines = absl::StrSplit(text, '\n');
    size_t line = std::min<size_t>(line_, lines.size() - 1);
    size_t column = column_;
    const auto has_code = [](absl::string_view part) {
      part = absl::StripAsciiWhitespace(part);
      return !part.empty() && part[0] != '#';
    };
    if (absl::StartsWith(message_, "Unknown enumeration value")) {
      while (line > 0 && !has_code(lines[line].substr(0, column))) column = lines[--line].size();
    }
    // The error goes to the journal and the audit log, and the line may have a webhook's URL.
    return absl::StrCat(file, ":", line + 1, ":", column + 1, ": ",
                        Printable(HideUrlPaths(message_) + HintFor(message_)), " In: ",
                        Printable(HideUrlPaths(std::string(
                            Utf8Prefix(absl::StripAsciiWhitespace(lines[line]), 200)))));
  }

 private:
  int line_ = 0;
  int column_ = 0;
  std::string message_;
};

bool IsName(absl::string_view name) {
  return !name.empty() && name.size() <= 256 && Printable(name) == name &&
         absl::StripAsciiWhitespace(name) == name && name.find_first_of(",:*") == std::string::npos;
}

absl::Status CheckNames(const pb::RepeatedPtrField<std::string>& names,
                        const ConfigLocation& location, const std::string& field) {
  return location.Each(field, names, IsName, "is not a name or an id; write one in each entry");
}

absl::Status CheckImage(const v1::ImageSettings& image, const v1::ImageSettings& earlier,
                        const ConfigLocation& location) {
  RETURN_IF_ERROR(location.Each(
      "packages", image.packages(),
      [](const std::string& entry) { return !PinnedPackageName(entry).empty(); },
      "is not an npm package with an exact version, such as \"lodash@4.17.21\""));
  std::set<std::string> names;
  const auto is_new = [&names](const std::string& entry) {
    return names.insert(PinnedPackageName(entry)).second;
  };
  for (const std::string& entry : earlier.packages()) is_new(entry);
  return location.Each("packages", image.packages(), is_new, "names a package a second time");
}

absl::Status CheckApprovers(const v1::Grant& grant, const ConfigLocation& location) {
  const v1::Approvers& approvers = grant.approvers();
  const ConfigLocation inner = location.Enter("approvers");
  RETURN_IF_ERROR(CheckNames(approvers.users(), inner, "users"));
  RETURN_IF_ERROR(CheckNames(approvers.groups(), inner, "groups"));
  RETURN_IF_ERROR(CheckWebhooks(approvers, inner));
  if (!grant.has_approvers() && !HasApprovableRequests(grant)) return absl::OkStatus();
  const bool has_groups = !approvers.groups().empty() || !approvers.oidc_groups().empty();
  const uint32_t people = approvers.users_size() + approvers.oidc_subjects_size();
  RETURN_IF_ERROR(location.Require(
      has_groups || people > 0, "approvers",
      R"(nobody could approve this grant's requests; add: approvers { groups: "NAME" })"));
  return inner.Require(has_groups || approvers.required() <= people, "required",
                       "is more than the approvers that are listed");
}

absl::Status CompleteGrant(v1::Grant& grant, const ConfigLocation& location) {
  if (!IsName(grant.name())) return location.Error("name", -1, "every grant needs a plain name");
  RETURN_IF_ERROR(CheckNames(grant.users(), location, "users"));
  RETURN_IF_ERROR(CheckNames(grant.groups(), location, "groups"));
  RETURN_IF_ERROR(CheckRemoteNames(grant, location));
  for (int i = 0; i < grant.backends_size(); ++i) {
    if (grant.backends(i) == v1::BACKEND_UNSPECIFIED || !v1::Backend_IsValid(grant.backends(i))) {
      return location.Error("backends", i, "use NATIVE, DOCKER or MICROVM");
    }
  }
  for (int i = 0; i < grant.languages_size(); ++i) {
    if (grant.languages(i) == v1::LANGUAGE_UNSPECIFIED ||
        !v1::Language_IsValid(grant.languages(i))) {
      return location.Error("languages", i, "use TYPESCRIPT, PYTHON or SHELL");
    }
  }
  RETURN_IF_ERROR(
      location.Each("libraries", grant.libraries(), IsPackagePattern,
                    "is not a package's name, such as \"yaml\" or \"@aws-sdk/client-*\""));
  RETURN_IF_ERROR(CompleteLimits(grant, location));
  RETURN_IF_ERROR(CheckApprovers(grant, location));
  return CompleteDestinations(grant, location);
}

std::vector<std::string> GrantWarnings(const v1::Grant& grant, const ConfigLocation& location) {
  std::vector<std::string> doubts;
  const auto doubt = [&](bool condition, const std::string& field, absl::string_view problem) {
    if (condition) doubts.push_back(location.Describe(field, -1, problem));
  };
  doubt(grant.users().empty() && grant.groups().empty() && !NamesRemoteUsers(grant), "users",
        "the grant names nobody");
  doubt(grant.backends().empty(), "backends", "the grant can run nothing; add `backends: NATIVE`");
  const v1::Limits& limits = grant.limits();
  doubt(limits.has_user_memory_mb() && limits.user_memory_mb() < limits.memory_mb(), "limits",
        "user_memory_mb is less than memory_mb, which no run can then reach");
  const v1::AwsGrant& aws = grant.aws();
  doubt(!(aws.buckets().empty() && aws.accounts().empty()) && aws.access() == 0 &&
            aws.allow_actions().empty() && aws.approve_actions().empty() &&
            aws.assume_roles().empty() && aws.account().empty(),
        "aws", "it allows no action; add `access: READ_ONLY`");
  for (const v1::AccountRules& block : aws.account()) {
    doubt(block.access() == 0 && block.allow_actions().empty() &&
              !(block.deny_actions().empty() && block.approve_actions().empty()),
          "aws",
          "the block for the account " + block.ids(0) +
              " allows no read, as it does not inherit `access`; add `access: READ_ONLY`");
  }
  for (const v1::Webhook& webhook : grant.approvers().webhook()) {
    doubt(webhook.format() == v1::Webhook::SLACK && !webhook.url().empty(), "approvers",
          "a Slack webhook's URL is a secret; put it in a url_file that only root can read");
  }
  const v1::McpGrant& mcp = grant.mcp();
  doubt(grant.has_mcp() && mcp.tools().empty() && mcp.approve_tools().empty(), "mcp",
        "no tool can be called; add `tools: \"*\"`");
  for (const std::string& entry : mcp.packages()) {
    doubt(!IsPackagePattern(entry) && PinnedPackageName(entry).empty() && !IsPypiEntry(entry),
          "mcp", Quote(entry) + " is neither a pattern of packages' names nor \"name@1.2.3\"");
  }
  for (const v1::EgressGrant& remote : mcp.remote()) {
    const auto posts = [&remote](const v1::EgressGrant& rule) {
      const auto lists = [&rule](const char* method) {
        return std::ranges::count(rule.methods(), method) > 0;
      };
      return Narrow(rule, {remote.host(), remote.port()}) &&
             (rule.opaque_tcp() || lists("POST") || lists("*"));
    };
    doubt(std::ranges::any_of(grant.egress(), posts), "mcp",
          "an egress rule lets scripts POST to " + remote.host() + ", past its tools' allowlist");
  }
  for (const ObservabilityServer& server : ObservabilityServers(grant)) {
    const v1::ObservabilityGrant& block = *server.block;
    const auto covers = [&server](const v1::EgressGrant& rule) {
      return Narrow(rule, {server.url.host, server.url.port}).has_value();
    };
    doubt(!block.tenant().empty() && std::ranges::any_of(grant.egress(), covers), server.Field(),
          "an egress rule also covers " + server.url.host + ", and `tenant` does not bind it");
    doubt(absl::EndsWith(server.url.path, "/graph") || absl::EndsWith(server.url.path, "/query"),
          server.Field(), "the URL looks like a page's; give what comes before /api/v1");
    doubt(absl::StartsWith(server.url.host, "aps-workspaces") && !block.has_sigv4(), server.Field(),
          "Amazon Managed Prometheus takes only signed requests; add `sigv4 {}`");
  }
  return doubts;
}

// Warns of users and groups that an earlier grant already lists. This compares only the entries'
// text, whereas `sandyctl policy explain --user` asks the account database.
std::vector<std::string> ShadowWarnings(const v1::Grant& grant, const v1::Policy& earlier,
                                        const ConfigLocation& location) {
  std::vector<std::string> shadows;
  const auto look = [&](const std::string& field, auto entries_of) {
    for (int i = 0; i < entries_of(grant).size(); ++i) {
      const std::string& entry = entries_of(grant)[i];
      const auto first = std::ranges::find_if(earlier.grant(), [&](const v1::Grant& other) {
        return std::ranges::count(entries_of(other), entry) > 0;
      });
      if (first == earlier.grant().end()) continue;
      shadows.push_back(location.Describe(
          field, i,
          absl::StrCat(Quote(entry), " never gets this grant, as the earlier grant ",
                       Quote(first->name()), " shadows it")));
    }
  };
  look("users", [](const v1::Grant& of) -> const auto& { return of.users(); });
  look("groups", [](const v1::Grant& of) -> const auto& { return of.groups(); });
  look("oidc_subjects", [](const v1::Grant& of) -> const auto& { return of.oidc_subjects(); });
  look("oidc_groups", [](const v1::Grant& of) -> const auto& { return of.oidc_groups(); });
  return shadows;
}

}  // namespace

absl::Status PolicyParser::Add(const std::string& file, absl::string_view text) {
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  if (absl::StrContains(text, '\0')) {
    return absl::InvalidArgumentError(file + ":1:1: the file is not UTF-8 text; save it as UTF-8");
  }

  v1::Policy part;
  FirstSyntaxError error;
  pb::TextFormat::ParseInfoTree tree;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.WriteLocationsTo(&tree);
  if (!parser.ParseFromString(std::string(text), &part)) {
    return absl::InvalidArgumentError(error.Describe(file, text));
  }

  const ConfigLocation top(file, tree);
  RETURN_IF_ERROR(CheckNames(part.operators(), top, "operators"));
  RETURN_IF_ERROR(CheckNames(part.auditors(), top, "auditors"));
  RETURN_IF_ERROR(CheckNetwork(part.network(), top.Enter("network")));
  v1::Policy& whole = policy_.proto_;
  RETURN_IF_ERROR(CheckImage(part.image(), whole.image(), top.Enter("image")));
  RETURN_IF_ERROR(CheckToolPrefixes(part.tools(), whole.tools(), top.Enter("tools")));
  RETURN_IF_ERROR(CheckSettings(part, top));
  RETURN_IF_ERROR(CheckNames(part.metrics().readers(), top.Enter("metrics"), "readers"));
  if (part.has_oidc()) RETURN_IF_ERROR(CheckOidc(part.oidc(), whole.oidc(), top.Enter("oidc")));
  for (int i = 0; i < part.grant_size(); ++i) {
    v1::Grant& grant = *part.mutable_grant(i);
    const ConfigLocation location = top.Enter("grant", i);
    RETURN_IF_ERROR(CompleteGrant(grant, location));
    for (const v1::Grant& earlier : whole.grant()) {
      if (earlier.name() != grant.name()) continue;
      return location.Error("name", -1, "an earlier grant is also named " + Quote(grant.name()));
    }
    for (std::string& doubt : GrantWarnings(grant, location)) Warn(std::move(doubt));
    for (std::string& shadow : ShadowWarnings(grant, whole, location)) Warn(std::move(shadow));
    *whole.add_grant() = grant;
  }
  part.clear_grant();
  whole.MergeFrom(part);
  FillSettings(whole);
  if (whole.has_oidc()) FillOidc(*whole.mutable_oidc());
  return absl::OkStatus();
}

}  // namespace sandy::policy
