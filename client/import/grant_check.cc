#include "client/import/grant_check.h"

#include <re2/re2.h>

#include <map>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "client/config/headers.h"
#include "client/config/mcp_config.h"
#include "client/config/values.h"
#include "client/import/names.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

// Each of sandyd's refusals ends with this and then, after a colon, with what would allow it.
constexpr absl::string_view kRemedyMark = "; an operator can ";

// A refusal quotes names from the file, and the operator will paste these lines. So only a line of
// a known form is passed on, and no name in it can be a pattern or end its quotes.
constexpr LazyRE2 kMcpListLine = {R"re([a-z' ]+: mcp \{ (\w+): ("[^"\\*]+") \})re"};
constexpr LazyRE2 kMcpRemoteLine = {
    R"re([a-z' ]+: mcp \{ (remote \{ host: "[^"\\*]+" port: \d+ \}) \})re"};
constexpr LazyRE2 kGrantLine = {
    R"re([a-z' ]+: (egress \{ host: "[^"\\]+" port: \d+ \}|backends: \w+))re"};

// Collects remedies into one `mcp` block, since a grant can have only one.
class PolicyLines {
 public:
  // Gives the refusal without its remedy, or all of it if that is not understood.
  std::string Add(const std::string& refusal) {
    const std::vector<std::string> parts = absl::StrSplit(refusal, kRemedyMark);
    if (parts.size() != 2) return refusal;
    std::string line;
    std::string value;
    if (RE2::FullMatch(parts[1], *kMcpListLine, &line, &value)) {
      config::AddOnce(lists_[line], value);
    } else if (absl::EndsWith(parts[0], "\" lists no tools")) {
      config::AddOnce(lists_["tools"], "\"*\"");
    } else if (RE2::FullMatch(parts[1], *kMcpRemoteLine, &line)) {
      config::AddOnce(remotes_, line);
    } else if (RE2::FullMatch(parts[1], *kGrantLine, &line)) {
      config::AddOnce(outer_, line);
    } else {
      return refusal;
    }
    return parts[0];
  }

  std::vector<std::string> Lines() const {
    std::vector<std::string> lines = outer_;
    if (lists_.empty() && remotes_.empty()) return lines;
    lines.emplace_back("mcp {");
    for (const auto& [field, values] : lists_) {
      const std::string all = absl::StrJoin(values, ", ");
      lines.push_back(absl::StrCat("  ", field, ": ", values.size() > 1 ? "[" + all + "]" : all));
    }
    for (const std::string& remote : remotes_) lines.push_back("  " + remote);
    lines.emplace_back("}");
    return lines;
  }

 private:
  std::vector<std::string> outer_;
  std::map<std::string, std::vector<std::string>> lists_;
  std::vector<std::string> remotes_;
};

// sandyd needs to see that there is a value, and not which.
client::Environment WithDummySecrets(const config::Config& config) {
  client::Environment environment = client::CurrentEnvironment();
  for (const config::ServerConfig& server : config.servers) {
    for (const config::Variable& variable : server.env)
      environment[variable.reference] = "withheld";
    for (const std::string& name : config::VariablesSentFor(server)) environment[name] = "withheld";
  }
  return environment;
}

}  // namespace

GrantCheck ReadVerdicts(const std::vector<v1::McpServerStatus>& verdicts) {
  GrantCheck check;
  PolicyLines lines;
  for (const v1::McpServerStatus& server : verdicts) {
    const auto add = [&](absl::string_view problem) {
      check.problems.push_back(absl::StrCat(server.name(), ": ", problem));
    };
    if (!server.error().empty()) check.refused.insert(server.name());
    for (const absl::string_view refusal :
         absl::StrSplit(server.error(), '\n', absl::SkipEmpty())) {
      add(lines.Add(Printable(refusal)));
    }
    for (const std::string& withheld : server.withheld()) add(lines.Add(Printable(withheld)));
    std::vector<std::string> tools;
    for (const v1::McpTool& tool : server.tools()) {
      lines.Add(Printable(tool.reason()));
      tools.push_back(tool.name());
    }
    if (!tools.empty()) add("the grant's tools do not include " + Abridged(tools));
  }
  check.policy_lines = lines.Lines();
  return check;
}

GrantCheck CheckGrant(const client::Daemon& daemon, config::Config config, const Options& options) {
  // Such a server also gets the hosts that the config has for others, but has no need of them.
  for (config::ServerConfig& server : config.servers) {
    if (server.has_all_hosts) server.hosts = options.hosts;
  }
  std::vector<std::string> notes;
  const absl::StatusOr<v1::McpConfig> sent =
      config::ToMcpConfig(config, /*offline=*/false, &notes, WithDummySecrets(config));
  std::vector<v1::McpServerStatus> verdicts;
  const auto listen = [&verdicts](const v1::InspectEvent& event) {
    if (event.has_server()) verdicts.push_back(event.server());
  };
  const absl::Status asked = sent.ok() ? daemon.PlanServers(*sent, listen) : sent.status();
  if (asked.ok()) {
    GrantCheck check = ReadVerdicts(verdicts);
    check.problems.insert(check.problems.end(), notes.begin(), notes.end());
    return check;
  }
  if (!absl::IsPermissionDenied(asked) && !absl::IsInvalidArgument(asked)) {
    return {.unchecked = Printable(asked.message())};
  }
  // sandyd refuses the user, the back end or the config as a whole.
  PolicyLines lines;
  GrantCheck check = {.problems = {lines.Add(Printable(asked.message()))}};
  check.policy_lines = lines.Lines();
  for (const config::ServerConfig& server : config.servers) check.refused.insert(server.name);
  return check;
}

}  // namespace sandy::importer
