#include "client/rpc/daemon.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "client/common/shape_masking.h"
#include "client/rpc/connections.h"
#include "client/rpc/resumption.h"
#include "client/rpc/stall_detector.h"
#include "lib/base/default_socket.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::client {
namespace {

using Stub = v1::Sandy::Stub;

constexpr absl::Duration kCallTimeout = absl::Seconds(30);
// For calls whose work grows with what is stored.
constexpr absl::Duration kLongCallTimeout = absl::Minutes(10);
// Extra time for sandyd to answer after a requested wait has run out.
constexpr absl::Duration kWaitGrace = absl::Seconds(4);

template <typename Request, typename Response>
absl::StatusOr<Response> Call(Connections& connections,
                              grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                           Response*),
                              const Request& request, absl::Duration timeout = kCallTimeout,
                              const std::stop_token& hang_up = {}) {
  const absl::Time deadline = After(timeout);
  ASSIGN_OR_RETURN(Connection connection, connections.Take(deadline, hang_up));
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(deadline));
  const std::stop_callback on_hang_up(hang_up, [&context] { context.TryCancel(); });
  Response response;
  const grpc::Status status = (*connection.stub.*method)(&context, request, &response);
  RETURN_IF_ERROR(connections.FinishCall(std::move(connection), status, hang_up.stop_requested()));
  return response;
}

template <typename Request, typename Event>
absl::Status Stream(Connections& connections,
                    std::unique_ptr<grpc::ClientReader<Event>> (Stub::*method)(grpc::ClientContext*,
                                                                               const Request&),
                    const Request& request, const Daemon::Listener<Event>& listener,
                    const std::stop_token& hang_up,
                    absl::Duration timeout = absl::InfiniteDuration()) {
  const absl::Time deadline = After(timeout);
  ASSIGN_OR_RETURN(Connection connection, connections.Take(deadline, hang_up));
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(deadline));
  const std::stop_callback on_hang_up(hang_up, [&context] { context.TryCancel(); });
  const auto reader = (*connection.stub.*method)(&context, request);
  for (Event event; reader->Read(&event);) listener(event);
  const grpc::Status status = reader->Finish();
  return connections.FinishCall(std::move(connection), status, hang_up.stop_requested());
}

// For a stream that cannot be resumed.
template <typename Method, typename Request, typename Event>
absl::Status StreamOnce(Connections& connections, Method method, const Request& request,
                        const Daemon::Listener<Event>& listener, const std::stop_token& hang_up,
                        StreamPace pace = StreamPace::kMayBeQuiet) {
  StallDetector<Event> stalls(listener, pace);
  absl::Status ended = Stream(connections, method, request, stalls.listener(), hang_up);
  if (!stalls.WasCutOff(ended) || !Call(connections, &Stub::GetImage, v1::GetImageRequest()).ok())
    return ended;
  return absl::DeadlineExceededError(
      "the call was cut off before its end: this client was suspended, or its output was not read, "
      "for longer than sandyd waits, or else sandyd restarted. Try again");
}

// Every run's events pass through here, so that all views of a run are masked alike. `again` is the
// request with which to reattach after a stall; this fills in its run id.
template <typename Method, typename Request>
absl::Status StreamRun(Connections& connections, Method method, const Request& request,
                       v1::RunRequest again, const Daemon::Listener<v1::RunEvent>& listener,
                       const std::stop_token& hang_up, absl::Duration timeout) {
  RunMasker masker(listener);
  RunResumption run(std::bind_front(&RunMasker::Add, &masker));
  StallDetector<v1::RunEvent> stalls(std::bind_front(&RunResumption::Add, &run));
  absl::Status ended = Stream(connections, method, request, stalls.listener(), hang_up, timeout);
  again.set_run_id(run.run_id());
  while (stalls.WasCutOff(ended) && !hang_up.stop_requested() && !run.run_id().empty()) {
    if (run.has_ended()) return absl::OkStatus();
    const absl::Status resumed =
        Stream(connections, &Stub::AttachRun, again, stalls.listener(), hang_up, timeout);
    if (!absl::IsUnavailable(resumed)) ended = resumed;
  }
  return ended;
}

v1::RunRequest NameRun(const std::string& run_id) {
  v1::RunRequest request;
  request.set_run_id(ToValidUtf8(run_id));
  return request;
}

v1::ScriptRequest NameScript(const std::string& name) {
  v1::ScriptRequest request;
  request.set_name(ToValidUtf8(name));
  return request;
}

v1::UserRequest NameUser(const std::string& user) {
  v1::UserRequest request;
  request.set_user(ToValidUtf8(user));
  return request;
}

std::string FindSocket(const std::string& flag) {
  if (!flag.empty()) return flag;
  const char* variable = std::getenv("SANDY_SOCKET");
  return variable != nullptr && *variable != '\0' ? variable : kDefaultSocket;
}

}  // namespace

Daemon::Daemon(const std::string& socket_flag, size_t idle_connections)
    : socket_path_(FindSocket(socket_flag)),
      connections_(std::make_shared<Connections>(socket_path_, idle_connections)) {}

absl::StatusOr<v1::DaemonStatus> Daemon::GetStatus() const {
  return Call(*connections_, &Stub::GetStatus, v1::GetStatusRequest());
}

absl::StatusOr<v1::DaemonStatus> Daemon::CheckState() const {
  v1::GetStatusRequest request;
  request.set_check_state(true);
  return Call(*connections_, &Stub::GetStatus, request);
}

absl::StatusOr<v1::GrantedAccess> Daemon::GetAccess() const { return GetAccess(kCallTimeout); }

absl::StatusOr<v1::GrantedAccess> Daemon::GetAccess(absl::Duration timeout) const {
  return Call(*connections_, &Stub::GetAccess, v1::GetAccessRequest(), timeout);
}

absl::StatusOr<v1::Session> Daemon::CreateSession(const v1::CreateSessionRequest& request) const {
  return Call(*connections_, &Stub::CreateSession, request);
}

absl::StatusOr<v1::SessionDetail> Daemon::GetSession(const v1::SessionRequest& request) const {
  return Call(*connections_, &Stub::GetSession, request);
}

absl::StatusOr<v1::ListSessionsResponse> Daemon::ListSessions(
    v1::ListSessionsRequest request) const {
  v1::ListSessionsResponse whole;
  request.set_page(0);
  do {
    ASSIGN_OR_RETURN(const auto page, Call(*connections_, &Stub::ListSessions, request));
    whole.mutable_sessions()->MergeFrom(page.sessions());
    request.set_page(page.next_page());
  } while (request.page() != 0);
  return whole;
}

absl::StatusOr<v1::KillSessionResponse> Daemon::KillSession(
    const v1::SessionRequest& request) const {
  return Call(*connections_, &Stub::KillSession, request);
}

absl::StatusOr<v1::Session> Daemon::MoveSession(const v1::CreateSessionRequest& request) const {
  return Call(*connections_, &Stub::MoveSession, request);
}

absl::StatusOr<v1::Session> Daemon::DeleteSession(const v1::SessionRequest& request) const {
  return Call(*connections_, &Stub::DeleteSession, request);
}

absl::Status Daemon::StartRun(const v1::StartRunRequest& request,
                              const Listener<v1::RunEvent>& listener,
                              const std::stop_token& hang_up) const {
  return StreamRun(*connections_, &Stub::StartRun, request, /*again=*/{}, listener, hang_up,
                   absl::InfiniteDuration());
}

absl::Status Daemon::AttachRun(const std::string& run_id, absl::Duration wait,
                               const Listener<v1::RunEvent>& listener,
                               const std::stop_token& hang_up) const {
  v1::RunRequest request = NameRun(run_id);
  if (wait != absl::InfiniteDuration()) request.set_wait_ms(absl::ToInt64Milliseconds(wait));
  return StreamRun(*connections_, &Stub::AttachRun, request, /*again=*/request, listener, hang_up,
                   std::max(wait + kWaitGrace, kCallTimeout));
}

