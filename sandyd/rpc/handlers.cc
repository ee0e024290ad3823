#include "sandyd/rpc/handlers.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/base/version.h"
#include "policy/grant_credentials.h"
#include "policy/granted_access.h"
#include "policy/languages.h"
#include "sandyd/maintenance/enforce.h"
#include "sandyd/runtimes/runtime.h"

namespace sandy::handlers {
namespace {

constexpr absl::Duration kLongestUpload = absl::Minutes(10);

void AddStateProblems(const Daemon& daemon, bool check_first, v1::DaemonStatus& status) {
  if (check_first) {
    daemon.database_check->Ask(absl::Seconds(15));
    daemon.audit_check->Ask(absl::Seconds(5));
  }
  const auto add = [&status](const std::string& problem) {
    if (!problem.empty()) status.add_state_problems(ToValidUtf8(problem));
  };
  for (const auto& [result, file] : {std::pair(daemon.database_check->result(), "/sandy.db"),
                                     std::pair(daemon.audit_check->result(), "/audit.jsonl")}) {
    if (result.ok() || absl::IsAborted(result)) continue;
    add(absl::IsDataLoss(result)
            ? Message(result)
            : absl::StrCat(daemon.state_folder, file, " could not be checked (", result.message(),
                           "); an operator must check its disk, and sandyd's log"));
  }
  add(daemon.audit_checker->problem());
}

// Who else shares the grant, and where its secrets come from, is none of the caller's business.
v1::Grant GrantAsShownTo(const policy::Caller& caller, v1::Grant grant) {
  grant.clear_groups();
  grant.clear_users();
  grant.clear_oidc_groups();
  grant.clear_oidc_subjects();
  if (caller.sign_in()) {
    grant.add_oidc_subjects(caller.sign_in()->subject);
  } else {
    grant.add_users(caller.Label());
  }
  if (grant.has_approvers()) grant.mutable_approvers()->clear_webhook();
  policy::HideCredentialSources(grant);
  for (v1::EgressGrant& rule : *grant.mutable_egress()) {
    if (rule.has_inject_header()) rule.mutable_inject_header()->clear_file();
  }
  for (auto* blocks : {grant.mutable_prometheus(), grant.mutable_loki()}) {
    for (v1::ObservabilityGrant& block : *blocks) {
      for (v1::InjectedHeader& header : *block.mutable_inject_header()) header.clear_file();
    }
  }
  for (int i = 0; i < grant.mcp().remote_size(); ++i) {
    v1::EgressGrant& rule = *grant.mutable_mcp()->mutable_remote(i);
    if (rule.has_inject_header()) rule.mutable_inject_header()->clear_file();
  }
  return grant;
}

}  // namespace

v1::DaemonStatus GetStatus(const Daemon& daemon, const AdmittedCall& call, bool check_state) {
  v1::DaemonStatus status;
  AddStateProblems(daemon, check_state, status);
  status.set_version(std::string(Version()));
  status.set_uid(call.caller.uid());
  status.set_user(call.caller.Label());
  if (call.grant != nullptr) {
    status.set_grant(call.grant->name());
    for (const v1::OperatorCredentials& held : call.grant->aws().credentials()) {
      status.add_operator_profiles(held.name());
    }
    for (const v1::KubernetesGrant& rule : call.grant->kubernetes()) {
      if (rule.has_credentials()) status.add_operator_contexts(rule.credentials().name());
    }
  }
  status.set_low_on_disk(!daemon.disk->HasRoomForWork());
  status.set_is_operator(call.is_operator);
  *status.mutable_image() = daemon.images->Describe();
  *status.mutable_warm() = daemon.pool->Status(call.caller.uid());
  for (const v1::Backend kind : {v1::NATIVE, v1::DOCKER, v1::MICROVM}) {
    const absl::StatusOr<Backend*> backend = daemon.backends->Get(kind);
    v1::BackendStatus& entry = *status.add_backends();
    entry.set_name(policy::BackendName(kind));
    entry.set_granted(call.grant != nullptr &&
                      std::ranges::count(call.grant->backends(), kind) > 0);
    entry.set_usable(backend.ok());
    entry.set_detail(backend.ok() ? (*backend)->Describe().value_or("")
                                  : Message(backend.status()));
  }
  return status;
}

v1::GrantedAccess GetAccess(const AdmittedCall& call) {
  v1::GrantedAccess access = policy::DescribeAccess(*call.grant);
  const auto& prefixes = call.policy->proto().tools().prefixes();
  for (const std::string& name : access.languages()) {
    const Runtime& runtime = Runtime::For(policy::LanguageFromName(name).value());
    const std::vector<v1::HostTool> tools = runtime.FindTools({prefixes.begin(), prefixes.end()});
    if (!tools.empty()) access.mutable_tools()->Assign(tools.begin(), tools.end());
  }
  return access;
}

absl::Status StartRun(const Daemon& daemon, const AdmittedCall& call,
                      const v1::StartRunRequest& request, const RunFollower& follower,
                      const std::function<bool()>& was_cut_off) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Run> run,
                   daemon.runs->Start(call.caller, *call.grant, request));
  // A policy change made before the run joined the queue will have missed it, so enforce again.
  if (call.live.Get() != call.policy) EnforcePolicy(daemon);
  if (request.detach()) {
    v1::RunEvent event;
    *event.mutable_accepted() = AcceptedView(*run);
    follower.send(event);
    return absl::OkStatus();
  }
  absl::Status followed = Follow(*run, follower);
  // Keep the run if the client was cut off for being slow, since it will attach again.
  if (!followed.ok() && !was_cut_off()) {
    daemon.runs->Cancel(run->owner(), run->id(), "the client that started the run left")
        .IgnoreError();
  }
  return followed;
}

