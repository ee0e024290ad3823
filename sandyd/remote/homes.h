#pragma once

#include <map>
#include <string>

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include "lib/base/status.h"
#include "policy/caller.h"
#include "sandy/v1/policy.pb.h"

namespace sandy {

// Remote users' files. Each user has a folder UID, which is root's and stands for their "/", and in
// it a folder `home`, which is theirs. Only their shim and their sandboxes can write there, and
// neither can make a symlink. Thread-safe.
class Homes {
 public:
  // Only root may be able to enter `folder`.
  explicit Homes(std::string folder) : folder_(std::move(folder)) {}

  std::string RootOf(uid_t uid) const;
  bool Exists(uid_t uid) const;

  // Makes the user's folders if they are missing, and gives the path of `home`.
  absl::StatusOr<std::string> Make(uid_t uid) const;

  // RESOURCE_EXHAUSTED if the user's home was over its limit when it was last measured. It also
  // asks for the home to be measured again. A local user always has room.
  absl::Status CheckRoom(const policy::Caller& user, const v1::Limits& limits);

  // Measures the homes that have been asked about. Call it from one background thread.
  void Measure();

 private:
  struct Usage {
    uint64_t bytes = 0;
    bool is_wanted = false;
    absl::Time not_before = absl::InfinitePast();
  };

  const std::string folder_;
  absl::Mutex mutex_;
  std::map<uid_t, Usage> usage_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy
