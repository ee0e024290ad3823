#pragma once

#include <string>

#include <absl/synchronization/mutex.h>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "policy/live.h"

namespace sandy {

// Keeps the policy's host.free_disk_mb free in the state folder, for the audit log and the
// database. Every other writer asks here first. A refusal is RESOURCE_EXHAUSTED. Nothing of a
// user's is deleted to make room. Thread-safe.
class DiskReserve {
 public:
  // Bulk writes stop at a margin above the reserve, so that they cannot block everyone's small
  // runs.
  enum class Use { kSmall, kBulk };

  // `folder` is the state folder, and must outlive this.
  DiskReserve(int folder, const policy::LivePolicy& policy) : folder_(folder), policy_(policy) {}

  // Whether `bytes` more may be written.
  absl::Status CheckRoom(Use use, uint64_t bytes) const;
  // Checks a bulk write in `folder`, which may be on another file system.
  absl::Status CheckRoomIn(int folder, uint64_t bytes) const;
  absl::Status CheckRoomForWork() const;
  bool HasRoomForWork() const { return CheckRoomForWork().ok(); }

  // Creates or deletes the spare file. Other programs can fill the disk too, so this file holds
  // some space and is deleted when the disk is full. That lets sandyd start, and lets users delete
  // their work.
  void UpdateSpareFile();

 private:
  const int folder_;
  const policy::LivePolicy& policy_;
  absl::Mutex spare_mutex_;
};

}  // namespace sandy
