#pragma once

#include <string>

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include "lib/base/fd.h"
#include "policy/live.h"
#include "sandyd/store/store.h"

namespace sandy {

// Stores each run's output in a file, and deletes finished runs that exceed the retention limits.
// Thread-safe.
class RunArchive {
 public:
  RunArchive(std::string folder, Store& store, const policy::LivePolicy& policy)
      : folder_(std::move(folder)), store_(store), policy_(policy) {}

  // Call at start-up. Creates the folder, and moves aside the files whose runs are not in the
  // database.
  absl::Status Recover();

  absl::StatusOr<UniqueFd> Create(const std::string& id) const;
  absl::StatusOr<UniqueFd> Read(const std::string& id) const;

  // Records a finished run's size, and deletes older runs until the user and the host are within
  // their limits.
  absl::Status Keep(uid_t owner, const v1::Run& run, const v1::Limits& limits);

  // Records a finished run's size without deleting anything.
  absl::Status Count(const v1::Run& run);

  absl::Status ForgetBefore(absl::Time time);

  // Deletes the output of runs that are not in the store.
  void Remove(const Store::RunIds& ids) const;

 private:
  absl::Status MakeRoom(uid_t owner, const std::string& spared, const v1::Limits& limits);
  std::string PathOf(const std::string& id) const { return folder_ + "/" + id; }

  const std::string folder_;
  Store& store_;
  const policy::LivePolicy& policy_;
  absl::Mutex mutex_;  // Keeps two threads from both deleting runs to free the same space.
};

}  // namespace sandy