absl::Status Daemon::ReplayRun(const std::function<absl::Status(const ReplaySender&)>& upload,
                               const Listener<v1::RunEvent>& listener,
                               const std::stop_token& hang_up) const {
  ASSIGN_OR_RETURN(Connection connection, connections_->Take(absl::InfiniteFuture(), hang_up));
  grpc::ClientContext context;
  const std::stop_callback on_hang_up(hang_up, [&context] { context.TryCancel(); });
  const auto stream = connection.stub->ReplayRun(&context);
  const absl::Status sent = upload([&](const v1::ReplayPart& part) { return stream->Write(part); });
  if (!sent.ok()) context.TryCancel();
  stream->WritesDone();
  RunMasker masker(listener);
  for (v1::RunEvent event; stream->Read(&event);) masker.Add(event);
  const grpc::Status status = stream->Finish();
  RETURN_IF_ERROR(sent);
  return connections_->FinishCall(std::move(connection), status, hang_up.stop_requested());
}

absl::StatusOr<v1::ListRunsResponse> Daemon::ListRuns(const v1::ListRunsRequest& request) const {
  return Call(*connections_, &Stub::ListRuns, request);
}

absl::StatusOr<v1::CancelRunResponse> Daemon::CancelRun(const std::string& run_id) const {
  return Call(*connections_, &Stub::CancelRun, NameRun(run_id));
}

absl::Status Daemon::RenewCredentials(const v1::RenewCredentialsRequest& request) const {
  return Call(*connections_, &Stub::RenewCredentials, request).status();
}

absl::StatusOr<v1::ProbeOutputResponse> Daemon::ProbeOutput(const v1::OutputFolder& folder) const {
  return Call(*connections_, &Stub::ProbeOutput, folder, kLongCallTimeout);
}

absl::StatusOr<v1::CopyListing> Daemon::ListCopy(const std::string& session) const {
  v1::SessionRequest request;
  request.set_name(session);
  return Call(*connections_, &Stub::ListCopy, request);
}

absl::Status Daemon::ReadCopy(const v1::CopyPath& path,
                              const Listener<v1::CopyPart>& listener) const {
  return StreamOnce(*connections_, &Stub::ReadCopy, path, listener, /*hang_up=*/{});
}

absl::StatusOr<v1::CopyEntry> Daemon::WriteCopy(
    const std::function<bool(v1::CopyPart&)>& next) const {
  ASSIGN_OR_RETURN(Connection connection, connections_->Take(absl::InfiniteFuture()));
  grpc::ClientContext context;
  v1::CopyEntry written;
  const auto writer = connection.stub->WriteCopy(&context, &written);
  for (v1::CopyPart part; next(part) && writer->Write(part);) part.Clear();
  writer->WritesDone();
  const grpc::Status status = writer->Finish();
  RETURN_IF_ERROR(connections_->FinishCall(std::move(connection), status));
  return written;
}

absl::StatusOr<v1::ListScriptsResponse> Daemon::ListScripts() const {
  return Call(*connections_, &Stub::ListScripts, v1::ListScriptsRequest());
}

absl::StatusOr<v1::CachedScript> Daemon::GetScript(const std::string& name) const {
  return Call(*connections_, &Stub::GetScript, NameScript(name));
}

absl::StatusOr<v1::CachedScript> Daemon::DeleteScript(const std::string& name) const {
  return Call(*connections_, &Stub::DeleteScript, NameScript(name));
}

absl::StatusOr<v1::SearchResponse> Daemon::Search(const v1::SearchRequest& request) const {
  return Call(*connections_, &Stub::Search, request);
}

absl::Status Daemon::Gather(const v1::GatherRequest& request,
                            const Listener<v1::GatherEvent>& listener,
                            const std::stop_token& hang_up) const {
  return StreamOnce(*connections_, &Stub::Gather, request, listener, hang_up);
}

absl::Status Daemon::InspectServers(const v1::McpConfig& config,
                                    const Listener<v1::InspectEvent>& listener,
                                    const std::stop_token& hang_up) const {
  v1::InspectServersRequest request;
  *request.mutable_config() = config;
  return StreamOnce(*connections_, &Stub::InspectServers, request, listener, hang_up);
}

absl::Status Daemon::PlanServers(const v1::McpConfig& config,
                                 const Listener<v1::InspectEvent>& listener) const {
  v1::InspectServersRequest request;
  *request.mutable_config() = config;
  request.set_plan_only(true);
  return StreamOnce(*connections_, &Stub::InspectServers, request, listener, /*hang_up=*/{});
}

absl::Status Daemon::RepinTools(const v1::RepinToolsRequest& request) const {
  return Call(*connections_, &Stub::RepinTools, request, kLongCallTimeout).status();
}

