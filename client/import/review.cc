#include "client/import/review.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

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

std::string Limits(const ServerConfig& server) {
  std::string text = absl::StrCat(server.max_concurrent_calls, " call(s) at a time");
  if (server.calls_per_minute > 0) {
    absl::StrAppend(&text, ", ", server.calls_per_minute, " a minute");
  }
  if (server.timeout_ms > 0) absl::StrAppend(&text, ", ", server.timeout_ms, " ms each");
  if (server.max_retries) absl::StrAppend(&text, ", ", *server.max_retries, " retries");
  return text;
}

std::string Origin(const ServerConfig& server) {
  if (!server.url.empty()) {
    const bool encrypted = absl::StartsWith(server.url, "https:");
    return Detail("remote", server.url + (encrypted ? ", which sees every call"
                                                    : ", which sees every call, unencrypted")) +
           Detail("token",
                  server.token_variable.empty() ? "none" : "your $" + server.token_variable);
  }
  std::string text =
      server.package.empty()
          ? Detail("program",
                   Word(server.program) + " (a program of this host, not a pinned package)")
          : Detail("package",
                   server.package + (server.bin.empty() ? "" : ", binary " + Word(server.bin)));
  if (!server.args.empty()) text += Detail("args", Words(server.args, " "));
  for (const Variable& variable : server.env) text += Detail("env", Describe(variable));
  text += Detail("hosts",
                 server.hosts.empty() ? "none (--allow-host gives it one)" : Words(server.hosts));
  return text + Detail("paths", Words(server.paths));
}

size_t Exposed(const ServerConfig& server) {
  return std::max(server.capabilities.size(), server.allowed_tools.size());
}

Json ToJson(const ServerConfig& server) {
  Json json = {{"name", server.name},
               {"transport", server.transport},
               {"allowedTools", server.allowed_tools},
               {"exposedCount", Exposed(server)}};
  if (!server.url.empty()) {
    json["url"] = server.url;
    if (!server.token_variable.empty()) json["tokenVariable"] = server.token_variable;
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
  return json;
}

}  // namespace

std::string ReviewText(const Review& review) {
  const auto& [source, sha256, proposal, options, plan] = review;
  std::string text = "Sandy import\n" + Line("source", source.name);
  if (!source.final_url.empty()) text += Line("found at", source.final_url);
  text += Line("format", proposal.from_registry
                             ? "MCP Registry server.json (converted; you named the tools)"
                             : "Sandy manifest");
  text += Line("sha256", sha256) + "  servers:\n";
  for (const ServerConfig& server : plan.servers) {
    absl::StrAppend(&text, "    • ", server.name, " (", server.transport, ") — allows ",
                    Visible(Words(server.allowed_tools)), " of ", Exposed(server), " exposed\n",
                    Origin(server), Detail("limits", Limits(server)));
  }
  const bool named = std::ranges::all_of(plan.servers, [&review](const ServerConfig& server) {
    return review.options.tools.contains(server.name) || review.options.tools.contains("");
  });
  text +=
      Line("allowlist", named                    ? "as set by --tools"
                        : proposal.from_registry ? "as you answered"
                                                 : "the file's own, except where --tools sets it");
  if (!plan.new_hosts.empty()) {
    text += Line("network", "adds " + Words(plan.new_hosts) + " to sandbox.allowed_network");
  }
  for (const std::string& note : plan.notes) text += Line("note", note);
  return text;
}

std::string OutcomeText(const Review& review, const std::string& staged, bool applied) {
  const std::string missing = MissingFlags(review.plan);
  return Line("staged", staged) +
         Line("applied", applied ? "yes (config updated and validated; `sandyctl check` starts it)"
                                 : absl::StrCat("no (to apply, add --apply",
                                                missing.empty() ? "" : " ", missing, ")"));
}

std::string OutcomeJson(const Review& review, const std::string& staged, bool applied) {
  Json servers = Json::array();
  for (const ServerConfig& server : review.plan.servers) servers.push_back(ToJson(server));
  Json json = {{"staged", staged},
               {"hash", review.sha256},
               {"source", review.source.name},
               {"format", review.proposal.from_registry ? "registry" : "manifest"},
               {"applied", applied}};
  if (!review.source.final_url.empty()) json["finalUrl"] = review.source.final_url;
  json["review"] = {{"servers", servers},
                    {"networkLines", review.plan.new_hosts},
                    {"envNames", review.plan.variables},
                    {"unallowedHosts", review.plan.unallowed_hosts},
                    {"unallowedEnvNames", review.plan.unallowed_variables},
                    {"notes", review.plan.notes}};
  return client::DumpJson(json);
}

}  // namespace sandy::importer
