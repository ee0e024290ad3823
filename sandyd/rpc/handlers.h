// The RPCs that are more than one call to a manager. Each has passed the gate.
#pragma once

#include <functional>

#include "sandyd/daemon.h"
#include "sandyd/rpc/gate.h"

namespace sandy::handlers {

v1::DaemonStatus GetStatus(const Daemon& daemon, const AdmittedCall& call, bool check_state);

v1::GrantedAccess GetAccess(const AdmittedCall& call);

// Cancels the run if the follower leaves, unless it is detached.
absl::Status StartRun(const Daemon& daemon, const AdmittedCall& call,
                      const v1::StartRunRequest& request, const RunFollower& follower,
                      const std::function<bool()>& was_cut_off);

// The same for the run that `receive` describes.
absl::Status ReplayRun(const Daemon& daemon, const AdmittedCall& call,
                       const Recordings::Receiver& receive, const RunFollower& follower);

// Gives whether the run was still going. An operator may cancel anyone's.
absl::StatusOr<bool> CancelRun(const Daemon& daemon, const AdmittedCall& call,
                               const std::string& id);

// Finds the key of the caller's own output copy. Even an operator cannot reach another user's.
absl::StatusOr<OutputCopies::Key> FindCopy(const Daemon& daemon, const AdmittedCall& call,
                                           const std::string& session);
absl::StatusOr<v1::CopyListing> ListCopy(const Daemon& daemon, const AdmittedCall& call,
                                         const v1::SessionRequest& request);
absl::StatusOr<v1::CopyEntry> WriteCopy(const Daemon& daemon, const AdmittedCall& call,
                                        const std::function<bool(v1::CopyPart&)>& receive);

absl::StatusOr<v1::ListScriptsResponse> ListScripts(const Daemon& daemon, const AdmittedCall& call);
absl::StatusOr<v1::CachedScript> DeleteScript(const Daemon& daemon, const AdmittedCall& call,
                                              const std::string& name);

absl::Status CreateImage(const Daemon& daemon, const AdmittedCall& call, bool force,
                         const std::function<bool(const v1::ImageEvent&)>& send);
// Gives whether there was one.
absl::StatusOr<bool> DeleteImage(const Daemon& daemon, const AdmittedCall& call);

absl::StatusOr<v1::PolicyView> GetPolicy(const Daemon& daemon, const AdmittedCall& call, bool all);

}  // namespace sandy::handlers
