// Mounts as descriptors. Each is made detached, given its flags, and only then put in place, so it
// is never visible with weaker ones. Every mount is nosuid and private.
#pragma once

#include <sys/mount.h>

#include <cstdint>
#include <map>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::spawn {

inline constexpr uint64_t kDataOnly = MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC;

absl::StatusOr<UniqueFd> NewFileSystem(const std::string& type,
                                       const std::map<std::string, std::string>& options,
                                       uint64_t attributes);

// A bind mount of `source` with all that is mounted beneath it, so that nothing which the host has
// covered is revealed.
absl::StatusOr<UniqueFd> CloneMount(int source, uint64_t attributes);

// Gives a mount that has not been placed yet, and all beneath it, the mapping of a user namespace.
absl::Status MapIds(int mount, int id_map);

// Affects this mount alone, not those beneath it.
absl::Status MakeReadOnly(int mount);

absl::Status PlaceMount(int mount, int target);

// Writes new files, and their folders, into a tmpfs that nothing else can reach yet.
absl::Status WriteFiles(int root, const google::protobuf::RepeatedPtrField<jail::File>& files);

}  // namespace sandy::spawn
