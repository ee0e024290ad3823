#include "client/import/plan.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "client/config/manifest.h"
#include "client/config/values.h"

namespace sandy::importer {
namespace {

using config::Field;
using config::ServerConfig;

// Every host that the entries name. One that this misses is not added, so the entry fails to load.
std::vector<std::string> HostsIn(const Field& manifest) {
  std::vector<std::string> hosts;
  for (const Field& entry : manifest["servers"].Items(kMaxServers)) {
    if (const auto remote = config::HostOfUrl(entry["url"].Text()); remote.ok()) {
      hosts.push_back(*remote);
    }
    std::vector<Field> lists = entry["secret_hosts"].Members();
    lists.insert(lists.begin(), entry["allowed_network"]);
    for (const Field& list : lists) {
      for (std::string& host : config::ReadHosts(list)) hosts.push_back(std::move(host));
    }
  }
  return hosts;
}

// The config's allowed_network is shared, so existing servers may gain a new host too. Warn of
// that.
void WarnOfSharedHosts(const config::Config& config, Plan& plan) {
  std::vector<std::string> names;
  for (const ServerConfig& server : config.servers) {
    if (server.has_all_hosts) names.push_back(server.name);
  }
  if (plan.new_hosts.empty() || names.empty()) return;
  plan.notes.push_back(absl::StrCat(
      absl::StrJoin(names, ", "), " can then reach ", absl::StrJoin(plan.new_hosts, ", "),
      " too: an entry with no allowed_network gets all the config's"));
}

std::string Recipients(const Plan& plan, const std::string& variable) {
  std::vector<std::string> names;
  for (const ServerConfig& server : plan.servers) {
    if (server.token_variable == variable) {
      names.push_back(server.url);
    } else if (std::ranges::count(server.env, variable, &config::Variable::reference) > 0) {
      names.push_back(server.name);
    }
  }
  return names.empty() ? "this server" : absl::StrJoin(names, ", ");
}

}  // namespace

absl::StatusOr<Plan> MakePlan(const Proposal& proposal, const config::Config& config,
                              const Options& options) {
  Plan plan = {.variables = ReferencesIn(proposal.manifest), .notes = proposal.notes};
  config::Config trial = {.allowed_paths = config.allowed_paths,
                          .allowed_network = config.allowed_network,
                          .max_concurrent_calls = config.max_concurrent_calls};
  const auto add_host = [&](const std::string& host) {
    if (config::CoversHost(trial.allowed_network, host)) return false;
    trial.allowed_network.push_back(host);
    plan.new_hosts.push_back(host);
    return true;
  };
  for (const std::string& host : options.hosts) add_host(host);
  const Field manifest(proposal.manifest);
  for (const std::string& host : HostsIn(manifest)) {
    if (plan.new_hosts.size() >= config::kMaxListItems) {
      manifest.Fail(absl::StrCat("it names ", config::kMaxListItems, " hosts or more"));
      break;
    }
    if (add_host(host)) plan.unallowed_hosts.push_back(host);
  }
  for (const std::string& name : plan.variables) {
    if (options.variables.contains(name) || name == proposal.answered_variable) continue;
    plan.unallowed_variables.push_back(name);
  }

  if (manifest.status().ok()) config::ReadManifest(manifest, trial);
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kPermissionDenied, manifest.status()));
  plan.servers = std::move(trial.servers);
  plan.notes.insert(plan.notes.end(), trial.notes.begin(), trial.notes.end());
  WarnOfSharedHosts(config, plan);
  return plan;
}

std::string MissingFlags(const Plan& plan) {
  std::vector<std::string> flags;
  for (const std::string& host : plan.unallowed_hosts) {
    const bool shell_would_expand = host.find_first_of("*[") != std::string::npos;
    flags.push_back("--allow-host " + (shell_would_expand ? absl::StrCat("'", host, "'") : host));
  }
  for (const std::string& name : plan.unallowed_variables) flags.push_back("--allow-env " + name);
  return absl::StrJoin(flags, " ");
}

absl::Status SeekConsent(Plan& plan, const Ask& ask) {
  const auto allow_host = [&ask](const std::string& host) {
    return Confirm(ask, absl::StrCat("Add ", host, " to your config's allowed_network?"));
  };
  const auto allow_variable = [&](const std::string& name) {
    return Confirm(ask, absl::StrCat("Give your $", name, " to ", Recipients(plan, name), "?"));
  };
  if (!std::ranges::all_of(plan.unallowed_hosts, allow_host) ||
      !std::ranges::all_of(plan.unallowed_variables, allow_variable)) {
    return absl::PermissionDeniedError(
        "a file cannot grant itself hosts or secrets, so nothing was changed. To allow what it "
        "asks for, add: " +
        MissingFlags(plan));
  }
  plan.unallowed_hosts.clear();
  plan.unallowed_variables.clear();
  return absl::OkStatus();
}

}  // namespace sandy::importer