absl::Status ReplayRun(const Daemon& daemon, const AdmittedCall& call,
                       const Recordings::Receiver& receive, const RunFollower& follower) {
  // The replay gets the grant that admitted the call, so that must still be the one in force.
  const auto has_changed = [&call] {
    const std::shared_ptr<const policy::Policy> now = call.live.Get();
    const v1::Grant* const grant = now->GrantFor(call.caller);
    return now != call.policy &&
           (grant == nullptr || grant->SerializeAsString() != call.grant->SerializeAsString());
  };
  const absl::Time deadline = After(kLongestUpload);
  const auto while_allowed = [&](v1::ReplayPart& part) {
    return receive(part) && absl::Now() < deadline && !has_changed();
  };
  ASSIGN_OR_RETURN(
      const std::shared_ptr<const Recording> recording,
      daemon.recordings->Receive(call.caller.uid(), call.grant->limits(), while_allowed));
  RETURN_IF_ERROR(call.CheckStillAllowed());
  if (has_changed()) return absl::AbortedError("your grant has just changed; replay it again");
  if (follower.has_left() || absl::Now() >= deadline)
    return absl::CancelledError("the recording was not sent whole, or took over ten minutes");
  ASSIGN_OR_RETURN(const std::shared_ptr<Run> run,
                   daemon.runs->StartReplay(call.caller, *call.grant, recording));
  if (call.HasLostAccess()) EnforcePolicy(daemon);
  absl::Status followed = Follow(*run, follower);
  if (!followed.ok()) {
    daemon.runs->Cancel(run->owner(), run->id(), "the client that started the replay left")
        .IgnoreError();
  }
  return followed;
}

absl::StatusOr<bool> CancelRun(const Daemon& daemon, const AdmittedCall& call,
                               const std::string& id) {
  const std::shared_ptr<Run> run =
      call.is_operator ? daemon.runs->queue().Find(std::nullopt, id) : nullptr;
  if (run && run->owner() != call.caller.uid()) {
    return daemon.runs->Cancel(run->owner(), id, "the run was cancelled by " + call.caller.Label());
  }
  return daemon.runs->Cancel(call.caller.uid(), id, "the run was cancelled");
}

absl::StatusOr<OutputCopies::Key> FindCopy(const Daemon& daemon, const AdmittedCall& call,
                                           const std::string& session) {
  ASSIGN_OR_RETURN(const SessionName name, SessionName::Parse(session));
  ASSIGN_OR_RETURN(const StoredSession stored, daemon.store->FindSession(call.caller.uid(), name));
  return OutputCopies::Key{call.caller, stored.id, *call.grant};
}

absl::StatusOr<v1::CopyListing> ListCopy(const Daemon& daemon, const AdmittedCall& call,
                                         const v1::SessionRequest& request) {
  if (!request.user().empty())
    return absl::InvalidArgumentError("only a session's owner can list its output copy");
  ASSIGN_OR_RETURN(const OutputCopies::Key key, FindCopy(daemon, call, request.name()));
  absl::StatusOr<v1::CopyListing> listing = daemon.copies->List(key);
  // The session may have been deleted just before its copy was made.
  const absl::StatusOr<OutputCopies::Key> again = FindCopy(daemon, call, request.name());
  if (again.ok() ? again->session_id == key.session_id : !absl::IsNotFound(again.status())) {
    return listing;
  }
  RETURN_IF_ERROR(daemon.copies->Delete(call.caller.uid(), key.session_id));
  return absl::NotFoundError("the session has been deleted");
}

