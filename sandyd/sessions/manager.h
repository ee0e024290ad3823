#pragma once

#include <optional>

#include "policy/caller.h"
#include "sandyd/audit/log.h"
#include "sandyd/runs/manager.h"
#include "sandyd/store/store.h"

namespace sandy {

// Creates, moves, lists, kills and deletes sessions. A session is only a database record: its
// folder belongs to the user, and the daemon never touches it.
class SessionManager {
 public:
  SessionManager(Store& store, audit::Log& audit, RunManager& runs, OutputCopies& copies,
                 EvidenceStore& evidence)
      : store_(store), audit_(audit), runs_(runs), copies_(copies), evidence_(evidence) {}

  absl::StatusOr<v1::Session> Create(const policy::Caller& caller,
                                     const v1::CreateSessionRequest& request);
  // Only ever finds the caller's own session, even for root.
  absl::StatusOr<v1::Session> Move(const policy::Caller& caller,
                                   const v1::CreateSessionRequest& request);
  absl::StatusOr<v1::SessionDetail> Show(uid_t owner, const SessionName& name);
  // Lists all users' sessions if `owner` is not set, and does not paginate if `page` is not set.
  absl::StatusOr<v1::ListSessionsResponse> List(std::optional<uid_t> owner,
                                                std::optional<int64_t> page);
  absl::StatusOr<size_t> Kill(const policy::Caller& by, uid_t owner, const SessionName& name);
  absl::StatusOr<v1::Session> Delete(const policy::Caller& by, uid_t owner,
                                     const SessionName& name);

 private:
  absl::StatusOr<v1::Session> Add(const policy::Caller& caller, const SessionName& name,
                                  const std::string& parent);
  v1::Session WithActivity(const StoredSession& session) const;

  Store& store_;
  audit::Log& audit_;
  RunManager& runs_;
  OutputCopies& copies_;
  EvidenceStore& evidence_;
};

}  // namespace sandy
