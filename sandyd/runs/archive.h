#pragma once

#include <mutex>
#include <string>

#include <absl/time/time.h>

#include "lib/base/fd.h"
#include "policy/live.h"
#include "sandyd/store/store.h"

namespace sandy {

// What runs printed, a file for each, and when finished runs are forgotten. Thread-safe.
class RunArchive {
 public:
  RunArchive(std::string folder, Store& store, const policy::LivePolicy& policy)
      : folder_(std::move(folder)), store_(store), policy_(policy) {}

  // At start-up: makes the folder, and removes files that a crash left without their run.
  absl::Status Recover();

  absl::StatusOr<UniqueFd> Create(const std::string& id) const;
  absl::StatusOr<UniqueFd> Read(const std::string& id) const;

  // Counts a finished run, and forgets older ones that are now past the user's limits or the
  // host's.
  absl::Status Keep(uid_t owner, const v1::Run& run, const v1::Limits& limits);

  // Only counts it.
  absl::Status Count(const v1::Run& run);

  absl::Status ForgetBefore(absl::Time time);

  // For runs that the store does not have.
  void Remove(const Store::RunIds& ids) const;

 private:
  absl::Status MakeRoom(uid_t owner, const std::string& spared, const v1::Limits& limits);
  std::string PathOf(const std::string& id) const { return folder_ + "/" + id; }

  const std::string folder_;
  Store& store_;
  const policy::LivePolicy& policy_;
  std::mutex mutex_;  // So that two who make room do not both make it.
};

}  // namespace sandy