absl::Status Daemon::ListReceipts(const v1::ListReceiptsRequest& request,
                                  const Listener<v1::ReceiptList>& listener) const {
  return StreamOnce(*connections_, &Stub::ListReceipts, request, listener, /*hang_up=*/{},
                    StreamPace::kSteady);
}

absl::Status Daemon::ReadEvidence(const v1::ReadEvidenceRequest& request,
                                  const Listener<v1::EvidenceChunk>& listener) const {
  return StreamOnce(*connections_, &Stub::ReadEvidence, request, listener, /*hang_up=*/{},
                    StreamPace::kSteady);
}

absl::StatusOr<v1::SessionContents::Withdrawal> Daemon::WithdrawEvidence(
    const v1::WithdrawEvidenceRequest& request) const {
  v1::WithdrawEvidenceRequest masked = request;  // The reason goes into the audit log.
  masked.set_reason(MaskShapes(request.reason()));
  return Call(*connections_, &Stub::WithdrawEvidence, masked);
}

absl::StatusOr<v1::RecordedReport> Daemon::RecordReport(
    const v1::RecordReportRequest& request) const {
  return Call(*connections_, &Stub::RecordReport, request, kLongCallTimeout);
}

absl::StatusOr<v1::HostKeys> Daemon::GetKeys() const {
  return Call(*connections_, &Stub::GetKeys, v1::GetKeysRequest());
}

absl::StatusOr<v1::HostKeys> Daemon::RotateKey() const {
  return Call(*connections_, &Stub::RotateKey, v1::RotateKeyRequest());
}

absl::StatusOr<v1::ApprovalList> Daemon::ListApprovals(const v1::ListApprovalsRequest& request,
                                                       const std::stop_token& hang_up) const {
  return Call(*connections_, &Stub::ListApprovals, request,
              absl::Milliseconds(request.wait_ms()) + kCallTimeout, hang_up);
}

absl::StatusOr<v1::ApprovalDetail> Daemon::GetApproval(const std::string& id) const {
  v1::GetApprovalRequest request;
  request.set_id(ToValidUtf8(id));
  return Call(*connections_, &Stub::GetApproval, request);
}

absl::StatusOr<v1::ApprovalList> Daemon::ExplainApprovals(
    const v1::ExplainApprovalsRequest& request) const {
  v1::ExplainApprovalsRequest masked = request;  // The reason goes into the audit log.
  masked.set_reason(MaskShapes(request.reason()));
  return Call(*connections_, &Stub::ExplainApprovals, masked, kLongCallTimeout);
}

absl::StatusOr<v1::ApprovalList> Daemon::DecideApprovals(
    const v1::DecideApprovalsRequest& request) const {
  return Call(*connections_, &Stub::DecideApprovals, request);
}

absl::StatusOr<v1::Image> Daemon::CreateImage(bool force, const Listener<std::string>& progress,
                                              const std::stop_token& hang_up) const {
  v1::CreateImageRequest request;
  request.set_force(force);
  std::optional<v1::Image> image;
  const Listener<v1::ImageEvent> listener = [&](const v1::ImageEvent& event) {
    if (event.has_progress()) progress(event.progress());
    if (event.has_image()) image = event.image();
  };
  RETURN_IF_ERROR(StreamOnce(*connections_, &Stub::CreateImage, request, listener, hang_up));
  if (!image) return absl::InternalError("sandyd ended the build without an image; see its log");
  return *std::move(image);
}

absl::StatusOr<v1::DeleteImageResponse> Daemon::DeleteImage() const {
  return Call(*connections_, &Stub::DeleteImage, v1::DeleteImageRequest(), kLongCallTimeout);
}

absl::StatusOr<v1::Image> Daemon::GetImage() const {
  return Call(*connections_, &Stub::GetImage, v1::GetImageRequest());
}

absl::Status Daemon::ExportImage(const Listener<v1::ImagePart>& listener,
                                 const std::stop_token& hang_up) const {
  return StreamOnce(*connections_, &Stub::ExportImage, v1::ExportImageRequest(), listener, hang_up);
}

