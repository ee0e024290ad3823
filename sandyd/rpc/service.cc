#include "sandyd/rpc/service.h"

#include <atomic>

#include <absl/strings/str_cat.h>
#include <absl/synchronization/mutex.h>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandy/v1/sandy.grpc.pb.h"
#include "sandyd/backends/jailed_sandbox.h"
#include "sandyd/maintenance/enforce.h"
#include "sandyd/maintenance/loop.h"
#include "sandyd/maintenance/reload.h"
#include "sandyd/mcp_servers/gather.h"
#include "sandyd/rpc/approval_handlers.h"
#include "sandyd/rpc/audit_handlers.h"
#include "sandyd/rpc/evidence_handlers.h"
#include "sandyd/rpc/explain.h"
#include "sandyd/rpc/front_handlers.h"
#include "sandyd/rpc/handlers.h"
#include "sandyd/rpc/image_transfer_handlers.h"
#include "sandyd/rpc/key_handlers.h"
#include "sandyd/rpc/metrics.h"
#include "sandyd/rpc/user_handlers.h"
#include "sandyd/runs/listing.h"

namespace sandy {
namespace {

using Context = grpc::ServerContext;
template <typename Message>
using Writer = grpc::ServerWriter<Message>;

// gRPC carries the message in a header, and clients refuse large headers.
constexpr size_t kMaxErrorBytes = 2000;
constexpr uint64_t kLongestWaitMs = UINT32_MAX;  // Longer than any run.

// Returns a thread-safe check for a cancelled call. IsCancelled waits on the call's completion
// queue, where gRPC allows only six waiters, and one too many would make a write appear finished.
// The mutex prevents that.
std::function<bool()> HasLeft(Context* context) {
  return [context, mutex = std::make_shared<absl::Mutex>()] {
    const absl::MutexLock lock(mutex.get());
    return context->IsCancelled();
  };
}

// The client of a streaming call. Every read and write goes through this, and so has a deadline.
class Peer {
 public:
  Peer(StallWatch& stalls, Context* context, const char* rpc, const policy::Caller& caller)
      : stalls_(stalls), cut_off_([this, context, rpc, &caller] {
          was_cut_off_ = true;
          context->TryCancel();
          LogAs(Severity::kNotice,
                absl::StrCat("cut off a call of ", caller.Label(), " to ", rpc,
                             ", which had stalled for ", absl::FormatDuration(stalls_.limit())));
        }) {}

  template <typename Stream, typename Message>
  bool Write(Stream* writer, const Message& message) {
    return stalls_.Bound([&] { return writer->Write(message); }, cut_off_);
  }

  template <typename Stream, typename Message>
  bool Read(Stream* reader, Message& message) {
    return stalls_.Bound([&] { return reader->Read(&message); }, cut_off_);
  }

  bool was_cut_off() const { return was_cut_off_; }

 private:
  StallWatch& stalls_;
  std::atomic<bool> was_cut_off_ = false;
  const std::function<void()> cut_off_;
};

// Reports the revocation if the caller was revoked, whatever status the interrupted call returned.
absl::Status UnlessRevoked(const AdmittedCall& call, const absl::Status& status) {
  return call.IsRevoked() ? absl::PermissionDeniedError(policy::kRevoked) : status;
}

class Service final : public v1::Sandy::Service {
 public:
  Service(const Daemon& daemon, Gate& gate, StallWatch& stalls, policy::Caller caller)
      : daemon_(daemon), gate_(gate), stalls_(stalls), caller_(std::move(caller)) {}

  grpc::Status GetStatus(Context*, const v1::GetStatusRequest* request,
                         v1::DaemonStatus* reply) override {
    return Answer(__func__, RequiredRole::kGrantOrOperator, reply, [&](const AdmittedCall& call) {
      return handlers::GetStatus(daemon_, call, request->check_state());
    });
  }

  grpc::Status GetAccess(Context*, const v1::GetAccessRequest*, v1::GrantedAccess* reply) override {
    return Answer(__func__, RequiredRole::kGrant, reply, handlers::GetAccess);
  }

