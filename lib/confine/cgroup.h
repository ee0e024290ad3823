#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace sandy {

inline constexpr uint64_t kCpuPeriodUs = 100'000;

struct ResourceLimits {
  bool operator==(const ResourceLimits&) const = default;
  uint64_t CpuQuotaUs() const { return kCpuPeriodUs * cpu_percent / 100; }

  uint64_t memory_bytes;
  uint32_t cpu_percent;  // Zero means no cap, and is allowed only for a group of jails.
  uint32_t pids;
};

// The cgroup of a jail, or of a group of jails, in version 1 or 2. The destructor kills what is in
// it and removes it.
class Cgroup {
 public:
  // The daemon's own parent for jails, emptied of whatever an earlier daemon of this name left.
  static absl::StatusOr<std::unique_ptr<Cgroup>> CreateRoot(const std::string& name);

  // The cgroup that a container engine made for `pid`. Each of its paths must hold `container_id`.
  static absl::StatusOr<std::unique_ptr<Cgroup>> OfContainer(pid_t pid,
                                                             const std::string& container_id);

  // In version 2 the three are one folder.
  struct Folders {
    std::string memory;
    std::string cpu;
    std::string pids;
  };
  Cgroup(int version, Folders folders) : version_(version), folders_(std::move(folders)) {}
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  ~Cgroup();

  absl::StatusOr<std::unique_ptr<Cgroup>> CreateChild(const std::string& name,
                                                      const ResourceLimits& limits) const;

  // Lets this cgroup have children with their own limits. It can then hold no process itself.
  absl::Status MakeParent() const;

  // Version 1 refuses a memory limit below what is in use, and a CPU quota below a child's.
  absl::Status Limit(const ResourceLimits& limits) const;

  // A process with one thread joins when its pid is written to each, or when it writes "0" itself.
  absl::StatusOr<std::vector<UniqueFd>> OpenForJoining() const;

  // In the background it gets only what CPU time the daemon's other jails leave.
  absl::Status SetBackground(bool background) const;

  // Memory in use, excluding the page cache for the image, which is shared and reclaimable.
  uint64_t MemoryBytes() const;
  bool RanOutOfMemory() const;
  // Whether `limits` are really in force. A container engine drops any limit that the host cannot
  // enforce, with only a warning.
  bool Enforces(const ResourceLimits& limits) const;
  int version() const { return version_; }

 private:
  bool MaySwap(uint64_t memory_bytes) const;
  std::set<std::string> DistinctFolders() const;
  absl::Status Make() const;

  const int version_;
  const Folders folders_;
};

}  // namespace sandy