absl::StatusOr<v1::Image> Daemon::ImportImage(
    const std::function<absl::StatusOr<bool>(v1::ImagePart&)>& next) const {
  ASSIGN_OR_RETURN(Connection connection, connections_->Take(absl::InfiniteFuture()));
  grpc::ClientContext context;
  v1::Image imported;
  const auto writer = connection.stub->ImportImage(&context, &imported);
  v1::ImagePart part;
  absl::StatusOr<bool> more = next(part);
  while (more.value_or(false) && writer->Write(part)) more = next(part);
  if (!more.ok()) context.TryCancel();
  writer->WritesDone();
  const grpc::Status status = writer->Finish();
  RETURN_IF_ERROR(more.status());
  RETURN_IF_ERROR(connections_->FinishCall(std::move(connection), status));
  return imported;
}

absl::Status Daemon::ListAudit(const v1::ListAuditRequest& request,
                               const Listener<v1::AuditRecords>& listener,
                               const std::stop_token& hang_up) const {
  AuditResumption listing(request, listener);
  StallDetector<v1::AuditRecords> stalls(std::bind_front(&AuditResumption::Add, &listing));
  absl::Status ended = Stream(*connections_, &Stub::ListAudit, request, stalls.listener(), hang_up);
  while (stalls.WasCutOff(ended) && !hang_up.stop_requested()) {
    const absl::Status resumed =
        Stream(*connections_, &Stub::ListAudit, listing.Resume(), stalls.listener(), hang_up);
    if (!absl::IsUnavailable(resumed)) ended = resumed;
  }
  if (!ended.ok() || listing.has_caught_up()) return ended;
  return absl::AbortedError(
      "the list was cut off while it was not being read, and the place where it stopped is no "
      "longer in the log; list again");
}

absl::StatusOr<v1::AuditVerdict> Daemon::VerifyAudit(const v1::VerifyAuditRequest& request) const {
  return Call(*connections_, &Stub::VerifyAudit, request, kLongCallTimeout);
}

absl::StatusOr<v1::RotateAuditResponse> Daemon::RotateAudit() const {
  return Call(*connections_, &Stub::RotateAudit, v1::RotateAuditRequest());
}

absl::StatusOr<v1::PolicyView> Daemon::GetPolicy(bool all) const {
  v1::GetPolicyRequest request;
  request.set_all(all);
  return Call(*connections_, &Stub::GetPolicy, request);
}

absl::StatusOr<v1::Explanation> Daemon::Explain(const v1::ExplainRequest& request) const {
  return Call(*connections_, &Stub::Explain, request);
}

absl::StatusOr<v1::ReloadPolicyResponse> Daemon::ReloadPolicy() const {
  return Call(*connections_, &Stub::ReloadPolicy, v1::ReloadPolicyRequest(), kLongCallTimeout);
}

absl::StatusOr<v1::RevokeUserResponse> Daemon::RevokeUser(const std::string& user) const {
  return Call(*connections_, &Stub::RevokeUser, NameUser(user));
}

absl::StatusOr<v1::Revocation> Daemon::RestoreUser(const std::string& user) const {
  return Call(*connections_, &Stub::RestoreUser, NameUser(user));
}

absl::StatusOr<v1::ListRevocationsResponse> Daemon::ListRevocations() const {
  return Call(*connections_, &Stub::ListRevocations, v1::ListRevocationsRequest());
}

absl::StatusOr<v1::Metrics> Daemon::GetMetrics() const {
  return Call(*connections_, &Stub::GetMetrics, v1::GetMetricsRequest());
}

absl::StatusOr<v1::FrontSettings> Daemon::GetFrontSettings() const {
  return Call(*connections_, &Stub::GetFrontSettings, v1::GetFrontSettingsRequest());
}

absl::Status Daemon::CallShim(const v1::ShimCall& call, const Listener<v1::ShimData>& listener,
                              const std::stop_token& hang_up) const {
  return Stream(*connections_, &Stub::CallShim, call, listener, hang_up);
}

absl::StatusOr<v1::RemoteApprovalsReply> Daemon::HandleRemoteApprovals(
    const v1::RemoteApprovalsRequest& request) const {
  return Call(*connections_, &Stub::HandleRemoteApprovals, request);
}

absl::StatusOr<v1::FindHomeReply> Daemon::FindHome(const v1::FindHomeRequest& request) const {
  return Call(*connections_, &Stub::FindHome, request);
}

}  // namespace sandy::client
