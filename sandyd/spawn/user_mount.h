// How a user's folder becomes a mount that a jail, which has another uid, can use.
#pragma once

#include <cstdint>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::spawn {

struct UserMount {
  UniqueFd mount;  // Detached.
  // Set for a user's folder that has no id mapping. Only its own file system has been checked, so
  // it must not be used if it brings other mounts along.
  bool must_be_single = false;
};

// Makes the mount for the jail whose uid is `id`. It is one of three kinds:
//   - sandyd's copy of an output folder, whose files sandyd has given to that uid;
//   - a user's folder with an id mapping;
//   - failing that, a read-only folder as it is, in which the jail can read what anyone can.
// INVALID_ARGUMENT if the user may not share the folder.
absl::StatusOr<UserMount> MakeUserMount(const jail::UserFolder& folder, uint32_t id);

}  // namespace sandy::spawn
