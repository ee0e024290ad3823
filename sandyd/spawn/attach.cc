#include "sandyd/spawn/attach.h"

#include <sched.h>

#include <algorithm>
#include <map>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/confine/child.h"
#include "lib/confine/mounts.h"
#include "sandyd/spawn/user_mount.h"

namespace sandy::spawn {
namespace {

absl::StatusOr<UniqueFd> MakeSnapshot(const jail::Attach& request) {
  ASSIGN_OR_RETURN(UniqueFd mount, NewFileSystem("tmpfs", {{"mode", "0755"}}, kDataOnly));
  RETURN_IF_ERROR(WriteFiles(mount.get(), request.snapshot()));
  RETURN_IF_ERROR(MakeReadOnly(mount.get()));
  return mount;
}

// Counts the mounts of the caller's namespace. `proc` is the host's /proc.
absl::StatusOr<ptrdiff_t> CountMounts(int proc) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenAt(proc, "self/mountinfo", O_RDONLY));
  ASSIGN_OR_RETURN(const std::string lines, ReadAll(file.get(), 64 * kMiB));
  return std::ranges::count(lines, '\n');
}

// Counts in the jail, whose mounts nothing else can change. On the host, the user could move a
// mount into the folder just after the check.
absl::Status PlaceSingleMount(int mount, int target, int proc) {
  ASSIGN_OR_RETURN(const ptrdiff_t before, CountMounts(proc));
  RETURN_IF_ERROR(PlaceMount(mount, target));
  ASSIGN_OR_RETURN(const ptrdiff_t after, CountMounts(proc));
  if (after == before + 1) return absl::OkStatus();
  return absl::UnavailableError(
      "the folder can have no id mapping, and another file system is mounted inside it; name a "
      "folder that holds no mount");
}

// Runs in a child, which joins only the mount namespace, executes nothing, and is gone before the
// jail gets any user code. After a failure the jail is killed, and never gets any.
absl::StatusOr<UniqueFd> PlaceInJail(const std::map<std::string, UserMount>& mounts, int pidfd) {
  ASSIGN_OR_RETURN(const UniqueFd proc, Open("/proc", O_PATH | O_DIRECTORY));
  RETURN_IF_ERROR(Sys(setns(pidfd, CLONE_NEWNS), "join the jail's mounts"));
  ASSIGN_OR_RETURN(UniqueFd root, Open("/", O_PATH | O_DIRECTORY));
  for (const auto& [path, made] : mounts) {
    ASSIGN_OR_RETURN(const UniqueFd target,
                     OpenWithoutLinks(root.get(), "./" + path, O_PATH | O_DIRECTORY));
    const absl::Status placed = made.must_be_single
                                    ? PlaceSingleMount(made.mount.get(), target.get(), proc.get())
                                    : PlaceMount(made.mount.get(), target.get());
    RETURN_IF_ERROR(Annotate(placed, "mount /" + path));
  }
  return root;  // A valid descriptor tells the parent that this succeeded.
}

}  // namespace

absl::Status Attach(const jail::Attach& request, uint32_t id, int pidfd) {
  std::map<std::string, UserMount> mounts;
  for (const jail::UserFolder& folder : request.folders()) {
    ASSIGN_OR_RETURN(mounts[folder.target()], MakeUserMount(folder, id));
  }
  ASSIGN_OR_RETURN(mounts[request.snapshot_target()].mount, MakeSnapshot(request));
  ASSIGN_OR_RETURN(const Child placer,
                   RunChild(0, [&](int) { return PlaceInJail(mounts, pidfd); }));
  return placer.result.valid() ? absl::OkStatus() : absl::AbortedError("mounting was interrupted");
}

}  // namespace sandy::spawn
