#include "sandyctl/sandbox_findings.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "client/runs/checks.h"
#include "lib/base/known_tools.h"

namespace sandy::ctl {
namespace {

using Level = Finding::Level;
using VersionAnswers = std::map<std::string, client::VersionAnswer>;

// Debian's package of each is python3-NAME.
constexpr std::array kPythonPackages = {"boto3", "kubernetes"};

bool HasLanguage(const v1::GrantedAccess& granted, const char* language) {
  return std::ranges::count(granted.languages(), language) > 0;
}

Finding DiagnoseTool(const v1::HostTool& tool, const VersionAnswers& answers) {
  const std::string check = "tool " + tool.name();
  if (tool.path().empty()) {
    std::string fix = HowToInstall(tool.name()) + ".";
    fix.front() = absl::ascii_toupper(fix.front());
    return {check, Level::kWarning, "not installed", fix};
  }
  const auto answer = answers.find(tool.name());
  if (answer == answers.end()) return {check, Level::kOk, tool.path()};
  const auto& [exit_code, said] = answer->second;
  // curl goes on to name each of its libraries.
  if (exit_code == 0) {
    return {check, Level::kOk, absl::StrCat(said.substr(0, said.find(" (")), " at ", tool.path())};
  }
  return {check, Level::kWarning,
          absl::StrCat(tool.path(), " exits with ", exit_code, " in a sandbox: ", said),
          "An operator puts all that it needs under /usr, or in the policy's tools.prefixes."};
}

Finding DiagnosePackage(const std::string& name, const client::VersionAnswer& answer) {
  const std::string check = "python " + name;
  if (answer.exit_code == 0) return {check, Level::kOk, answer.first_line};
  return {check, Level::kWarning,
          answer.exit_code == client::VersionAnswer::kNotFound
              ? "not installed"
              : "python3 could not look for it: " + answer.first_line,
          absl::StrCat("An operator installs it for that python3: `apt install python3-", name,
                       "` for Debian's, or else with its pip.")};
}

}  // namespace

std::vector<Finding> ExamineServers(const client::Daemon& daemon, const v1::GrantedAccess& granted,
                                    const client::RunOptions& options) {
  const absl::StatusOr<std::vector<client::Probe>> probes =
      client::ProbeServers(daemon, granted, options);
  if (!probes.ok() && !HasLanguage(granted, "typescript")) {
    return {{"servers", Level::kSkipped, "this check is TypeScript, which the grant leaves out"}};
  }
  if (!probes.ok()) {
    return {{"servers", Level::kFailure, "the check could not run: " + Message(probes.status()),
             "Do as it says. `sandyctl check baseline` tests the sandbox alone."}};
  }
  std::vector<Finding> findings;
  for (const client::Probe& probe : *probes) {
    findings.push_back({probe.kind, probe.ok ? Level::kOk : Level::kFailure,
                        absl::StrCat(probe.name, ": ", probe.detail), probe.fix});
  }
  return findings;
}

std::vector<Finding> ExamineTools(const client::Daemon& daemon, const v1::GrantedAccess& granted) {
  if (granted.tools().empty()) {
    return {{"tools", Level::kSkipped, "the grant allows neither the shell nor Python"}};
  }
  const absl::StatusOr<VersionAnswers> asked =
      client::AskVersions(daemon, granted, {kPythonPackages.begin(), kPythonPackages.end()});
  const VersionAnswers answers = asked.value_or(VersionAnswers());
  std::vector<Finding> findings;
  bool has_python = false;
  for (const v1::HostTool& tool : granted.tools()) {
    findings.push_back(DiagnoseTool(tool, answers));
    has_python |= tool.name() == "python3" && !tool.path().empty();
  }
  for (const char* name : kPythonPackages) {
    if (has_python && answers.contains(name)) {
      findings.push_back(DiagnosePackage(name, answers.at(name)));
    }
  }
  if (!HasLanguage(granted, "shell")) {
    findings.push_back({"versions", Level::kSkipped, "need the shell, which the grant leaves out"});
  } else if (!asked.ok()) {
    findings.push_back({"versions", Level::kWarning, "no command ran: " + Message(asked.status()),
                        "Do as it says, and try `sandyctl sh -c true`."});
  }
  return findings;
}

}  // namespace sandy::ctl
