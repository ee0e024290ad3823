#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include <absl/synchronization/mutex.h>

#include "lib/base/limits.h"
#include "lib/sync/steady_cond_var.h"
#include "policy/caller.h"
#include "sandy/v1/policy.pb.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/backends/backend.h"
#include "sandyd/disk/reserve.h"
#include "sandyd/output_copies/stamps.h"

namespace sandy {

// Keeps copies of the output folders that cannot be mounted, one for each such session. A run
// mounts the copy, and the client fetches what the run wrote.
//
// A copy needs no id mapping, because its files belong to the sandbox that last used it. A later
// jail that gets the same uid gains nothing: the only way into a copy is a mount that root makes.
// Thread-safe.
class OutputCopies {
 public:
  struct Key {
    // The limit for one copy. All of a user's copies together may hold four times as much.
    uint64_t MaxBytes() const { return grant.limits().output_mb() * kMiB; }

    const policy::Caller& owner;
    int64_t session_id;
    const v1::Grant& grant;
  };

  // `folder` is one that only root can enter.
  OutputCopies(std::string folder, const DiskReserve& disk)
      : folder_(std::move(folder)), disk_(disk) {}

  // Lists the copy, creating it if necessary. The other methods require that it exists.
  absl::StatusOr<v1::CopyListing> List(const Key& key);

  absl::Status Read(const Key& key, const std::string& path,
                    const std::function<bool(const v1::CopyPart&)>& send);

  // `next` yields the file's content in parts, and returns false at the end.
  absl::StatusOr<v1::CopyEntry> Write(const Key& key, const v1::CopyEntry& entry,
                                      const std::function<bool(std::string&)>& next);

  absl::StatusOr<UserFolder> ForRun(const Key& key);

  // Changes the owner of all in a copy that ForRun returned. Call it before the copy is mounted,
  // and after the session's previous run has ended. It completes any call that a crash cut short.
  absl::Status GiveToSandbox(const UserFolder& copy, uid_t sandbox);

  // Runs `probe` once the owner's other probes have ended. Each user gets one at a time, because a
  // probe uses a root process that the user's own file system can stall.
  absl::Status ProbeInTurn(uid_t owner, const std::function<absl::Status()>& probe);

  // RESOURCE_EXHAUSTED if `bytes` more do not fit. Old runs are never deleted to make room for a
  // copy.
  absl::Status CheckRoom(uint64_t bytes) const;

  absl::Status Delete(uid_t owner, int64_t session_id);

 private:
  struct Usage {
    absl::Mutex mutex;  // Also held while entries are listed, replaced or given away.
    CopyStamps stamps ABSL_GUARDED_BY(mutex);
    // An upper bound: the last measured size plus what was written since.
    std::optional<uint64_t> stored ABSL_GUARDED_BY(mutex);
    uint64_t arriving ABSL_GUARDED_BY(mutex) = 0;
  };

  std::string HomeOf(uid_t owner, int64_t session_id) const;
  absl::StatusOr<UniqueFd> OpenFiles(const Key& key) const;
  Usage& UsageOf(uid_t owner);
  absl::Status Reserve(const Key& key, uint64_t bytes, bool measure);
  absl::StatusOr<v1::CopyEntry> Replace(const Key& key, int files, const v1::CopyEntry& entry,
                                        int content);

  const std::string folder_;
  const DiskReserve& disk_;
  absl::Mutex mutex_;
  std::map<uid_t, Usage> usage_ ABSL_GUARDED_BY(mutex_);
  std::set<uid_t> probing_ ABSL_GUARDED_BY(mutex_);
  SteadyCondVar probe_ended_;
};

}  // namespace sandy
