#pragma once

#include <functional>
#include <memory>
#include <string>

#include "lib/base/channel.h"
#include "lib/base/process.h"
#include "lib/confine/cgroup.h"
#include "sandyd/jails/plan.h"
#include "sandyd/jails/uid_pool.h"
#include "sandyd/jails/user_cgroups.h"

namespace sandy {

// One of Sandy's root helpers, with the channel that is its descriptor 3.
struct Helper {
  static absl::StatusOr<Helper> Spawn(const std::vector<std::string>& argv);

  Process process;
  Channel channel;
};

jail::Limits ToMessage(const ResourceLimits& limits);

// A jail's cgroup and its parent.
struct Placement {
  std::shared_ptr<const Cgroup> parent;  // Declared first, so that it is released last.
  std::unique_ptr<Cgroup> own;
};

// A confined process tree, with the helper that watches it. Once this is destroyed, its
// processes, mounts and cgroup are gone, and its uid is free.
class Jail {
 public:
  Jail(UidPool::Lease uid, Placement cgroup, Helper monitor);
  Jail(const Jail&) = delete;
  Jail& operator=(const Jail&) = delete;
  ~Jail();

  // Sends the helper a request, and waits for it to be carried out.
  absl::Status Request(const google::protobuf::MessageLite& request,
                       const std::vector<int>& fds = {});

  // Readable once the jail has ended, provided that no request is under way.
  int exit_fd() const { return monitor_.channel.fd(); }

  // Safe from any thread.
  void Kill() const;

  // Call once, after exit_fd is readable or after Kill. Gives the program's exit code, or 128 plus
  // a signal.
  absl::StatusOr<int> Wait();

  uid_t uid() const { return *uid_; }
  const Cgroup& cgroup() const { return *cgroup_.own; }
  // After Wait.
  bool RanOutOfMemory() const { return cgroup_.own->RanOutOfMemory(); }

 private:
  // Destroyed in reverse order, so the uid is not freed until the cgroup is known to be empty.
  UidPool::Lease uid_;
  Placement cgroup_;
  Helper monitor_;
};

// Has the helper `program` build the jail.
absl::StatusOr<std::unique_ptr<Jail>> StartJail(const std::string& program, UidPool::Lease uid,
                                                Placement cgroup, JailPlan plan);

// Starts jails. It must outlive them.
class Jailer {
 public:
  // `instance` tells this daemon's cgroups from those of others on the host.
  static absl::StatusOr<std::unique_ptr<Jailer>> Create(std::string spawn_path,
                                                        const std::string& instance);

  Jailer(std::string spawn_path, std::unique_ptr<UidPool> uids,
         absl::StatusOr<std::unique_ptr<UserCgroups>> shares);

  absl::StatusOr<UidPool::Lease> AcquireUid() { return uids_->Acquire(); }

  // Any failure is UNAVAILABLE, and nothing has run.
  absl::StatusOr<std::unique_ptr<Jail>> Start(UidPool::Lease uid, JailPlan plan,
                                              const ResourceLimits& limits,
                                              const std::optional<QuotaOwner>& quota_owner);

  // Creates the cgroup for the jail with this uid, and adds the descriptors for joining it to
  // `plan`.
  absl::StatusOr<Placement> CreateCgroup(uid_t uid, JailPlan& plan, const ResourceLimits& limits,
                                         const std::optional<QuotaOwner>& quota_owner);

  absl::Status LimitHost(const v1::HostLimits& limits);
  void LimitUser(const QuotaOwner& quota_owner);
  // The memory use of all jails together.
  uint64_t MemoryBytes() const;

  // Checks whether `bytes` more fit in `folder`. Builders call it, as they write to sandyd's own
  // disk.
  using RoomCheck = std::function<absl::Status(int folder, uint64_t bytes)>;
  void SetRoomCheck(RoomCheck check) { room_check_ = std::move(check); }
  absl::Status CheckRoom(int folder, uint64_t bytes) const {
    return room_check_ ? room_check_(folder, bytes) : absl::OkStatus();
  }

  // Returns why this folder cannot be mounted in a jail, or an empty string if it can.
  absl::StatusOr<std::string> WhyNotMountable(const jail::UserFolder& folder);

  // What jails are built from on this host, or why none can be.
  absl::StatusOr<std::string> Describe() const;

 private:
  absl::StatusOr<std::unique_ptr<Jail>> TryStart(UidPool::Lease uid, JailPlan plan,
                                                 const ResourceLimits& limits,
                                                 const std::optional<QuotaOwner>& quota_owner);

  const std::string spawn_path_;
  const std::unique_ptr<UidPool> uids_;
  // A host with no usable cgroups still gets a daemon, which tells each caller what is wrong.
  const absl::StatusOr<std::unique_ptr<UserCgroups>> user_cgroups_;
  RoomCheck room_check_;
};

}  // namespace sandy