  grpc::Status CreateSession(Context*, const v1::CreateSessionRequest* request,
                             v1::Session* reply) override {
    return Answer(__func__, RequiredRole::kRoomForWork, reply,
                  [&](const AdmittedCall&) { return daemon_.sessions->Create(caller_, *request); });
  }

  grpc::Status MoveSession(Context*, const v1::CreateSessionRequest* request,
                           v1::Session* reply) override {
    return Answer(__func__, RequiredRole::kRoomForWork, reply,
                  [&](const AdmittedCall&) { return daemon_.sessions->Move(caller_, *request); });
  }

  grpc::Status GetSession(Context*, const v1::SessionRequest* request,
                          v1::SessionDetail* reply) override {
    return OnSession(__func__, *request, [&](uid_t owner, const SessionName& name) {
      ASSIGN_OR_RETURN(*reply, daemon_.sessions->Show(owner, name));
      return absl::OkStatus();
    });
  }

  grpc::Status ListSessions(Context*, const v1::ListSessionsRequest* request,
                            v1::ListSessionsResponse* reply) override {
    return Pass(__func__, RequiredRole::kGrantOrOperator, [&](const AdmittedCall& call) {
      ASSIGN_OR_RETURN(const auto owner, call.Scope(request->user(), request->all()));
      const auto page = request->has_page() ? std::optional(request->page()) : std::nullopt;
      ASSIGN_OR_RETURN(*reply, daemon_.sessions->List(owner, page));
      return absl::OkStatus();
    });
  }

  grpc::Status KillSession(Context*, const v1::SessionRequest* request,
                           v1::KillSessionResponse* reply) override {
    return OnSession(__func__, *request, [&](uid_t owner, const SessionName& name) {
      ASSIGN_OR_RETURN(const size_t killed, daemon_.sessions->Kill(caller_, owner, name));
      reply->set_killed_runs(killed);
      return absl::OkStatus();
    });
  }

  grpc::Status DeleteSession(Context*, const v1::SessionRequest* request,
                             v1::Session* reply) override {
    if (handlers::IsOwnGather(daemon_, caller_.uid(), request->name())) {
      return Answer(__func__, RequiredRole::kGrant, reply, [&](const AdmittedCall& call) {
        return handlers::DeleteGather(daemon_, call, request->name());
      });
    }
    return OnSession(__func__, *request, [&](uid_t owner, const SessionName& name) {
      ASSIGN_OR_RETURN(*reply, daemon_.sessions->Delete(caller_, owner, name));
      return absl::OkStatus();
    });
  }

  grpc::Status StartRun(Context* context, const v1::StartRunRequest* request,
                        Writer<v1::RunEvent>* writer) override {
    Peer peer(stalls_, context, __func__, caller_);
    return Pass(__func__, RequiredRole::kRoomForWork, [&](const AdmittedCall& call) {
      const RunFollower follower = {
          [&](const v1::RunEvent& event) { return peer.Write(writer, event); }, HasLeft(context)};
      return handlers::StartRun(daemon_, call, *request, follower,
                                [&] { return peer.was_cut_off(); });
    });
  }

  grpc::Status ReplayRun(Context* context,
                         grpc::ServerReaderWriter<v1::RunEvent, v1::ReplayPart>* stream) override {
    Peer peer(stalls_, context, __func__, caller_);
    return Pass(__func__, RequiredRole::kRoomForWork, [&](const AdmittedCall& call) {
      const RunFollower follower = {
          [&](const v1::RunEvent& event) { return peer.Write(stream, event); }, HasLeft(context)};
      return handlers::ReplayRun(
          daemon_, call, [&](v1::ReplayPart& part) { return peer.Read(stream, part); }, follower);
    });
  }

  grpc::Status AttachRun(Context* context, const v1::RunRequest* request,
                         Writer<v1::RunEvent>* writer) override {
    Peer peer(stalls_, context, __func__, caller_);
    return Pass(__func__, RequiredRole::kGrant, [&](const AdmittedCall& call) {
      RunFollower follower = {
          [&](const v1::RunEvent& event) { return !call.IsRevoked() && peer.Write(writer, event); },
          HasLeft(context)};
      if (request->has_wait_ms()) {
        follower.until = After(absl::Milliseconds(std::min(request->wait_ms(), kLongestWaitMs)));
      }
      return UnlessRevoked(call, daemon_.runs->Attach(caller_.uid(), request->run_id(), follower));
    });
  }

