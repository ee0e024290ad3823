#include "client/runs/checks.h"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "client/credentials/aws_variables.h"
#include "client/credentials/cluster_access.h"
#include "client/credentials/kubeconfig.h"
#include "client/views/snippet_result.h"
#include "lib/base/known_tools.h"
#include "lib/base/text.h"
#include "proto/damage.h"

namespace sandy::client {
namespace {

// The build wraps each script in a raw string literal.
constexpr const char* kBaselineSource =
#include "checks/baseline.ts.inc"
    ;
constexpr const char* kConnectSource =
#include "checks/connect.ts.inc"
    ;
constexpr const char* kVersionsSource =
#include "checks/versions.sh.inc"
    ;

// These give the arguments of connect.ts.

std::vector<std::string> ServerTargets(const v1::GrantedAccess& granted,
                                       const std::vector<std::string>& contexts) {
  std::vector<std::string> targets;
  const auto add = [&targets](const char* kind, const auto& names) {
    for (const std::string& name : names) targets.push_back(absl::StrCat(kind, ":", name));
  };
  add("kubernetes", contexts);
  add("prometheus", granted.prometheus_urls());
  add("loki", granted.loki_urls());
  return targets;
}

std::vector<std::string> AwsTargets(const v1::GrantedAccess& granted, const RunOptions& options,
                                    const Environment& environment) {
  std::vector<std::string> targets;
  targets.reserve(options.profiles.size());
  for (const std::string& profile : options.profiles) targets.push_back("aws:" + profile);
  const bool has_default = !granted.profiles().empty() || HasKeyVariables(environment) ||
                           !ProfileVariable(environment).second.empty() ||
                           !Variable(environment, kWebIdentityVariable).empty();
  if (targets.empty() && (options.imds_port != 0 || (granted.has_aws() && has_default))) {
    targets.emplace_back("aws:");
  }
  return targets;
}

// The current context, if the grant lists its server.
absl::StatusOr<std::string> GrantedCurrentContext(const v1::GrantedAccess& granted,
                                                  const Environment& environment) {
  const absl::StatusOr<KubeContext> own = LoadKubeContext(environment, "");
  if (!own.ok()) return DefaultContext(granted, environment);
  const KubeContext& context = *own;
  if (ListsCluster(granted, context.cluster.server)) return context.name;
  return absl::PermissionDeniedError(
      absl::StrCat("the grant does not list the server of the current context, ",
                   Quote(context.name), "; name another with kubeContext (--kube-context)"));
}

// With no target at all, the script tries AWS, and so says what is missing.
std::vector<std::string> ConnectTargets(const v1::GrantedAccess& granted, const RunOptions& options,
                                        std::vector<std::string>& warnings) {
  const Environment environment = CurrentEnvironment();
  std::vector<std::string> contexts = options.kube_contexts;
  if (contexts.empty() && !granted.clusters().empty()) {
    const absl::StatusOr<std::string> current = GrantedCurrentContext(granted, environment);
    if (current.ok()) contexts = {*current};
    if (!current.ok()) warnings.push_back("no cluster was checked: " + Message(current.status()));
  }
  std::vector<std::string> targets = AwsTargets(granted, options, environment);
  const std::vector<std::string> servers = ServerTargets(granted, contexts);
  if (targets.empty() && !servers.empty() && granted.has_aws()) {
    warnings.emplace_back("AWS was not checked, as no profile was named");
  }
  targets.insert(targets.end(), servers.begin(), servers.end());
  return targets;
}

// Runs a snippet that needs no session, and gives its stdout.
absl::StatusOr<std::string> StdoutOf(const Daemon& daemon, const char* language, const char* code,
                                     RunOptions options) {
  v1::Snippet snippet;
  snippet.set_language(language);
  snippet.set_code(code);
  std::string printed;
  options.on_output = [&printed](const v1::Output& output) {
    if (output.stream() == v1::Output::STDOUT) printed += output.data();
  };
  const RunReport report = RunSnippet(daemon, /*session=*/"", snippet, options);
  RETURN_IF_ERROR(report.start_error);
  if (Succeeded(report.result())) return printed;
  return absl::AbortedError(ErrorText(report.result(), kInlineOutputBytes));
}

}  // namespace

RunReport RunCheck(const Daemon& daemon, Check check, const RunOptions& options) {
  const bool connect = check == Check::kConnect;
  // If sandyd does not answer, the run will say why.
  const v1::DaemonStatus status = daemon.CheckState().value_or(v1::DaemonStatus());
  for (const std::string& problem : status.state_problems()) {
    if (NeedsRepair(problem)) return NotStarted(absl::DataLossError(problem));
  }
  std::vector<std::string> warnings(status.state_problems().begin(), status.state_problems().end());
  Snapshot snapshot = {.script = connect ? "connect.ts" : "baseline.ts"};
  snapshot.files[snapshot.script] = connect ? kConnectSource : kBaselineSource;
  RunOptions with_targets = options;
  if (connect) {
    const absl::StatusOr<v1::GrantedAccess> granted = daemon.GetAccess();
    if (!granted.ok()) return NotStarted(granted.status());
    with_targets.args = ConnectTargets(*granted, options, warnings);
  }
  RunReport report = RunInNewSession(daemon, snapshot, Lifetime::kTemporary, with_targets);
  report.warnings.insert(report.warnings.end(), warnings.begin(), warnings.end());
  return report;
}

absl::StatusOr<std::vector<Probe>> ProbeServers(const Daemon& daemon,
                                                const v1::GrantedAccess& granted,
                                                RunOptions options) {
  std::vector<Probe> probes;
  options.args = ServerTargets(granted, options.kube_contexts);
  if (options.args.empty()) return probes;
  options.args.emplace_back("--json");
  ASSIGN_OR_RETURN(const std::string printed,
                   StdoutOf(daemon, "typescript", kConnectSource, std::move(options)));
  const Json findings = ParseJson(printed);
  if (!findings.is_array()) return absl::InternalError("the check printed " + Quote(printed));
  for (const Json& found : findings) {
    probes.push_back({.kind = StringMember(found, "kind"),
                      .name = StringMember(found, "name"),
                      .ok = found.contains("ok") && found["ok"] == true,
                      .detail = StringMember(found, "detail"),
                      .fix = StringMember(found, "fix")});
  }
  return probes;
}

absl::StatusOr<std::map<std::string, VersionAnswer>> AskVersions(
    const Daemon& daemon, const v1::GrantedAccess& granted,
    const std::vector<std::string>& packages) {
  RunOptions options;
  for (const KnownTool& known : kKnownTools) {
    const bool installed = std::ranges::any_of(granted.tools(), [&known](const v1::HostTool& tool) {
      return tool.name() == known.name && !tool.path().empty();
    });
    if (installed) options.args.push_back(absl::StrCat(known.name, " ", known.version_arguments));
  }
  for (const std::string& package : packages) options.args.push_back("import " + package);
  ASSIGN_OR_RETURN(const std::string printed,
                   StdoutOf(daemon, "shell", kVersionsSource, std::move(options)));
  std::map<std::string, VersionAnswer> answers;
  for (const absl::string_view line : absl::StrSplit(printed, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits('\t', 2));
    int exit_code = 0;
    if (fields.size() == 3 && absl::SimpleAtoi(fields[1], &exit_code)) {
      answers[fields[0]] = {exit_code, fields[2]};
    }
  }
  return answers;
}

}  // namespace sandy::client
