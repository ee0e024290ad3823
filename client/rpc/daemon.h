#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include <absl/time/time.h>

#include "lib/base/status.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

class Connections;

// sandyd's API, without gRPC's types. Any thread may use it, copies share their connections, and a
// restarted daemon just works. A daemon that cannot be reached, or a connection that breaks, is
// UNAVAILABLE.
class Daemon {
 public:
  template <typename Event>
  using Listener = std::function<void(const Event&)>;

  // Uses `socket_flag` unless it is empty, then SANDY_SOCKET, then the default. Connects to
  // nothing. Each call in progress has a connection, and up to `idle_connections` are kept.
  explicit Daemon(const std::string& socket_flag, size_t idle_connections = 2);

  const std::string& socket_path() const { return socket_path_; }

  absl::StatusOr<v1::DaemonStatus> GetStatus() const;
  // The same, once sandyd has looked for damage in what it stores.
  absl::StatusOr<v1::DaemonStatus> CheckState() const;
  absl::StatusOr<v1::GrantedAccess> GetAccess() const;
  absl::StatusOr<v1::GrantedAccess> GetAccess(absl::Duration timeout) const;

  absl::StatusOr<v1::Session> CreateSession(const v1::CreateSessionRequest& request) const;
  absl::StatusOr<v1::SessionDetail> GetSession(const v1::SessionRequest& request) const;
  // Gives all pages as one.
  absl::StatusOr<v1::ListSessionsResponse> ListSessions(v1::ListSessionsRequest request) const;
  absl::StatusOr<v1::KillSessionResponse> KillSession(const v1::SessionRequest& request) const;
  absl::StatusOr<v1::Session> MoveSession(const v1::CreateSessionRequest& request) const;
  absl::StatusOr<v1::Session> DeleteSession(const v1::SessionRequest& request) const;

  // A stream's listener runs on the calling thread. `hang_up` breaks the stream, with CANCELLED.
  absl::Status StartRun(const v1::StartRunRequest& request, const Listener<v1::RunEvent>& listener,
                        const std::stop_token& hang_up) const;
  // Follows for no longer than `wait`, which may be infinite.
  absl::Status AttachRun(const std::string& run_id, absl::Duration wait,
                         const Listener<v1::RunEvent>& listener,
                         const std::stop_token& hang_up) const;
  // `upload` sends the parts. The sender gives false once sandyd takes no more.
  using ReplaySender = std::function<bool(const v1::ReplayPart&)>;
  absl::Status ReplayRun(const std::function<absl::Status(const ReplaySender&)>& upload,
                         const Listener<v1::RunEvent>& listener,
                         const std::stop_token& hang_up) const;
  absl::StatusOr<v1::ListRunsResponse> ListRuns(const v1::ListRunsRequest& request) const;
  absl::StatusOr<v1::CancelRunResponse> CancelRun(const std::string& run_id) const;
  absl::Status RenewCredentials(const v1::RenewCredentialsRequest& request) const;

  absl::StatusOr<v1::ProbeOutputResponse> ProbeOutput(const v1::OutputFolder& folder) const;
  absl::StatusOr<v1::CopyListing> ListCopy(const std::string& session) const;
  absl::Status ReadCopy(const v1::CopyPath& path, const Listener<v1::CopyPart>& listener) const;
  // `next` gives each part in turn, and then false.
  absl::StatusOr<v1::CopyEntry> WriteCopy(const std::function<bool(v1::CopyPart&)>& next) const;

  absl::StatusOr<v1::ListScriptsResponse> ListScripts() const;
  absl::StatusOr<v1::CachedScript> GetScript(const std::string& name) const;
  absl::StatusOr<v1::CachedScript> DeleteScript(const std::string& name) const;

  absl::StatusOr<v1::SearchResponse> Search(const v1::SearchRequest& request) const;