  grpc::Status ListRuns(Context*, const v1::ListRunsRequest* request,
                        v1::ListRunsResponse* reply) override {
    return Answer(__func__, RequiredRole::kGrant, reply, [&](const AdmittedCall&) {
      return sandy::ListRuns(caller_.uid(), *request, daemon_.runs->queue(), *daemon_.store);
    });
  }

  grpc::Status CancelRun(Context*, const v1::RunRequest* request,
                         v1::CancelRunResponse* reply) override {
    return Pass(__func__, RequiredRole::kGrantOrOperator, [&](const AdmittedCall& call) {
      ASSIGN_OR_RETURN(const bool was_active,
                       handlers::CancelRun(daemon_, call, request->run_id()));
      reply->set_was_active(was_active);
      return absl::OkStatus();
    });
  }

  grpc::Status RenewCredentials(Context*, const v1::RenewCredentialsRequest* request,
                                v1::RenewCredentialsResponse*) override {
    return Pass(__func__, RequiredRole::kGrant,
                [&](const AdmittedCall&) { return daemon_.runs->Renew(caller_.uid(), *request); });
  }

  grpc::Status ProbeOutput(Context*, const v1::OutputFolder* request,
                           v1::ProbeOutputResponse* reply) override {
    return Pass(__func__, RequiredRole::kGrantOrOperator, [&](const AdmittedCall&) {
      return daemon_.copies->ProbeInTurn(caller_.uid(), [&] {
        ASSIGN_OR_RETURN(*reply->mutable_obstacle(),
                         daemon_.jailer->WhyNotMountable(DescribeOutput({*request, caller_})));
        return absl::OkStatus();
      });
    });
  }

  grpc::Status ListCopy(Context*, const v1::SessionRequest* request,
                        v1::CopyListing* reply) override {
    return Answer(__func__, RequiredRole::kGrant, reply, [&](const AdmittedCall& call) {
      return handlers::ListCopy(daemon_, call, *request);
    });
  }

  grpc::Status ReadCopy(Context* context, const v1::CopyPath* request,
                        Writer<v1::CopyPart>* writer) override {
    Peer peer(stalls_, context, __func__, caller_);
    return Pass(__func__, RequiredRole::kGrant, [&](const AdmittedCall& call) {
      ASSIGN_OR_RETURN(const OutputCopies::Key key,
                       handlers::FindCopy(daemon_, call, request->session()));
      absl::Status read = daemon_.copies->Read(key, request->path(), [&](const v1::CopyPart& part) {
        return !call.HasLostAccess() && peer.Write(writer, part);
      });
      RETURN_IF_ERROR(call.CheckStillAllowed());
      return read;
    });
  }

  grpc::Status WriteCopy(Context* context, grpc::ServerReader<v1::CopyPart>* reader,
                         v1::CopyEntry* reply) override {
    Peer peer(stalls_, context, __func__, caller_);
    return Answer(__func__, RequiredRole::kGrant, reply, [&](const AdmittedCall& call) {
      return handlers::WriteCopy(daemon_, call,
                                 [&](v1::CopyPart& part) { return peer.Read(reader, part); });
    });
  }

  grpc::Status ListScripts(Context*, const v1::ListScriptsRequest*,
                           v1::ListScriptsResponse* reply) override {
    return Answer(__func__, RequiredRole::kGrant, reply,
                  [&](const AdmittedCall& call) { return handlers::ListScripts(daemon_, call); });
  }

  grpc::Status GetScript(Context*, const v1::ScriptRequest* request,
                         v1::CachedScript* reply) override {
    return Answer(__func__, RequiredRole::kGrant, reply, [&](const AdmittedCall&) {
      return daemon_.store->scripts().Find(caller_.uid(), request->name());
    });
  }

