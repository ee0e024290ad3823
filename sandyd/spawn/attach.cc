#include "sandyd/spawn/attach.h"

#include <sched.h>
#include <sys/stat.h>

#include <map>
#include <set>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/confine/child.h"
#include "lib/confine/identity.h"
#include "lib/confine/mounts.h"

namespace sandy::spawn {
namespace {

absl::StatusOr<UniqueFd> MakeSnapshot(const jail::Attach& request) {
  ASSIGN_OR_RETURN(UniqueFd mount, NewFileSystem("tmpfs", {{"mode", "0755"}}, kDataOnly));
  RETURN_IF_ERROR(WriteFiles(mount.get(), request.snapshot()));
  RETURN_IF_ERROR(MakeReadOnly(mount.get()));
  return mount;
}

// Runs in a child. Root never resolves, or even looks at, a path that a user chose: that user may
// control its file system.
absl::StatusOr<UniqueFd> OpenAsUser(const jail::UserFolder& folder, int link) {
  RETURN_IF_ERROR(
      BecomeUser(folder.uid(), folder.gid(), {folder.groups().begin(), folder.groups().end()}));
  RETURN_IF_ERROR(DieWithParent(link));

  const auto bad = [&folder](absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat(folder.label(), " ", folder.path(), " ", why));
  };
  if (!absl::StartsWith(folder.path(), "/")) return bad("is not an absolute path");
  absl::StatusOr<UniqueFd> fd = OpenWithoutLinks(AT_FDCWD, folder.path(), O_RDONLY | O_DIRECTORY);
  if (!fd.ok()) return bad("cannot be used: " + Message(fd.status()));
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(fd->get(), &info), "fstat"));
  if (!folder.read_only() && info.st_uid != folder.uid()) return bad("belongs to another user");
  if (info.st_dev != folder.device() || info.st_ino != folder.inode()) {
    return bad(
        "is not the one that the client saw: it was replaced, or the client is in a "
        "container whose paths differ from the daemon's");
  }
  return fd;
}

// Creates a user namespace that serves only as an id mapping. Through it the user's files appear to
// belong to the jail, and files that the jail creates are stored as the user's.
absl::StatusOr<UniqueFd> MakeIdMap(const jail::UserFolder& folder, uint32_t id) {
  // The kernel refuses writes to a file whose group has no mapping, so the user's other groups map
  // to themselves. The jail is in none of them. A map is one write of under a page.
  constexpr size_t kMaxMapBytes = 4000;
  std::string gid_map = absl::StrCat(folder.gid(), " ", id, " 1\n");
  for (const gid_t gid : std::set<gid_t>(folder.groups().begin(), folder.groups().end())) {
    if (gid == folder.gid() || gid == id || gid_map.size() > kMaxMapBytes) continue;
    absl::StrAppend(&gid_map, gid, " ", gid, " 1\n");
  }
  ASSIGN_OR_RETURN(const Child holder, RunChild(CLONE_NEWUSER, [](int) { return UniqueFd(); }));
  const std::string proc = absl::StrCat("/proc/", holder.process.pid());
  RETURN_IF_ERROR(WriteAt(AT_FDCWD, proc + "/uid_map", absl::StrCat(folder.uid(), " ", id, " 1")));
  RETURN_IF_ERROR(WriteAt(AT_FDCWD, proc + "/gid_map", gid_map));
  return Open(proc + "/ns/user", O_RDONLY);
}

// Runs in a child, which joins only the mount namespace, executes nothing, and is gone before the
// jail gets any user code.
absl::StatusOr<UniqueFd> PlaceInJail(const std::map<std::string, UniqueFd>& mounts, int pidfd) {
  RETURN_IF_ERROR(Sys(setns(pidfd, CLONE_NEWNS), "join the jail's mounts"));
  ASSIGN_OR_RETURN(UniqueFd root, Open("/", O_PATH | O_DIRECTORY));
  for (const auto& [path, mount] : mounts) {
    ASSIGN_OR_RETURN(const UniqueFd target,
                     OpenWithoutLinks(root.get(), "./" + path, O_PATH | O_DIRECTORY));
    RETURN_IF_ERROR(PlaceMount(mount.get(), target.get()));
  }
  return root;  // A valid descriptor tells the parent that this succeeded.
}

}  // namespace

absl::StatusOr<UniqueFd> MakeUserMount(const jail::UserFolder& folder, uint32_t id) {
  ASSIGN_OR_RETURN(const Child opener, RunChild(0, [&folder](int link) {
                     return folder.is_copy() ? Open(folder.path(), O_RDONLY | O_DIRECTORY)
                                             : OpenAsUser(folder, link);
                   }));
  if (!opener.result.valid()) return absl::AbortedError("a folder's opener was killed");
  ASSIGN_OR_RETURN(const UniqueFd id_map, MakeIdMap(folder, id));
  const uint64_t attributes = kDataOnly | (folder.read_only() ? MOUNT_ATTR_RDONLY : 0);
  absl::StatusOr<UniqueFd> mount = CloneMount(opener.result.get(), attributes, id_map.get());
  if (mount.ok()) return mount;
  return absl::UnavailableError(absl::StrCat(
      "cannot mount ", folder.path(), " with an id mapping (", mount.status().message(),
      "); work in a folder on a local file system such as ext4, XFS or Btrfs"));
}

absl::Status Attach(const jail::Attach& request, uint32_t id, int pidfd) {
  std::map<std::string, UniqueFd> mounts;
  for (const jail::UserFolder& folder : request.folders()) {
    ASSIGN_OR_RETURN(mounts[folder.target()], MakeUserMount(folder, id));
  }
  ASSIGN_OR_RETURN(mounts[request.snapshot_target()], MakeSnapshot(request));
  ASSIGN_OR_RETURN(const Child placer,
                   RunChild(0, [&](int) { return PlaceInJail(mounts, pidfd); }));
  return placer.result.valid() ? absl::OkStatus() : absl::AbortedError("mounting was interrupted");
}

}  // namespace sandy::spawn
