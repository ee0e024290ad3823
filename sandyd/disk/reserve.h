#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "policy/live.h"

namespace sandy {

// Keeps the policy's host.free_disk_mb free in the state folder, for the audit log and the
// database. Every other writer asks here first. A refusal is RESOURCE_EXHAUSTED. Thread-safe.
class DiskReserve {
 public:
  // Bulk stops a margin short of the reserve, so that it cannot keep everyone from small runs.
  enum class Use { kSmall, kBulk };

  // `folder` is the state folder, and must outlive this.
  DiskReserve(int folder, const policy::LivePolicy& policy) : folder_(folder), policy_(policy) {}

  // `reclaim` frees about so many bytes, or nothing if it cannot. Comes before any other thread.
  void ReclaimWith(std::function<void(uint64_t bytes)> reclaim) { reclaim_ = std::move(reclaim); }

  // Whether `bytes` more may be written.
  absl::Status CheckRoom(Use use, uint64_t bytes) const;
  // The same, but it reclaims space if need be.
  absl::Status MakeRoom(Use use, uint64_t bytes);
  // For bulk in `folder`, which may be on another file system.
  absl::Status MakeRoomIn(int folder, uint64_t bytes);
  absl::Status MakeRoomForWork();
  bool HasRoomForWork() const;

  // Others can fill the disk too. So a spare file holds some space, and is deleted when no other is
  // left, which lets sandyd start and lets users delete their work. This makes it, or deletes it.
  void TendSpareFile();

 private:
  const int folder_;
  const policy::LivePolicy& policy_;
  std::function<void(uint64_t)> reclaim_;
  std::mutex reclaim_mutex_;
  std::mutex spare_mutex_;
};

}  // namespace sandy
