#include <memory>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/gather/status_view.h"
#include "client/runs/checks.h"
#include "client/views/image.h"
#include "lib/base/text.h"
#include "sandyctl/commands.h"
#include "sandyctl/diagnosis.h"
#include "sandyctl/foreground_run.h"
#include "sandyctl/format.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

struct CheckFlags {
  bool offline = false;
  bool no_progress = false;
  AwsFlags aws;
  std::vector<std::string> kube_contexts;
};

client::Json ToJson(const v1::WarmStatus& warm) {
  return {{"readySandboxes", warm.ready_sandboxes()},
          {"warmingSandboxes", warm.warming_sandboxes()},
          {"checker", warm.checker()},
          {"searcher", warm.searcher()},
          {"memoryBytes", warm.memory_bytes()},
          {"packages", std::vector<std::string>(warm.packages().begin(), warm.packages().end())}};
}

std::string Describe(const v1::WarmStatus& warm) {
  return absl::StrCat(
      warm.ready_sandboxes(), " ready and ", warm.warming_sandboxes(), " warming",
      warm.checker() ? ", the type checker" : "", warm.searcher() ? ", the searcher" : "", "; ",
      FormatBytes(warm.memory_bytes()), warm.packages().empty() ? "" : "; preloading ",
      absl::StrJoin(warm.packages(), ", "));
}

client::Json ToJson(const v1::DaemonStatus& status, const std::string& socket) {
  client::Json backends = client::Json::array();
  for (const v1::BackendStatus& backend : status.backends()) {
    backends.push_back({{"name", backend.name()},
                        {"granted", backend.granted()},
                        {"usable", backend.usable()},
                        {"detail", backend.detail()}});
  }
  return {{"ok", IsReady(status)},
          {"version", status.version()},
          {"socket", socket},
          {"user", status.user()},
          {"uid", status.uid()},
          {"grant", status.grant()},
          {"operator", status.is_operator()},
          {"image", client::ToJson(status.image())},
          {"backends", backends},
          {"lowOnDisk", status.low_on_disk()},
          {"stateProblems", std::vector<std::string>(status.state_problems().begin(),
                                                     status.state_problems().end())},
          {"warm", ToJson(status.warm())}};
}

std::string Describe(const v1::Image& image) {
  if (image.state() == v1::Image::READY) return client::DescribeState(image);
  return client::DescribeState(image) +
         (image.building() ? "; a build is under way" : "; build it with `sandyctl image create`");
}

std::string Describe(const v1::DaemonStatus& status, const std::string& socket) {
  std::vector<Row> summary = {
      {"daemon:", absl::StrCat("sandyd ", status.version(), " at ", socket)},
      {"user:", absl::StrCat(status.user(), " (uid ", status.uid(),
                             status.is_operator() ? ", operator)" : ")")},
      {"grant:", status.grant().empty() ? "none, so you cannot run scripts" : status.grant()},
      {"image:", Describe(status.image())},
      {"warm:", Describe(status.warm())},
  };
  if (status.low_on_disk()) summary.push_back({"disk:", "sandyd's state folder is nearly full"});
  for (const std::string& problem : status.state_problems()) summary.push_back({"state:", problem});
  std::vector<Row> backends = {{"BACKEND", "GRANTED", "USABLE", "DETAIL"}};
  for (const v1::BackendStatus& backend : status.backends()) {
    backends.push_back({backend.name(), backend.granted() ? "yes" : "no",
                        backend.usable() ? "yes" : "no", backend.detail()});
  }
  return absl::StrCat(FormatTable(std::move(summary)), "\n", FormatTable(std::move(backends)));
}

std::string Verdict(bool ok) { return ok ? "\nRESULT: OK\n" : "\nRESULT: DEGRADED\n"; }

absl::StatusOr<int> ReportWithServers(const Context& context, const CheckFlags& flags) {
  ASSIGN_OR_RETURN(const config::Config config, config::FindAndLoad(context.config));
  const auto progress = [&](const std::string& line) {
    if (!flags.no_progress && config.stream_progress) Note("• " + Printable(line));
  };
  ASSIGN_OR_RETURN(const gather::Inspection inspection,
                   gather::Inspect(context.daemon, config, flags.offline, progress, {}));
  const absl::StatusOr<v1::DaemonStatus> status = context.daemon.CheckState();
  RETURN_IF_ERROR(gather::LabelSandboxViolation(status.status()));

  const bool ok = IsReady(*status) && gather::IsHealthy(inspection);
  const std::string& socket = context.daemon.socket_path();
  if (!context.json) {
    return Finish(absl::StrCat("Sandy check\n", gather::ToText(inspection), "\n",
                               Describe(*status, socket), Verdict(ok)));
  }
  client::Json json = ToJson(*status, socket);
  json.update(gather::ToJson(inspection, gather::Definitions::kLeftOut));
  json["ok"] = ok;
  return FinishJson(json);
}

absl::StatusOr<int> Report(const Context& context, const CheckFlags& flags) {
  if (config::Find(context.config)) return ReportWithServers(context, flags);
  ASSIGN_OR_RETURN(const v1::DaemonStatus status, context.daemon.CheckState());
  const std::string& socket = context.daemon.socket_path();
  return context.json ? FinishJson(ToJson(status, socket))
                      : Finish(Describe(status, socket) + Verdict(IsReady(status)));
}

Behaviour RunsCheck(client::Check check, const std::shared_ptr<CheckFlags>& flags) {
  const auto action = [check, flags](const Context& context) -> absl::StatusOr<int> {
    if (flags->offline) return absl::InvalidArgumentError("--offline goes with `check` alone");
    client::RunOptions chosen = flags->aws.ToOptions();
    chosen.kube_contexts = flags->kube_contexts;
    return RunInForeground(context, chosen, [&](const client::RunOptions& options) {
      return client::RunCheck(context.daemon, check, options);
    });
  };
  return {.action = action, .reports_as_run = true};
}

}  // namespace

void AddCheckCommand(Command& root) {
  const auto flags = std::make_shared<CheckFlags>();
  Command check =
      root.Add("check", "Report on the daemon and the MCP servers, or run a health check");
  check.Flag("--offline", flags->offline, "Give the MCP servers no network")
      .Flag("--no-progress", flags->no_progress, "Print nothing while servers are installed")
      .Does(WithFlags(flags, Report));
  check.Add("baseline", "Check the sandbox, the packages and the output folder")
      .Does(RunsCheck(client::Check::kBaseline, flags));
  Command connect =
      check.Add("connect", "Check that AWS, your cluster, Prometheus and Loki answer");
  flags->aws.Declare(connect);
  connect.Texts("--kube-context", "NAME", flags->kube_contexts,
                "Check this context. Repeat it for more (default: the current one)");
  connect.Does(RunsCheck(client::Check::kConnect, flags));
}

}  // namespace sandy::ctl
