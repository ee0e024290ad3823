#include "sandyd/rpc/front_handlers.h"

#include <poll.h>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/time.h"
#include "policy/endpoint.h"
#include "policy/oidc.h"
#include "sandyd/jails/host_trust.h"
#include "sandyd/rpc/approval_handlers.h"
#include "sandyd/rpc/key_handlers.h"
#include "sandyd/secrets/secret_file.h"

namespace sandy::handlers {
namespace {

constexpr absl::Duration kShimFrameTimeout = absl::Seconds(30);
constexpr absl::Duration kShimWaitStep = absl::Milliseconds(100);

absl::Status AsRemoteUser(const Daemon& daemon, Gate& gate, const AdmittedCall& front,
                          const v1::RemoteUser& user, const char* rpc, RequiredRole need,
                          const std::function<absl::Status(const AdmittedCall&)>& handler) {
  ASSIGN_OR_RETURN(const policy::Caller caller, daemon.remote_users->Identify(user, *front.policy));
  return gate.Pass(caller, rpc, need, [&](const AdmittedCall& call) {
    RETURN_IF_ERROR(daemon.remote_users->Register(caller));
    return handler(call);
  });
}

// Returns when the shim closes the channel, or `check` fails.
absl::Status PassReplies(const Channel& shim, const std::function<bool(const v1::ShimData&)>& send,
                         const std::function<absl::Status()>& check) {
  for (v1::ShimData reply;;) {
    const bool is_readable = WaitFor(shim.fd(), POLLIN, After(kShimWaitStep)).ok();
    RETURN_IF_ERROR(check());
    if (!is_readable) continue;
    const absl::Status received = shim.Receive(reply, After(kShimFrameTimeout));
    if (absl::IsAborted(received)) return absl::OkStatus();
    RETURN_IF_ERROR(WithCode(absl::StatusCode::kInternal, Annotate(received, "your shim")));
    if (!send(reply)) return absl::CancelledError("the front has left");
  }
}

// Anyone can get a cookie that is signed with the secret, and so test guesses at it.
absl::StatusOr<std::string> ReadPagesSecret(const std::string& path) {
  constexpr size_t kLeastBytes = 32;
  ASSIGN_OR_RETURN(std::string secret, ReadSecretLine(path));
  if (secret.size() >= kLeastBytes) return secret;
  return absl::FailedPreconditionError(
      absl::StrCat(path, " must hold at least ", kLeastBytes, " random characters"));
}

}  // namespace

absl::StatusOr<v1::FrontSettings> GetFrontSettings(const Daemon& daemon, const Gate& gate,
                                                   const AdmittedCall& front) {
  const v1::Policy& policy = front.policy->proto();
  const v1::OidcSettings& oidc = policy.oidc();
  v1::FrontSettings settings;
  settings.set_issuer(oidc.issuer());
  settings.set_audience(oidc.audience());
  settings.set_url(oidc.url());
  settings.set_groups_claim(oidc.groups_claim());
  settings.set_name_claim(oidc.name_claim());
  settings.set_subject_claim(oidc.subject_claim());
  *settings.mutable_scopes() = oidc.scopes();
  for (const std::string& group : policy::RemoteGroupsIn(policy)) settings.add_groups(group);
  *settings.mutable_hosts() = oidc.hosts();
  *settings.mutable_retired_hosts() = oidc.retired_hosts();
  if (oidc.has_pages()) {
    settings.set_pages_client_id(oidc.pages().client_id());
    settings.set_pages_subject_claim(oidc.pages().subject_claim());
    *settings.mutable_pages_scopes() = oidc.pages().scopes();
    // Without its secret the pages stay closed, and agents are not affected.
    const absl::StatusOr<std::string> secret = ReadPagesSecret(oidc.pages().client_secret_file());
    HideFromUser(secret.status(), "the pages' client secret").IgnoreError();
    settings.set_pages_client_secret(secret.value_or(""));
  }
  ASSIGN_OR_RETURN(const std::string host_cas, ReadFile(HostCaBundle(), 4 * kMiB));
  ASSIGN_OR_RETURN(const std::string policy_cas, ReadPolicyCas(policy.network()));
  settings.set_ca_pem(absl::StrCat(host_cas, "\n", policy_cas));
  const v1::HostKeys keys = GetKeys(daemon);
  *settings.mutable_public_keys() = keys.public_keys();
  settings.set_is_stopping(gate.draining());
  return settings;
}

absl::Status CallShim(const Daemon& daemon, Gate& gate, const AdmittedCall& front,
                      const v1::ShimCall& request,
                      const std::function<bool(const v1::ShimData&)>& send,
                      const std::function<bool()>& has_left) {
  const auto relay = [&](const AdmittedCall& call) {
    ASSIGN_OR_RETURN(const std::shared_ptr<ShimJail> shim,
                     daemon.shims->Acquire({call.caller, *call.grant},
                                           absl::FromUnixMillis(request.user().expires_at_ms())));
    absl::Status room = daemon.homes->CheckRoom(call.caller, call.grant->limits());
    room.Update(daemon.disk->CheckRoomForWork());
    ASSIGN_OR_RETURN(const Channel channel, shim->OpenChannel(Message(room)));
    if (!send(v1::ShimData())) return absl::CancelledError("the front has left");
    RETURN_IF_ERROR(
        Annotate(channel.Send(request.request(), After(kShimFrameTimeout)), "your shim"));
    return PassReplies(channel, send, [&] {
      if (has_left() || !front.live.Get()->IsFront(front.caller))
        return absl::CancelledError("the front has left");
      return call.CheckStillAllowed();
    });
  };
  return AsRemoteUser(daemon, gate, front, request.user(), __func__, RequiredRole::kCallToShim,
                      relay);
}

absl::StatusOr<v1::RemoteApprovalsReply> HandleRemoteApprovals(
    const Daemon& daemon, Gate& gate, const AdmittedCall& front,
    const v1::RemoteApprovalsRequest& request, const std::function<bool()>& has_left) {
  v1::RemoteApprovalsReply reply;
  const auto handle = [&](const AdmittedCall& call) -> absl::Status {
    reply.set_uid(call.caller.uid());
    if (request.has_get()) {
      ASSIGN_OR_RETURN(*reply.mutable_detail(), GetApproval(daemon, call, request.get().id()));
    } else if (request.has_decide()) {
      ASSIGN_OR_RETURN(*reply.mutable_list(), DecideApprovals(daemon, call, request.decide()));
    } else {
      ASSIGN_OR_RETURN(*reply.mutable_list(),
                       ListApprovals(daemon, call, request.list(), has_left));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(
      AsRemoteUser(daemon, gate, front, request.user(), __func__, RequiredRole::kAnyRole, handle));
  return reply;
}

absl::StatusOr<v1::FindHomeReply> FindHome(const Daemon& daemon, Gate& gate,
                                           const AdmittedCall& front,
                                           const v1::FindHomeRequest& request) {
  const std::string& proposed = request.proposed();
  if (!proposed.empty()) {
    RETURN_IF_ERROR(Annotate(policy::Endpoint::ParseHostPort(proposed).status(), "a home host"));
  }
  v1::FindHomeReply reply;
  const auto settle = [&](const AdmittedCall& call) -> absl::Status {
    ASSIGN_OR_RETURN(*reply.mutable_home(),
                     daemon.remote_users->SettleHomeHost(call.caller.uid(), proposed,
                                                         call.policy->proto().oidc()));
    reply.set_has_worked_here(daemon.remote_users->Find(call.caller.uid())->home_host.empty() &&
                              daemon.homes->Exists(call.caller.uid()));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(
      AsRemoteUser(daemon, gate, front, request.user(), __func__, RequiredRole::kGrant, settle));
  return reply;
}

}  // namespace sandy::handlers