  grpc::Status DeleteScript(Context*, const v1::ScriptRequest* request,
                            v1::CachedScript* reply) override {
    return Answer(__func__, RequiredRole::kGrant, reply, [&](const AdmittedCall& call) {
      return handlers::DeleteScript(daemon_, call, request->name());
    });
  }

  grpc::Status Search(Context* context, const v1::SearchRequest* request,
                      v1::SearchResponse* reply) override {
    return Pass(__func__, RequiredRole::kGrant, [&](const AdmittedCall& call) {
      const auto is_wanted = [&call, has_left = HasLeft(context)] {
        return !has_left() && !call.IsRevoked();
      };
      auto found = daemon_.searches->Search(caller_.uid(), *call.grant, *request, is_wanted);
      RETURN_IF_ERROR(UnlessRevoked(call, found.status()));
      *reply = *std::move(found);
      return absl::OkStatus();
    });
  }

  grpc::Status Gather(Context* context, const v1::GatherRequest* request,
                      Writer<v1::GatherEvent>* writer) override {
    Peer peer(stalls_, context, __func__, caller_);
    return Pass(__func__, RequiredRole::kRoomForWork, [&](const AdmittedCall& call) {
      return UnlessRevoked(
          call, sandy::Gather(daemon_.mcp_deps(), McpCallerOf(context, call), *request,
                              [&](const v1::GatherEvent& event) { peer.Write(writer, event); }));
    });
  }

  grpc::Status InspectServers(Context* context, const v1::InspectServersRequest* request,
                              Writer<v1::InspectEvent>* writer) override {
    Peer peer(stalls_, context, __func__, caller_);
    return Pass(__func__, RequiredRole::kRoomForWork, [&](const AdmittedCall& call) {
      const auto inspect = request->plan_only() ? JudgeServers : sandy::InspectServers;
      return UnlessRevoked(
          call, inspect(daemon_.mcp_deps(), McpCallerOf(context, call), request->config(),
                        [&](const v1::InspectEvent& event) { peer.Write(writer, event); }));
    });
  }

  grpc::Status RepinTools(Context* context, const v1::RepinToolsRequest* request,
                          v1::RepinToolsResponse*) override {
    return Pass(__func__, RequiredRole::kRoomForWork, [&](const AdmittedCall& call) {
      return sandy::RepinTools(daemon_.mcp_deps(), McpCallerOf(context, call), *request);
    });
  }

  grpc::Status ListReceipts(Context* context, const v1::ListReceiptsRequest* request,
                            Writer<v1::ReceiptList>* writer) override {
    Peer peer(stalls_, context, __func__, caller_);
    return Pass(__func__, RequiredRole::kGrantOperatorOrAuditor, [&](const AdmittedCall& call) {
      const auto send = [&](const v1::ReceiptList& batch) { return peer.Write(writer, batch); };
      return handlers::ListReceipts(daemon_, call, *request, send, HasLeft(context));
    });
  }

  grpc::Status ReadEvidence(Context* context, const v1::ReadEvidenceRequest* request,
                            Writer<v1::EvidenceChunk>* writer) override {
    Peer peer(stalls_, context, __func__, caller_);
    return Pass(__func__, RequiredRole::kGrantOperatorOrAuditor, [&](const AdmittedCall& call) {
      const auto send = [&](const v1::EvidenceChunk& chunk) { return peer.Write(writer, chunk); };
      return handlers::ReadEvidence(daemon_, call, *request, send, HasLeft(context));
    });
  }

  grpc::Status WithdrawEvidence(Context*, const v1::WithdrawEvidenceRequest* request,
                                v1::SessionContents::Withdrawal* reply) override {
    return Answer(__func__, RequiredRole::kRoomForWork, reply, [&](const AdmittedCall& call) {
      return handlers::WithdrawEvidence(daemon_, call, *request);
    });
  }

  grpc::Status RecordReport(Context* context, const v1::RecordReportRequest* request,
                            v1::RecordedReport* reply) override {
    return Answer(__func__, RequiredRole::kRoomForWork, reply, [&](const AdmittedCall& call) {
      return handlers::RecordReport(daemon_, call, *request, HasLeft(context));
    });
  }

  grpc::Status GetKeys(Context*, const v1::GetKeysRequest*, v1::HostKeys* reply) override {
    return Answer(__func__, RequiredRole::kAnyRole, reply,
                  [&](const AdmittedCall&) { return handlers::GetKeys(daemon_); });
  }

  grpc::Status RotateKey(Context*, const v1::RotateKeyRequest*, v1::HostKeys* reply) override {
    return Answer(__func__, RequiredRole::kOperator, reply,
                  [&](const AdmittedCall& call) { return handlers::RotateKey(daemon_, call); });
  }

  grpc::Status ListApprovals(Context* context, const v1::ListApprovalsRequest* request,
                             v1::ApprovalList* reply) override {
    return Answer(__func__, RequiredRole::kAnyRole, reply, [&](const AdmittedCall& call) {
      return handlers::ListApprovals(daemon_, call, *request, HasLeft(context));
    });
  }

  grpc::Status GetApproval(Context*, const v1::GetApprovalRequest* request,
                           v1::ApprovalDetail* reply) override {
    return Answer(__func__, RequiredRole::kAnyRole, reply, [&](const AdmittedCall& call) {
      return handlers::GetApproval(daemon_, call, request->id());
    });
  }

  grpc::Status ExplainApprovals(Context* context, const v1::ExplainApprovalsRequest* request,
                                v1::ApprovalList* reply) override {
    return Answer(__func__, RequiredRole::kRoomForWork, reply, [&](const AdmittedCall& call) {
      return handlers::ExplainApprovals(daemon_, call, *request, HasLeft(context));
    });
  }

  grpc::Status DecideApprovals(Context*, const v1::DecideApprovalsRequest* request,
                               v1::ApprovalList* reply) override {
    return Pass(__func__, RequiredRole::kAnyRole, [&](const AdmittedCall& call) {
      // A remote caller of this service is a shim, which acts for an agent.
      if (caller_.sign_in())
        return absl::PermissionDeniedError(
            "a remote user's agent cannot approve or deny a request; use its page in a browser");
      ASSIGN_OR_RETURN(*reply, handlers::DecideApprovals(daemon_, call, *request));
      return absl::OkStatus();
    });
  }

  grpc::Status CreateImage(Context* context, const v1::CreateImageRequest* request,
                           Writer<v1::ImageEvent>* writer) override {
    Peer peer(stalls_, context, __func__, caller_);
    const RequiredRole need =
        request->force() ? RequiredRole::kManageImages : RequiredRole::kGrantOrOperator;
    return Pass(__func__, need, [&](const AdmittedCall& call) {
      return handlers::CreateImage(daemon_, call, request->force(),
                                   [&](const v1::ImageEvent& event) {
                                     return !call.IsRevoked() && peer.Write(writer, event);
                                   });
    });
  }

  grpc::Status DeleteImage(Context*, const v1::DeleteImageRequest*,
                           v1::DeleteImageResponse* reply) override {
    return Pass(__func__, RequiredRole::kManageImages, [&](const AdmittedCall& call) {
      ASSIGN_OR_RETURN(const bool existed, handlers::DeleteImage(daemon_, call));
      reply->set_existed(existed);
      return absl::OkStatus();
    });
  }

  grpc::Status GetImage(Context*, const v1::GetImageRequest*, v1::Image* reply) override {
    return Answer(__func__, RequiredRole::kGrantOrOperator, reply,
                  [&](const AdmittedCall&) { return daemon_.images->Describe(); });
  }

  grpc::Status ExportImage(Context* context, const v1::ExportImageRequest*,
                           Writer<v1::ImagePart>* writer) override {
    Peer peer(stalls_, context, __func__, caller_);
    return Pass(__func__, RequiredRole::kGrantOrOperator, [&](const AdmittedCall& call) {
      const auto send = [&](const v1::ImagePart& part) { return peer.Write(writer, part); };
      return handlers::ExportImage(daemon_, call, send, HasLeft(context));
    });
  }

