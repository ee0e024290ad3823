#include "client/import/plan.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "client/config/manifest.h"
#include "client/config/values.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

using client::Json;
using client::StringMember;
using config::Field;
using config::ServerConfig;

// Every host that the entries name. One that this misses is not added, so the entry fails to load.
std::vector<std::string> HostsIn(const Field& manifest) {
  std::vector<std::string> hosts;
  for (const Field& entry : manifest["servers"].Items(kMaxServers)) {
    for (const Field& url : {entry["url"], entry["auth"]["token_url"]}) {
      if (const auto remote = config::HostOfUrl(url.Text()); remote.ok()) hosts.push_back(*remote);
    }
    std::vector<Field> lists = entry["secret_hosts"].Members();
    lists.insert(lists.begin(), entry["allowed_network"]);
    for (const Field& list : lists) {
      for (std::string& host : config::ReadHosts(list)) hosts.push_back(std::move(host));
    }
  }
  return hosts;
}

// The config's lists are shared, so existing servers may gain a new host or folder too.
void WarnOfSharing(const config::Config& config, bool ServerConfig::* has_all,
                   const std::vector<std::string>& added, absl::string_view key, Plan& plan) {
  std::vector<std::string> names;
  for (const ServerConfig& server : config.servers) {
    if (server.*has_all) names.push_back(server.name);
  }
  if (added.empty() || names.empty()) return;
  plan.notes.push_back(absl::StrCat(absl::StrJoin(names, ", "), " can then reach ",
                                    Printable(absl::StrJoin(added, ", ")),
                                    " too: an entry with no ", key, " gets all the config's"));
}

// Adds a request unless the user has agreed to it, and gives whether it did.
bool AddRequest(const Proposal& proposal, Request request, Plan& plan) {
  if (proposal.agreed.contains(request.question)) return false;
  plan.requests.push_back(std::move(request));
  return true;
}

void PlanNewHosts(const Proposal& proposal, const Field& manifest, const Options& options,
                  Plan& plan) {
  const auto add_host = [&plan](const std::string& host) {
    if (config::CoversHost(plan.config.allowed_network, host)) return false;
    plan.config.allowed_network.push_back(host);
    plan.new_hosts.push_back(host);
    return true;
  };
  for (const std::string& host : options.hosts) add_host(host);
  for (const std::string& host : HostsIn(manifest)) {
    if (plan.new_hosts.size() >= config::kMaxListItems) {
      return manifest.Fail(absl::StrCat("it names ", config::kMaxListItems, " hosts or more"));
    }
    const Request request = {"--allow-host " + ShellQuote(host),
                             absl::StrCat("Add ", host, " to your config's allowed_network?")};
    if (add_host(host) && AddRequest(proposal, request, plan)) plan.unallowed_hosts.push_back(host);
  }
}

// Asks for each server separately, so that the user sees who would get the value.
void PlanVariables(const Proposal& proposal, const Options& options, Plan& plan) {
  for (const Json& entry : proposal.manifest.at("servers")) {
    std::string recipient = Visible(StringMember(entry, IsStdio(entry) ? "name" : "url"));
    const std::string token_url = StringMember(entry.value("auth", Json()), "token_url");
    if (!token_url.empty()) absl::StrAppend(&recipient, " and to ", Visible(token_url));
    for (const std::string& name : ReferencesOf(entry)) {
      config::AddOnce(plan.variables, name);
      const Request request = {"--allow-env " + name,
                               absl::StrCat("Give your $", name, " to ", recipient, "?")};
      if (!options.variables.contains(name) && AddRequest(proposal, request, plan)) {
        config::AddOnce(plan.unallowed_variables, name);
      }
    }
  }
}

bool HasOpenTools(const Json& entry) { return entry.value("allowed_tools", Json()).is_null(); }

// An entry loads only if it allows some tool.
Json WithSomeTools(Json manifest) {
  for (Json& entry : manifest["servers"]) {
    if (!HasOpenTools(entry)) continue;
    entry.erase("capabilities");
    entry["allowed_tools"] = Json::array({"unchosen"});
  }
  return manifest;
}

}  // namespace

absl::StatusOr<Plan> MakePlan(const Proposal& proposal, const config::Config& config,
                              const Options& options) {
  Plan plan = {.config = config};
  plan.config.servers.clear();
  plan.config.notes.clear();
  for (const std::string& path : options.paths) {
    if (config::CoversPath(plan.config.allowed_paths, path)) continue;
    plan.config.allowed_paths.push_back(path);
    plan.new_paths.push_back(path);
  }
  const Json loadable = WithSomeTools(proposal.manifest);
  const Field manifest(loadable);
  PlanNewHosts(proposal, manifest, options, plan);
  if (manifest.status().ok()) config::ReadManifest(manifest, plan.config);
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kPermissionDenied, manifest.status()));

  PlanVariables(proposal, options, plan);
  for (size_t i = 0; i < plan.config.servers.size(); ++i) {
    ServerConfig& server = plan.config.servers[i];
    if (HasOpenTools(proposal.manifest.at("servers").at(i))) server.allowed_tools.clear();
    for (const Request& read : UnallowedReads(server, options.flags)) {
      AddRequest(proposal, read, plan);
    }
  }
  plan.notes = plan.config.notes;
  WarnOfSharing(config, &ServerConfig::has_all_hosts, plan.new_hosts, "allowed_network", plan);
  WarnOfSharing(config, &ServerConfig::has_all_paths, plan.new_paths, "allowed_paths", plan);
  return plan;
}

absl::Status SkipUnloadable(const config::Config& config, const Options& options,
                            Proposal& proposal) {
  if (proposal.format == Format::kManifest) return absl::OkStatus();
  const Json entries = proposal.manifest["servers"];
  for (const Json& entry : entries) {
    Proposal alone;
    alone.manifest["servers"].push_back(entry);
    const absl::Status loaded = MakePlan(alone, config, options).status();
    if (loaded.ok()) continue;
    // The user wrote no such list.
    const absl::string_view fault = absl::StripPrefix(loaded.message(), "servers[0].");
    RETURN_IF_ERROR(proposal.Skip(StringMember(entry, "name"), absl::Status(loaded.code(), fault)));
  }
  return absl::OkStatus();
}

std::string MissingFlags(const Plan& plan) {
  std::vector<std::string> flags;
  for (const Request& request : plan.requests) config::AddOnce(flags, request.flag);
  return absl::StrJoin(flags, " ");
}

absl::Status SeekConsent(const Plan& plan, const Ask& ask, Proposal& proposal) {
  for (const Request& request : plan.requests) {
    if (!Confirm(ask, request.question)) {
      return absl::PermissionDeniedError(
          "a file cannot grant itself hosts, secrets or accounts, so nothing was changed. To allow "
          "what it asks for, add: " +
          MissingFlags(plan));
    }
    proposal.agreed.insert(request.question);
  }
  return absl::OkStatus();
}

}  // namespace sandy::importer
