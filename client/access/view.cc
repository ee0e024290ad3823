#include "client/access/view.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <nlohmann/json.hpp>

#include "lib/base/known_tools.h"

namespace sandy::client {
namespace {

// For each list. Together they leave a result small enough for any client to show.
constexpr size_t kMaxListBytes = 2000;

void Set(Json& object, const char* key, const std::string& text) {
  if (!text.empty()) object[key] = text;
}

template <typename Texts>
void SetList(Json& object, const char* key, const Texts& texts) {
  if (!texts.empty()) object[key] = std::vector<std::string>(texts.begin(), texts.end());
}

void AddActions(const v1::GrantedAccess::Actions& actions, Json& json) {
  json["access"] = actions.access();
  SetList(json, "allowed", actions.allowed());
  SetList(json, "denied", actions.denied());
  SetList(json, "needApproval", actions.need_approval());
}

Json ProfileJson(const ProfileSummary& profile) {
  Json json = Json::object();
  Set(json, "name", profile.name);
  Set(json, "region", profile.region);
  Set(json, "source", profile.source);
  Set(json, "problem", profile.problem);
  return json;
}

Json AwsJson(const AccessOverview& overview) {
  if (!overview.granted.has_aws()) return {{"access", "none"}};
  Json json;
  AddActions(overview.granted.aws(), json);
  SetList(json, "assumeRoles", overview.granted.assume_roles());
  ProfileSummary chosen = overview.default_profile;
  if (chosen.source.empty() && chosen.problem.empty()) {
    chosen.problem = "there are no default credentials, so name a profile";
  }
  json["default"] = ProfileJson(chosen);
  return json;
}

Json AccountsJson(const v1::GrantedAccess::Accounts& accounts) {
  Json json;
  SetList(json, "ids", accounts.ids());
  AddActions(accounts.actions(), json);
  return json;
}

Json ContextJson(const ContextSummary& context, const AccessOverview& overview) {
  Json json = {{"name", context.name}};
  if (context.name == overview.current_context) json["current"] = true;
  Set(json, "server", context.server);
  Set(json, "namespace", context.default_namespace);
  json["granted"] = context.granted;
  Set(json, "source", context.source);
  Set(json, "problem", context.problem);
  return json;
}

Json ClusterJson(const v1::GrantedAccess::Cluster& cluster) {
  Json json = {{"server", cluster.server()}};
  AddActions(cluster.actions(), json);
  SetList(json, "namespaces", cluster.namespaces());
  return json;
}

Json HostJson(const v1::GrantedAccess::Host& host) {
  Json json = {{"host", host.host()}, {"port", host.port()}};
  SetList(json, "methods", host.methods());
  SetList(json, "needApproval", host.approve_methods());
  SetList(json, "paths", host.path_prefixes());
  return json;
}

bool Matches(const Json& entry, const std::string& filter) {
  if (entry.contains("ids") && Matches(entry["ids"], filter)) return true;
  return std::ranges::any_of(entry, [&filter](const Json& value) {
    return value.is_string() && absl::StrContains(absl::AsciiStrToLower(value.get<std::string>()),
                                                  absl::AsciiStrToLower(filter));
  });
}

// Adds to a result those entries of each list that were selected and that fit.
class Lists {
 public:
  Lists(const AccessSelection& selection, Json& result) : selection_(selection), result_(result) {}

  template <typename Items, typename Convert>
  void Add(const char* key, const Items& items, Convert convert) {
    size_t bytes = 0;
    for (const auto& item : items) {
      Json entry = convert(item);
      if (!Matches(entry, selection_.filter)) continue;
      const bool is_first = bytes == 0;
      bytes += DumpJson(entry).size() + 1;
      if (selection_.all || is_first || bytes <= kMaxListBytes) {
        result_[key].push_back(std::move(entry));
      } else {
        omitted_[key] = omitted_.value(key, size_t{0}) + 1;
      }
    }
  }

  const Json& omitted() const { return omitted_; }

 private:
  const AccessSelection& selection_;
  Json& result_;
  Json omitted_ = Json::object();
};

void AddTools(const v1::GrantedAccess& granted, Json& json) {
  std::vector<std::string> installed;
  Json missing;
  for (const v1::HostTool& tool : granted.tools()) {
    if (tool.path().empty()) {
      missing[tool.name()] = HowToInstall(tool.name());
    } else {
      installed.push_back(tool.name());
    }
  }
  SetList(json, "tools", installed);
  if (!missing.empty()) json["missingTools"] = std::move(missing);
}

}  // namespace

Json ToJson(const AccessOverview& overview, const AccessSelection& selection) {
  const v1::GrantedAccess& granted = overview.granted;
  Json json = {{"grant", granted.grant()}, {"aws", AwsJson(overview)}};
  Lists lists(selection, json);
  lists.Add("accounts", granted.accounts(), AccountsJson);
  lists.Add("profiles", overview.profiles, ProfileJson);
  lists.Add("contexts", overview.contexts,
            [&overview](const ContextSummary& context) { return ContextJson(context, overview); });
  lists.Add("clusters", granted.clusters(), ClusterJson);
  lists.Add("hosts", granted.hosts(), HostJson);
  SetList(json, "prometheus", granted.prometheus_urls());
  SetList(json, "loki", granted.loki_urls());
  SetList(json, "mcpServers", overview.mcp_servers);
  SetList(json, "mcpToolsNeedApproval", granted.approve_tools());
  SetList(json, "approvers", granted.approvers());
  SetList(json, "languages", granted.languages());
  AddTools(granted, json);
  SetList(json, "backends", granted.backends());
  json["timeoutSeconds"] = granted.timeout_seconds();
  SetList(json, "problems", overview.problems);
  if (!lists.omitted().empty()) json["omitted"] = lists.omitted();
  return json;
}

}  // namespace sandy::client