  grpc::Status ImportImage(Context* context, grpc::ServerReader<v1::ImagePart>* reader,
                           v1::Image* reply) override {
    Peer peer(stalls_, context, __func__, caller_);
    return Answer(__func__, RequiredRole::kGrantOrOperator, reply, [&](const AdmittedCall& call) {
      const auto receive = [&](v1::ImagePart& part) { return peer.Read(reader, part); };
      return handlers::ImportImage(daemon_, call, receive, HasLeft(context));
    });
  }

  grpc::Status ListAudit(Context* context, const v1::ListAuditRequest* request,
                         Writer<v1::AuditRecords>* writer) override {
    Peer peer(stalls_, context, __func__, caller_);
    return Pass(__func__, RequiredRole::kGrantOrOperator, [&](const AdmittedCall& call) {
      return handlers::ListAudit(
          daemon_, call, *request,
          [&](const v1::AuditRecords& batch) { return peer.Write(writer, batch); },
          HasLeft(context));
    });
  }

  grpc::Status VerifyAudit(Context* context, const v1::VerifyAuditRequest* request,
                           v1::AuditVerdict* reply) override {
    return Answer(__func__, RequiredRole::kGrantOrOperator, reply, [&](const AdmittedCall& call) {
      return handlers::VerifyAudit(daemon_, call, *request, HasLeft(context));
    });
  }

  grpc::Status RotateAudit(Context*, const v1::RotateAuditRequest*,
                           v1::RotateAuditResponse* reply) override {
    return Pass(__func__, RequiredRole::kOperator, [&](const AdmittedCall& call) {
      ASSIGN_OR_RETURN(const std::string file, sandy::RotateAudit(daemon_, call.Subject(), 0));
      reply->set_file(ToValidUtf8(file));
      return absl::OkStatus();
    });
  }

  grpc::Status GetPolicy(Context*, const v1::GetPolicyRequest* request,
                         v1::PolicyView* reply) override {
    return Answer(__func__, RequiredRole::kGrantOrOperator, reply, [&](const AdmittedCall& call) {
      return handlers::GetPolicy(daemon_, call, request->all());
    });
  }

  grpc::Status Explain(Context*, const v1::ExplainRequest* request,
                       v1::Explanation* reply) override {
    const RequiredRole need =
        request->user().empty() ? RequiredRole::kGrant : RequiredRole::kGrantOrOperator;
    return Answer(__func__, need, reply, [&](const AdmittedCall& call) {
      return handlers::Explain(daemon_, call, *request);
    });
  }

  grpc::Status ReloadPolicy(Context*, const v1::ReloadPolicyRequest*,
                            v1::ReloadPolicyResponse* reply) override {
    return Answer(__func__, RequiredRole::kOperator, reply, [&](const AdmittedCall& call) {
      return sandy::ReloadPolicy(daemon_, call.Subject());
    });
  }

  grpc::Status RevokeUser(Context*, const v1::UserRequest* request,
                          v1::RevokeUserResponse* reply) override {
    return Answer(__func__, RequiredRole::kOperator, reply, [&](const AdmittedCall& call) {
      return handlers::RevokeUser(daemon_, call, request->user());
    });
  }

  grpc::Status RestoreUser(Context*, const v1::UserRequest* request,
                           v1::Revocation* reply) override {
    return Answer(__func__, RequiredRole::kOperator, reply, [&](const AdmittedCall& call) {
      return handlers::RestoreUser(daemon_, call, request->user());
    });
  }

  grpc::Status ListRevocations(Context*, const v1::ListRevocationsRequest*,
                               v1::ListRevocationsResponse* reply) override {
    return Answer(__func__, RequiredRole::kOperator, reply,
                  [&](const AdmittedCall&) { return handlers::ListRevocations(daemon_); });
  }

  grpc::Status GetMetrics(Context*, const v1::GetMetricsRequest*, v1::Metrics* reply) override {
    return Answer(__func__, RequiredRole::kMetricsReader, reply,
                  [&](const AdmittedCall&) { return handlers::GetMetrics(daemon_, gate_); });
  }

  grpc::Status GetFrontSettings(Context*, const v1::GetFrontSettingsRequest*,
                                v1::FrontSettings* reply) override {
    return Answer(__func__, RequiredRole::kFront, reply, [&](const AdmittedCall& call) {
      return handlers::GetFrontSettings(daemon_, gate_, call);
    });
  }

