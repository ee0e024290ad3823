#include <memory>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/common/terminal_filter.h"
#include "client/credentials/kubeconfig.h"
#include "lib/base/text.h"
#include "policy/load.h"
#include "sandyctl/commands.h"
#include "sandyctl/format.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

struct PolicyFlags {
  bool all = false;
  std::string file;
  std::string file_flag;
};

struct ExplainFlags {
  std::vector<std::string> action;
  std::string role;
  std::string bucket;
  std::string kube_namespace;
  std::string name;
  std::string server;
  std::string kube_context;
  std::string user;
};

absl::StatusOr<int> ShowPolicy(const Context& context, const PolicyFlags& flags) {
  ASSIGN_OR_RETURN(const v1::PolicyView view, context.daemon.GetPolicy(flags.all));
  if (context.json) return FinishJson({{"path", view.path()}, {"text", view.text()}});
  return Finish(
      absl::StrCat("# ", Printable(view.path()), "\n", client::StripEscapes(view.text())));
}

absl::StatusOr<std::string> ChooseFile(const Context& context, const PolicyFlags& flags) {
  if (!flags.file.empty() && !flags.file_flag.empty()) {
    return absl::InvalidArgumentError("name the file once: as an argument, or with --policy");
  }
  if (!flags.file.empty()) return flags.file;
  if (!flags.file_flag.empty()) return flags.file_flag;
  const absl::StatusOr<v1::PolicyView> view = context.daemon.GetPolicy(/*all=*/false);
  return view.ok() ? view->path() : std::string(policy::kDefaultPolicyPath);
}

absl::StatusOr<int> Check(const Context& context, const PolicyFlags& flags) {
  ASSIGN_OR_RETURN(const std::string path, ChooseFile(context, flags));
  const absl::StatusOr<policy::Policy> loaded = policy::LoadPolicy(path);
  // Whatever is wrong, sandyd would refuse to start with this file.
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kPermissionDenied, loaded.status()));
  if (context.json) {
    return FinishJson({{"ok", true}, {"path", path}, {"warnings", loaded->warnings()}});
  }
  for (const std::string& warning : loaded->warnings()) Note("warning: " + Printable(warning));
  return Finish(Printable(path) + ": OK\n");
}

absl::StatusOr<int> Reload(const Context& context) {
  ASSIGN_OR_RETURN(const v1::ReloadPolicyResponse reply, context.daemon.ReloadPolicy());
  const std::vector<std::string> warnings(reply.warnings().begin(), reply.warnings().end());
  if (context.json) {
    return FinishJson({{"policySha256", reply.sha256()},
                       {"endedRuns", reply.ended_runs()},
                       {"endedServers", reply.ended_servers()},
                       {"warnings", warnings}});
  }
  for (const std::string& warning : warnings) Note("warning: " + Printable(warning));
  return Finish(FormatTable({{"reloaded:", reply.sha256()},
                             {"runs ended:", absl::StrCat(reply.ended_runs())},
                             {"servers ended:", absl::StrCat(reply.ended_servers())}}));
}

absl::StatusOr<v1::ExplainRequest> ToRequest(const ExplainFlags& flags) {
  if (flags.action.empty()) {
    return absl::InvalidArgumentError(
        "name an action, such as ec2:TerminateInstances, `list pods` or a URL");
  }
  if (!flags.server.empty() && !flags.kube_context.empty()) {
    return absl::InvalidArgumentError("give --server or --kube-context, and not both");
  }
  v1::ExplainRequest request;
  request.set_action(ToValidUtf8(absl::StrJoin(flags.action, " ")));
  request.set_user(ToValidUtf8(flags.user));
  request.set_role_arn(ToValidUtf8(flags.role));
  request.set_bucket(ToValidUtf8(flags.bucket));
  request.set_namespace_(ToValidUtf8(flags.kube_namespace));
  request.set_name(ToValidUtf8(flags.name));
  request.set_kubernetes_server(ToValidUtf8(flags.server));
  if (!flags.kube_context.empty()) {
    ASSIGN_OR_RETURN(const client::KubeContext context,
                     client::LoadKubeContext(client::CurrentEnvironment(), flags.kube_context));
    request.set_kubernetes_server(context.cluster.server);
  }
  return request;
}

absl::StatusOr<int> Explain(const Context& context, const ExplainFlags& flags) {
  ASSIGN_OR_RETURN(const v1::ExplainRequest request, ToRequest(flags));
  ASSIGN_OR_RETURN(const v1::Explanation answer, context.daemon.Explain(request));
  const int code = answer.allowed() ? 0 : 3;
  if (context.json) {
    client::Json json = {{"allowed", answer.allowed()},
                         {"action", answer.action()},
                         {"grant", answer.grant()},
                         {"reason", answer.reason()}};
    if (answer.needs_approval()) json["needsApproval"] = true;
    return FinishJson(json, code);
  }
  const char* const verdict = answer.allowed()          ? "ALLOWED:"
                              : answer.needs_approval() ? "NEEDS APPROVAL:"
                                                        : "REFUSED:";
  return Finish(
      FormatTable(
          {{verdict, answer.action()}, {"grant:", answer.grant()}, {"reason:", answer.reason()}}),
      code);
}

}  // namespace

void AddPolicyCommand(Command& root) {
  const auto flags = std::make_shared<PolicyFlags>();
  Command policy =
      root.Add("policy", "Check a policy file, or show, explain or reload the policy in force");
  policy.Add("check", "Check a policy file as sandyd would; needs no daemon")
      .Text("file", "FILE", flags->file,
            "Default: the running daemon's, else /etc/sandy/policy.txtpb")
      .Text("--policy", "FILE", flags->file_flag, "The same, as an option")
      .Does({[flags](const Context& context) { return Check(context, *flags); }});
  policy.Add("show", "Show your grant, with its defaults filled in")
      .Flag("--all", flags->all, "The whole policy (root and operators)")
      .Does({[flags](const Context& context) { return ShowPolicy(context, *flags); }});
  policy.Add("reload", "Have sandyd read the policy again (root and operators)").Does({Reload});

  const auto explained = std::make_shared<ExplainFlags>();
  policy.Add("explain", "Say what your grant would do with a request; exits 3 if it would refuse")
      .Texts("action", "ACTION", explained->action,
             "SERVICE:OPERATION, a Kubernetes VERB RESOURCE, or [METHOD] URL")
      .Text("--user", "USER", explained->user,
            "Ask for this user, by name or uid (root and operators)")
      .Text("--role", "ARN", explained->role, "The role, for sts:AssumeRole")
      .Text("--bucket", "NAME", explained->bucket, "The S3 bucket that the request names")
      .Text("-n,--namespace", "NAME", explained->kube_namespace,
            "The Kubernetes namespace (default: cluster-wide)")
      .Text("--name", "NAME", explained->name, "The Kubernetes object")
      .Text("--server", "URL", explained->server, "The API server (default: the grant's first)")
      .Text("--kube-context", "NAME", explained->kube_context, "The API server of this context")
      .Does({[explained](const Context& context) { return Explain(context, *explained); }});
}

}  // namespace sandy::ctl