absl::StatusOr<v1::CopyEntry> WriteCopy(const Daemon& daemon, const AdmittedCall& call,
                                        const std::function<bool(v1::CopyPart&)>& receive) {
  v1::CopyPart first;
  if (!receive(first) || !first.content().empty() ||
      !v1::CopyEntry::Kind_IsValid(first.entry().kind())) {
    return absl::InvalidArgumentError("a write starts with a session and an entry, alone");
  }
  ASSIGN_OR_RETURN(const OutputCopies::Key key, FindCopy(daemon, call, first.session()));
  return daemon.copies->Write(key, first.entry(), [&](std::string& content) {
    v1::CopyPart part;
    const bool more = receive(part) && !call.HasLostAccess();
    content = std::move(*part.mutable_content());
    return more;
  });
}

absl::StatusOr<v1::ListScriptsResponse> ListScripts(const Daemon& daemon,
                                                    const AdmittedCall& call) {
  ASSIGN_OR_RETURN(const auto scripts, daemon.store->scripts().List(call.caller.uid(), 0));
  v1::ListScriptsResponse list;
  list.mutable_scripts()->Assign(scripts.begin(), scripts.end());
  return list;
}

absl::StatusOr<v1::CachedScript> DeleteScript(const Daemon& daemon, const AdmittedCall& call,
                                              const std::string& name) {
  ScriptCache& cache = daemon.store->scripts();
  ASSIGN_OR_RETURN(v1::CachedScript script, cache.Find(call.caller.uid(), name));
  audit::Subject subject = call.Subject();
  subject.script_sha256 = script.sha256();
  RETURN_IF_ERROR(
      daemon.audit->Append("script_delete", subject, {{"name", script.name()}}).status());
  RETURN_IF_ERROR(cache.Delete(call.caller.uid(), script));
  script.clear_code();
  return script;
}

absl::Status CreateImage(const Daemon& daemon, const AdmittedCall& call, bool force,
                         const std::function<bool(const v1::ImageEvent&)>& send) {
  const auto report = [&send](const std::string& line) {
    v1::ImageEvent event;
    event.set_progress(line);
    return send(event);
  };
  v1::ImageEvent last;
  const std::string old_id = daemon.images->Describe().id();
  ASSIGN_OR_RETURN(*last.mutable_image(), daemon.images->Create(call.Subject(), force, report));
  if (force || last.image().id() != old_id) {
    daemon.pool->RetireAll();  // Pooled sandboxes keep the old image on disk.
    daemon.servers->RetireAll();
    daemon.images->Sweep();
  }
  if (const auto image = daemon.images->Acquire(); image.ok()) {
    daemon.backends->Provision(image->get(), report);
  }
  send(last);
  return absl::OkStatus();
}

absl::StatusOr<bool> DeleteImage(const Daemon& daemon, const AdmittedCall& call) {
  daemon.pool->RetireAll();
  daemon.servers->RetireAll();
  ASSIGN_OR_RETURN(const bool existed, daemon.images->Delete(call.Subject()));
  daemon.backends->Provision(nullptr, Log);
  return existed;
}

absl::StatusOr<v1::PolicyView> GetPolicy(const Daemon& daemon, const AdmittedCall& call, bool all) {
  RETURN_IF_ERROR(call.Scope("", all).status());
  v1::Policy shown;
  if (all || call.grant == nullptr) {
    shown = call.policy->proto();
  } else {
    *shown.add_grant() = GrantAsShownTo(call.caller, *call.grant);
    // `sandyctl doctor` must know which names the proxy resolves.
    if (const v1::NetworkSettings& network = call.policy->proto().network();
        !network.proxy().empty()) {
      shown.mutable_network()->set_proxy(network.proxy());
      *shown.mutable_network()->mutable_no_proxy() = network.no_proxy();
    }
  }
  v1::PolicyView view;
  view.set_path(ToValidUtf8(daemon.policy_path));
  view.set_text(policy::ToText(shown));
  return view;
}

}  // namespace sandy::handlers
