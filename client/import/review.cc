#include "client/import/review.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "client/config/headers.h"
#include "client/import/hints.h"
#include "lib/base/file.h"

namespace sandy::importer {
namespace {

using client::Json;
using config::ServerConfig;
using config::Variable;

std::string Line(absl::string_view label, absl::string_view text) {
  return absl::StrFormat("  %-8s %s\n", absl::StrCat(label, ":"), Visible(text));
}

std::string Detail(absl::string_view label, absl::string_view text) {
  return "    " + Line(label, text);
}

// Quotes `word` unless it is plain, so that its end is unambiguous.
std::string Word(const std::string& word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("-_./:@=*[]", c);
  });
  return plain ? word : client::DumpJson(word);
}

std::string Words(const std::vector<std::string>& words, absl::string_view separator = ", ") {
  if (words.empty()) return "none";
  return absl::StrJoin(words, separator,
                       [](std::string* out, const std::string& word) { *out += Word(word); });
}

bool CanLoadCode(absl::string_view name) {
  const auto prefixes = {"NODE_OPTIONS", "NODE_PATH", "LD_", "PATH", "PYTHON", "BASH_ENV"};
  return std::ranges::any_of(prefixes,
                             [name](const char* start) { return absl::StartsWith(name, start); });
}

std::string Describe(const Variable& variable) {
  const bool literal = variable.reference.empty();
  std::string text = absl::StrCat(variable.name, " = ",
                                  literal ? Word(variable.literal) : "your $" + variable.reference);
  if (!variable.hosts.empty()) {
    absl::StrAppend(&text, ", as a placeholder that works only at ", Words(variable.hosts));
  } else if (!literal) {
    absl::StrAppend(&text, ", which the server can read");
  }
  if (CanLoadCode(variable.name)) absl::StrAppend(&text, " (this can change what code runs)");
  return text;
}

// Empty if the entry sets none.
std::string Limits(const ServerConfig& server) {
  std::vector<std::string> limits;
  if (server.max_concurrent_calls != config::Config().max_concurrent_calls) {
    limits.push_back(absl::StrCat(server.max_concurrent_calls, " call(s) at a time"));
  }
  if (server.calls_per_minute > 0) {
    limits.push_back(absl::StrCat(server.calls_per_minute, " a minute"));
  }
  if (server.timeout_ms > 0) limits.push_back(absl::StrCat(server.timeout_ms, " ms each"));
  if (server.max_retries) limits.push_back(absl::StrCat(*server.max_retries, " retries"));
  return absl::StrJoin(limits, ", ");
}

std::string RemoteDetails(const ServerConfig& server) {
  const bool encrypted = absl::StartsWith(server.url, "https:");
  std::string text =
      Detail("remote", server.url + (encrypted ? ", which sees every call"
                                               : ", which sees every call, unencrypted"));
  for (const std::string& sent : config::DescribeCredentials(server)) text += Detail("sends", sent);
  return text;
}

std::string ProcessDetails(const ServerConfig& server) {
  std::string text =
      server.package.empty()
          ? Detail("program",
                   Word(server.program) + " (a program of this host, not a pinned package)")
          : Detail("package",
                   server.package + (server.bin.empty() ? "" : ", binary " + Word(server.bin)));
  if (!server.args.empty()) text += Detail("args", Words(server.args, " "));
  for (const Variable& variable : server.env) text += Detail("env", Describe(variable));
  for (const std::string& read : DescribeCloudAccess(server)) text += Detail("reads", read);
  text += Detail("hosts",
                 server.hosts.empty() ? "none (--allow-host gives it one)" : Words(server.hosts));
  return server.paths.empty() ? text : text + Detail("paths", Words(server.paths));
}

// How many tools it has, or zero if neither it nor its entry has said.
size_t Exposed(const ServerConfig& server, const Proposal& proposal) {
  const auto asked = proposal.offered.find(server.name);
  return asked != proposal.offered.end() ? asked->second : server.capabilities.size();
}

std::vector<std::string> NotesOn(const ServerConfig& server, const Proposal& proposal) {
  std::vector<std::string> notes = HintsFor(server, proposal);
  if (const auto own = proposal.notes.find(server.name); own != proposal.notes.end()) {
    notes.insert(notes.begin(), own->second.begin(), own->second.end());
  }
  return notes;
}

// For --json, and for people.
std::pair<const char*, const char*> FormatNames(const Review& review) {
  if (review.source.is_typed) return {"command", ""};
  if (review.proposal.format == Format::kEditor) return {"editor", "an editor's MCP settings"};
  if (review.proposal.format == Format::kRegistry) return {"registry", "MCP Registry server.json"};
  return {"manifest", "Sandy manifest"};
}

Json ToJson(const ServerConfig& server, const Proposal& proposal) {
  Json json = {{"name", server.name},
               {"transport", server.transport},
               {"allowedTools", server.allowed_tools},
               {"exposedCount", std::max(Exposed(server, proposal), server.allowed_tools.size())}};
  if (!server.url.empty()) {
    json["url"] = server.url;
    if (!server.token_variable.empty()) json["tokenVariable"] = server.token_variable;
    json["sends"] = config::DescribeCredentials(server);
    return json;
  }
  json[server.package.empty() ? "program" : "package"] = server.package + server.program;
  json["args"] = server.args;
  json["env"] = Json::array();
  for (const Variable& variable : server.env) {
    const bool literal = variable.reference.empty();
    json["env"].push_back({{"name", variable.name},
                           {literal ? "value" : "from", variable.literal + variable.reference},
                           {"boundTo", variable.hosts}});
  }
  json["hosts"] = server.hosts;
  json["paths"] = server.paths;
  json["reads"] = DescribeCloudAccess(server);
  return json;
}

}  // namespace

