#include "client/import/hints.h"

#include <filesystem>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "client/config/headers.h"
#include "client/config/values.h"
#include "client/import/names.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

using config::ServerConfig;

// The flag that would let a server use this value, if it is a URL or a path that it cannot reach.
std::string FlagToReach(const std::string& value, const ServerConfig& server) {
  if (const absl::StatusOr<std::string> host = config::HostOfUrl(value); host.ok()) {
    if (config::CoversHost(server.hosts, *host)) return "";
    return "--allow-host " + ShellQuote(absl::StripSuffix(*host, ":443"));
  }
  std::error_code absent;
  if (!absl::StartsWith(value, "/") || absl::StartsWith(value, "/usr/") ||
      !std::filesystem::exists(value, absent) || config::CoversPath(server.paths, value)) {
    return "";
  }
  return "--allow-path " +
         ShellQuote(std::filesystem::is_directory(value, absent) ? value : DirName(value));
}

std::vector<std::string> FlagsToReach(const ServerConfig& server) {
  std::vector<std::string> flags;
  for (const std::string& argument : server.args) {
    const size_t start = absl::StartsWith(argument, "-") ? argument.find('=') + 1 : 0;
    config::AddOnce(flags, FlagToReach(argument.substr(start), server));
  }
  for (const config::Variable& variable : server.env) {
    config::AddOnce(flags, FlagToReach(variable.literal, server));
  }
  std::erase(flags, "");
  return flags;
}

}  // namespace

std::vector<std::string> HintsFor(const ServerConfig& server, const Proposal& proposal) {
  std::vector<std::string> hints;
  std::vector<std::string> replaced = config::VariablesSentFor(server);
  const bool lacks_login = !server.url.empty() && replaced.empty() && !server.oauth;
  for (const config::Variable& variable : server.env) replaced.push_back(variable.reference);
  std::erase_if(replaced, [&proposal](const std::string& name) {
    return !config::Contains(proposal.replacements, name);
  });
  if (!replaced.empty()) {
    hints.push_back("a secret or placeholder in the source was not copied, so you supply " +
                    Abridged(replaced));
  }
  if (const std::vector<std::string> flags = FlagsToReach(server); !flags.empty()) {
    hints.push_back("it may need " + Abridged(flags));
  }
  if (lacks_login && !proposal.offered.contains(server.name)) {
    hints.emplace_back("if it needs a login, add --oauth, or --allow-env NAME for a token");
  }
  return hints;
}

std::vector<std::string> NextSteps(const Plan& plan, const Proposal& proposal,
                                   const client::Environment& environment) {
  std::vector<std::string> steps;
  std::vector<std::string> unset = plan.variables;
  std::erase_if(unset, [&environment](const std::string& name) {
    return !client::Variable(environment, name).empty();
  });
  if (!unset.empty()) steps.push_back("export " + absl::StrJoin(unset, ", "));
  for (const ServerConfig& server : plan.config.servers) {
    // One that has listed its tools has its login.
    if (server.oauth && !proposal.offered.contains(server.name)) {
      steps.push_back(absl::StrCat("run `sandyctl login ", server.name, "`"));
    }
  }
  steps.emplace_back("run `sandyctl check`");
  return steps;
}

}  // namespace sandy::importer
