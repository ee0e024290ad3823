#pragma once

#include <memory>
#include <string>

#include "lib/base/channel.h"
#include "lib/base/process.h"
#include "sandyd/jails/cgroup.h"
#include "sandyd/jails/plan.h"
#include "sandyd/jails/uid_pool.h"

namespace sandy {

// A confined process tree, with the sandy-spawn that watches it. Once this is destroyed, its
// processes, mounts and cgroup are gone, and its uid is free.
class Jail {
 public:
  Jail(UidPool::Lease uid, std::unique_ptr<Cgroup> cgroup, Process monitor, Channel channel);
  Jail(const Jail&) = delete;
  Jail& operator=(const Jail&) = delete;
  ~Jail();

  // Sends sandy-spawn a request, and waits for it to be carried out.
  absl::Status Request(const google::protobuf::MessageLite& request,
                       const std::vector<int>& fds = {});

  // Readable once the jail has ended, provided that no request is under way.
  int exit_fd() const { return channel_.fd(); }

  // Safe from any thread.
  void Kill() const;

  // Call once, after exit_fd is readable or after Kill. Gives the program's exit code, or 128 plus
  // a signal.
  absl::StatusOr<int> Wait();

  const Cgroup& cgroup() const { return *cgroup_; }

 private:
  // Destroyed from the last up: the uid is not free until the cgroup is known to be empty.
  UidPool::Lease uid_;
  std::unique_ptr<Cgroup> cgroup_;
  Process monitor_;
  Channel channel_;
};

// Starts jails. It must outlive them.
class Jailer {
 public:
  // `instance` tells this daemon's cgroups from those of others on the host.
  static absl::StatusOr<std::unique_ptr<Jailer>> Create(std::string spawn_path,
                                                        const std::string& instance);

  Jailer(std::string spawn_path, std::unique_ptr<UidPool> uids,
         absl::StatusOr<std::unique_ptr<Cgroup>> root);

  absl::StatusOr<UidPool::Lease> AcquireUid() { return uids_->Acquire(); }

  // Any failure is UNAVAILABLE, and nothing has run.
  absl::StatusOr<std::unique_ptr<Jail>> Start(UidPool::Lease uid, JailPlan plan,
                                              const ResourceLimits& limits);

  // What jails are built from on this host, or why none can be.
  absl::StatusOr<std::string> Describe() const;

 private:
  absl::StatusOr<std::unique_ptr<Jail>> TryStart(UidPool::Lease uid, JailPlan plan,
                                                 const ResourceLimits& limits);

  const std::string spawn_path_;
  const std::unique_ptr<UidPool> uids_;
  // A host with no usable cgroups still gets a daemon, which tells each caller what is wrong.
  const absl::StatusOr<std::unique_ptr<Cgroup>> root_;
};

}  // namespace sandy