std::string ServerText(const ServerConfig& server, const Proposal& proposal) {
  std::string text = absl::StrCat("    • ", server.name, " (", server.transport, ") — ");
  if (server.allowed_tools.empty()) {
    text += "no tools chosen yet";
  } else {
    text += "allows " + Visible(Words(server.allowed_tools));
  }
  if (const size_t count = Exposed(server, proposal); count > 0) {
    absl::StrAppend(&text, " of ", count, " exposed");
  }
  absl::StrAppend(&text, "\n", server.url.empty() ? ProcessDetails(server) : RemoteDetails(server));
  if (const std::string limits = Limits(server); !limits.empty()) text += Detail("limits", limits);
  for (const std::string& note : NotesOn(server, proposal)) text += Detail("note", note);
  return text;
}

std::string GrantText(const GrantCheck& grant) {
  if (!grant.unchecked.empty()) return Line("grant", "not checked: " + grant.unchecked);
  if (grant.problems.empty()) return Line("grant", "allows this");
  std::string text =
      Line("grant", grant.refused.empty() ? "withholds some of this" : "REFUSES this");
  for (const std::string& problem : grant.problems) {
    absl::StrAppend(&text, "    ", Visible(problem), "\n");
  }
  if (grant.policy_lines.empty()) return text;
  text += "    An operator can add these lines to the grant, which may have only one mcp block:\n";
  for (const std::string& line : grant.policy_lines) {
    absl::StrAppend(&text, "      ", Visible(line), "\n");
  }
  return text;
}

std::string ReviewText(const Review& review) {
  const auto& [source, sha256, proposal, plan, grant, target] = review;
  std::string text = "Sandy import\n" + Line("source", source.name);
  if (!source.final_url.empty()) text += Line("found at", source.final_url);
  if (!source.is_typed) text += Line("format", FormatNames(review).second) + Line("sha256", sha256);
  text += "  servers:\n";
  for (const ServerConfig& server : plan.config.servers) text += ServerText(server, proposal);
  for (const auto& [name, why] : proposal.skipped) {
    text += Line("skipped", absl::StrCat(name, ": ", why));
  }
  if (target.is_new) {
    text += Line("config", absl::StrCat("creates ", target.config.path, " and ",
                                        BaseName(target.config.manifest_path)));
  }
  if (!plan.new_hosts.empty()) {
    text += Line("network", "adds " + Words(plan.new_hosts) + " to sandbox.allowed_network");
  }
  if (!plan.new_paths.empty()) {
    text += Line("folders", "adds " + Words(plan.new_paths) + " to sandbox.allowed_paths");
  }
  for (const std::string& note : plan.notes) text += Line("note", note);
  return text + GrantText(grant);
}

std::string OutcomeText(const Review& review, const std::string& staged, bool applied) {
  const Plan& plan = review.plan;
  if (applied) {
    const std::vector<std::string> steps =
        NextSteps(plan, review.proposal, client::CurrentEnvironment());
    return Line("applied", "yes; next, " + absl::StrJoin(steps, ", then "));
  }
  const std::string missing = MissingFlags(plan);
  const bool is_open = std::ranges::any_of(
      plan.config.servers, [](const auto& server) { return server.allowed_tools.empty(); });
  return Line("staged", staged) +
         Line("applied", absl::StrCat("no (to apply, add --apply", missing.empty() ? "" : " ",
                                      missing, is_open ? ", and --all-tools or --tools" : "", ")"));
}

std::string OutcomeJson(const Review& review, const std::string& staged, bool applied) {
  const auto& [source, sha256, proposal, plan, grant, target] = review;
  Json servers = Json::array();
  std::vector<std::string> notes;
  for (const ServerConfig& server : plan.config.servers) {
    servers.push_back(ToJson(server, proposal));
    for (const std::string& note : NotesOn(server, proposal)) {
      notes.push_back(absl::StrCat(server.name, ": ", note));
    }
  }
  notes.insert(notes.end(), plan.notes.begin(), plan.notes.end());
  Json skipped = Json::array();
  for (const auto& [name, why] : proposal.skipped) {
    skipped.push_back({{"name", name}, {"reason", why}});
  }
  Json json = {{"staged", staged},      {"hash", sha256},
               {"source", source.name}, {"format", FormatNames(review).first},
               {"applied", applied},    {"createdConfig", applied && target.is_new}};
  if (!source.final_url.empty()) json["finalUrl"] = source.final_url;
  json["review"] = {{"servers", servers},
                    {"skipped", skipped},
                    {"networkLines", plan.new_hosts},
                    {"envNames", plan.variables},
                    {"unallowedHosts", plan.unallowed_hosts},
                    {"unallowedEnvNames", plan.unallowed_variables},
                    {"missingFlags", MissingFlags(plan)},
                    {"notes", notes}};
  const bool is_checked = grant.unchecked.empty();
  json["grant"] = {{"checked", is_checked},
                   {"allowed", is_checked && grant.problems.empty()},
                   {"problems", is_checked ? grant.problems : std::vector{grant.unchecked}},
                   {"policyLines", grant.policy_lines}};
  return client::DumpJson(json);
}

}  // namespace sandy::importer