  absl::Status Gather(const v1::GatherRequest& request, const Listener<v1::GatherEvent>& listener,
                      const std::stop_token& hang_up) const;
  absl::Status InspectServers(const v1::McpConfig& config,
                              const Listener<v1::InspectEvent>& listener,
                              const std::stop_token& hang_up) const;
  // Only asks what the grant would allow, and starts nothing.
  absl::Status PlanServers(const v1::McpConfig& config,
                           const Listener<v1::InspectEvent>& listener) const;
  absl::Status RepinTools(const v1::RepinToolsRequest& request) const;

  absl::Status ListReceipts(const v1::ListReceiptsRequest& request,
                            const Listener<v1::ReceiptList>& listener) const;
  absl::Status ReadEvidence(const v1::ReadEvidenceRequest& request,
                            const Listener<v1::EvidenceChunk>& listener) const;
  absl::StatusOr<v1::SessionContents::Withdrawal> WithdrawEvidence(
      const v1::WithdrawEvidenceRequest& request) const;
  absl::StatusOr<v1::RecordedReport> RecordReport(const v1::RecordReportRequest& request) const;
  absl::StatusOr<v1::HostKeys> GetKeys() const;
  absl::StatusOr<v1::HostKeys> RotateKey() const;

  // `hang_up` ends a wait, with CANCELLED.
  absl::StatusOr<v1::ApprovalList> ListApprovals(const v1::ListApprovalsRequest& request,
                                                 const std::stop_token& hang_up = {}) const;
  absl::StatusOr<v1::ApprovalDetail> GetApproval(const std::string& id) const;
  absl::StatusOr<v1::ApprovalList> ExplainApprovals(
      const v1::ExplainApprovalsRequest& request) const;
  absl::StatusOr<v1::ApprovalList> DecideApprovals(const v1::DecideApprovalsRequest& request) const;

  absl::StatusOr<v1::Image> CreateImage(bool force, const Listener<std::string>& progress,
                                        const std::stop_token& hang_up) const;
  absl::StatusOr<v1::DeleteImageResponse> DeleteImage() const;
  absl::StatusOr<v1::Image> GetImage() const;
  absl::Status ExportImage(const Listener<v1::ImagePart>& listener,
                           const std::stop_token& hang_up) const;
  // `next` gives each part in turn, and then false. An error from it abandons the import.
  absl::StatusOr<v1::Image> ImportImage(
      const std::function<absl::StatusOr<bool>(v1::ImagePart&)>& next) const;

  absl::Status ListAudit(const v1::ListAuditRequest& request,
                         const Listener<v1::AuditRecords>& listener,
                         const std::stop_token& hang_up) const;
  absl::StatusOr<v1::AuditVerdict> VerifyAudit(const v1::VerifyAuditRequest& request = {}) const;
  absl::StatusOr<v1::RotateAuditResponse> RotateAudit() const;

  absl::StatusOr<v1::PolicyView> GetPolicy(bool all) const;
  absl::StatusOr<v1::Explanation> Explain(const v1::ExplainRequest& request) const;
  absl::StatusOr<v1::ReloadPolicyResponse> ReloadPolicy() const;

  absl::StatusOr<v1::RevokeUserResponse> RevokeUser(const std::string& user) const;
  absl::StatusOr<v1::Revocation> RestoreUser(const std::string& user) const;
  absl::StatusOr<v1::ListRevocationsResponse> ListRevocations() const;

  absl::StatusOr<v1::Metrics> GetMetrics() const;

  absl::StatusOr<v1::FrontSettings> GetFrontSettings() const;
  absl::Status CallShim(const v1::ShimCall& call, const Listener<v1::ShimData>& listener,
                        const std::stop_token& hang_up) const;
  absl::StatusOr<v1::RemoteApprovalsReply> HandleRemoteApprovals(
      const v1::RemoteApprovalsRequest& request) const;
  absl::StatusOr<v1::FindHomeReply> FindHome(const v1::FindHomeRequest& request) const;

 private:
  std::string socket_path_;
  std::shared_ptr<Connections> connections_;
};

}  // namespace sandy::client
