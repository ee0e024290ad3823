#include "client/import/user_choices.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "client/config/values.h"
#include "client/import/entry.h"
#include "client/import/pasted.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

using client::Json;
using client::StringMember;

absl::StatusOr<Json*> OnlyServer(Json& servers, absl::string_view flag, const std::string& name) {
  if (servers.size() == 1) return &servers[0];
  return absl::InvalidArgumentError(
      absl::StrCat("no server asks for ", Printable(name), ", so ", flag,
                   " needs one server to give it to; choose it with --server NAME"));
}

absl::Status SetNamedTools(const Options& options, Proposal& proposal) {
  Json& servers = proposal.manifest["servers"];
  std::vector<std::string> names;
  for (const Json& entry : servers) names.push_back(StringMember(entry, "name"));
  std::vector<std::vector<std::string>> chosen(names.size());
  for (const auto& [name, tools] : options.tools) {
    const auto found =
        name.empty() && names.size() == 1 ? names.begin() : std::ranges::find(names, name);
    if (found != names.end()) {
      for (const std::string& tool : tools) config::AddOnce(chosen[found - names.begin()], tool);
    } else if (std::ranges::count(proposal.skipped, name, &Settings::value_type::first) == 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("--tools names the server ", Quote(name), ", and this file has ",
                       Printable(absl::StrJoin(names, ", ")), "; write --tools SERVER=TOOL,TOOL"));
    }
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (chosen[i].empty()) continue;
    if (proposal.format == Format::kRegistry) servers[i]["capabilities"] = chosen[i];
    servers[i]["allowed_tools"] = chosen[i];
  }
  return absl::OkStatus();
}

// A value goes to each server that has the variable, or else to the only server.
absl::Status SetLiteral(const std::string& name, const std::string& value, Json& servers) {
  bool is_set = false;
  for (Json& entry : servers) {
    if (!entry.value("env", Json()).contains(name)) continue;
    entry["env"][name] = value;
    is_set = true;
  }
  if (is_set) return absl::OkStatus();
  ASSIGN_OR_RETURN(Json* const entry, OnlyServer(servers, "--env", name));
  if (!IsStdio(*entry)) return absl::InvalidArgumentError("a remote takes no --env");
  (*entry)["env"][name] = value;
  return absl::OkStatus();
}

void RenameVariable(const std::string& from, const std::string& to, Json& entry) {
  for (const char* key : {"auth", "headers"}) {
    if (!entry.contains(key)) continue;
    for (Json& value : entry[key]) {
      if (!value.is_string()) continue;
      value = absl::StrReplaceAll(value.get<std::string>(), {{Reference(from), Reference(to)}});
    }
  }
}

// The user's own variable takes the place of one whose name the import made up.
absl::Status GiveToRemote(const std::string& name, const Options& options, Proposal& proposal,
                          Json& entry) {
  std::vector<std::string> open = ReferencesOf(entry);
  const bool has_credentials = !open.empty() || !entry.value("auth", Json()).is_null();
  std::erase_if(open, [&](const std::string& variable) {
    return options.variables.contains(variable) ||
           !config::Contains(proposal.replacements, variable);
  });
  if (open.size() == 1) {
    RenameVariable(open[0], name, entry);
    std::ranges::replace(proposal.replacements, open[0], name);
  } else if (!has_credentials) {
    entry["auth"] = BearerAuth(name);
  } else {
    return absl::InvalidArgumentError(absl::StrCat(
        "--allow-env ", name, " has no use, since this remote has its own credentials",
        ReferencesOf(entry).empty() ? "" : ", from ", absl::StrJoin(ReferencesOf(entry), ", ")));
  }
  return absl::OkStatus();
}

// If the user allows a variable that the file does not ask for, passes it to the only server.
absl::Status PassExtraVariables(const Options& options, Proposal& proposal) {
  const std::vector<std::string> asked = ReferencesIn(proposal.manifest);
  for (const auto& [name, hosts] : options.variables) {
    if (config::Contains(asked, name)) continue;
    ASSIGN_OR_RETURN(Json* const entry,
                     OnlyServer(proposal.manifest["servers"], "--allow-env", name));
    if (IsStdio(*entry)) {
      (*entry)["env"][name] = Reference(name);
    } else {
      RETURN_IF_ERROR(GiveToRemote(name, options, proposal, *entry));
    }
  }
  return absl::OkStatus();
}

// The hosts that the user binds a variable to replace any that the file gives.
absl::Status BindVariables(const Options& options, Json& entry) {
  const auto bound_to = [&options](const std::string& variable) {
    const auto found = options.variables.find(variable);
    return found != options.variables.end() ? found->second : std::vector<std::string>();
  };
  const Json env = entry.value("env", Json());
  for (const auto& item : env.items()) {
    const auto hosts = bound_to(ReferencedVariable(StringMember(env, item.key().c_str())));
    if (!hosts.empty()) entry["secret_hosts"][item.key()] = hosts;
  }
  if (IsStdio(entry)) return absl::OkStatus();
  for (const std::string& variable : ReferencesOf(entry)) {
    const std::vector<std::string> hosts = bound_to(variable);
    for (const std::string& url :
         {StringMember(entry, "url"), StringMember(entry.value("auth", Json()), "token_url")}) {
      const absl::StatusOr<std::string> host = config::HostOfUrl(url);
      if (hosts.empty() || !host.ok() || config::CoversHost(hosts, *host)) continue;
      return absl::PermissionDeniedError(absl::StrCat("you bound ", variable, " to ",
                                                      absl::StrJoin(hosts, ", "),
                                                      ", and the file would send it to ", *host));
    }
  }
  return absl::OkStatus();
}

// Adds what the user allows to an entry's own list, which would otherwise exclude it.
void WidenOwnList(const char* key, const std::vector<std::string>& allowed, Json& entry) {
  if (!entry.value(key, Json()).is_array()) return;
  Json& own = entry[key];
  for (const std::string& item : allowed) {
    if (std::find(own.begin(), own.end(), item) == own.end()) own.push_back(item);
  }
}

// A server from an editor's file gets only what the flags name, and not all that the config allows
// its other servers.
void SetOwnLists(const Options& options, Proposal& proposal) {
  Json& servers = proposal.manifest["servers"];
  if (proposal.format != Format::kEditor && servers.size() != 1) return;
  std::vector<std::string> hosts = options.hosts;
  for (const Json& entry : servers) {
    const absl::StatusOr<std::string> remote = config::HostOfUrl(StringMember(entry, "url"));
    std::erase_if(hosts, [&remote](const std::string& host) {
      return remote.ok() && !absl::StartsWith(host, "*") && config::CoversHost({host}, *remote);
    });
  }
  for (Json& entry : servers) {
    if (proposal.format == Format::kEditor && IsStdio(entry)) {
      for (const char* key : {"allowed_network", "allowed_paths"}) entry[key] = Json::array();
    }
    WidenOwnList("allowed_network", hosts, entry);
    WidenOwnList("allowed_paths", options.paths, entry);
  }
}

}  // namespace

absl::Status ApplyUserChoices(const Options& options, Proposal& proposal) {
  Json& servers = proposal.manifest["servers"];
  for (const auto& [name, value] : options.env) RETURN_IF_ERROR(SetLiteral(name, value, servers));
  RETURN_IF_ERROR(PassExtraVariables(options, proposal));
  for (Json& entry : servers) RETURN_IF_ERROR(BindVariables(options, entry));
  SetOwnLists(options, proposal);
  return SetNamedTools(options, proposal);
}

}  // namespace sandy::importer