  grpc::Status CallShim(Context* context, const v1::ShimCall* request,
                        Writer<v1::ShimData>* writer) override {
    Peer peer(stalls_, context, __func__, caller_);
    return Pass(__func__, RequiredRole::kFront, [&](const AdmittedCall& call) {
      const auto send = [&](const v1::ShimData& data) { return peer.Write(writer, data); };
      return handlers::CallShim(daemon_, gate_, call, *request, send, HasLeft(context));
    });
  }

  grpc::Status HandleRemoteApprovals(Context* context, const v1::RemoteApprovalsRequest* request,
                                     v1::RemoteApprovalsReply* reply) override {
    return Answer(__func__, RequiredRole::kFront, reply, [&](const AdmittedCall& call) {
      return handlers::HandleRemoteApprovals(daemon_, gate_, call, *request, HasLeft(context));
    });
  }

  grpc::Status FindHome(Context*, const v1::FindHomeRequest* request,
                        v1::FindHomeReply* reply) override {
    return Answer(__func__, RequiredRole::kFront, reply, [&](const AdmittedCall& call) {
      return handlers::FindHome(daemon_, gate_, call, *request);
    });
  }

 private:
  // Treats a caller who lost access or ran out of audit quota as gone. Otherwise the call could
  // restart the servers that were stopped for that reason.
  McpCaller McpCallerOf(Context* context, const AdmittedCall& call) const {
    const auto tracker = std::make_shared<policy::GrantTracker>(
        call.live, policy::GrantSnapshot{call.caller, *call.grant});
    return {call.caller, *call.grant, tracker, [this, has_left = HasLeft(context), &call, tracker] {
              return has_left() || !tracker->CheckStillAllowed().ok() ||
                     !CheckAuditQuota(*daemon_.audit, caller_.uid(), call.grant->limits()).ok();
            }};
  }

  grpc::Status Pass(const char* rpc, RequiredRole need,
                    const std::function<absl::Status(const AdmittedCall&)>& handler) {
    const absl::Status status = gate_.Pass(caller_, rpc, need, [&](const AdmittedCall& call) {
      if (need == RequiredRole::kRoomForWork) {
        RETURN_IF_ERROR(daemon_.disk->CheckRoomForWork());
        RETURN_IF_ERROR(daemon_.homes->CheckRoom(caller_, call.grant->limits()));
      }
      return handler(call);
    });
    // Abseil and gRPC use the same numbers for their status codes.
    return {static_cast<grpc::StatusCode>(status.raw_code()),
            ToValidUtf8(Utf8Prefix(status.message(), kMaxErrorBytes))};
  }

  // For a handler that gives the reply, or a status in its place.
  template <typename Reply, typename Handler>
  grpc::Status Answer(const char* rpc, RequiredRole need, Reply* reply, const Handler& handler) {
    return Pass(rpc, need, [&](const AdmittedCall& call) {
      ASSIGN_OR_RETURN(*reply, absl::StatusOr<Reply>(handler(call)));
      return absl::OkStatus();
    });
  }

  grpc::Status OnSession(const char* rpc, const v1::SessionRequest& request,
                         const std::function<absl::Status(uid_t, const SessionName&)>& handler) {
    return Pass(rpc, RequiredRole::kGrantOrOperator, [&](const AdmittedCall& call) {
      ASSIGN_OR_RETURN(const auto owner, call.Scope(request.user(), /*all=*/false));
      ASSIGN_OR_RETURN(const SessionName name, SessionName::Parse(request.name()));
      return handler(*owner, name);
    });
  }

  const Daemon& daemon_;
  Gate& gate_;
  StallWatch& stalls_;
  const policy::Caller caller_;
};

}  // namespace

std::shared_ptr<grpc::Service> MakeService(const Daemon& daemon, Gate& gate, StallWatch& stalls,
                                           policy::Caller caller) {
  return std::make_shared<Service>(daemon, gate, stalls, std::move(caller));
}

}  // namespace sandy
