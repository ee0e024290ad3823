#include "sandyd/spawn/user_mount.h"

#include <linux/magic.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <set>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/confine/child.h"
#include "lib/confine/identity.h"
#include "lib/confine/mounts.h"

namespace sandy::spawn {
namespace {

// Runs in a child. Root never resolves, or even looks at, a path that a user chose: that user may
// control its file system.
absl::StatusOr<UniqueFd> OpenAsUser(const jail::UserFolder& folder, int link) {
  if (!folder.root().empty()) {
    RETURN_IF_ERROR(Sys(chdir(folder.root().c_str()), "enter a remote user's folder"));
    RETURN_IF_ERROR(Sys(chroot("."), "chroot"));
  }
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

// Runs in a child. The kernel gives no id mapping to /proc, to FUSE and the like, which keeps them
// out of jails. A mount with no mapping needs this check instead.
absl::StatusOr<UniqueFd> OpenIfPublic(const jail::UserFolder& folder, int link) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenAsUser(folder, link));
  struct statfs disk = {};
  RETURN_IF_ERROR(Sys(fstatfs(fd.get(), &disk), "fstatfs"));
  if (disk.f_type != EXT4_SUPER_MAGIC && disk.f_type != XFS_SUPER_MAGIC &&
      disk.f_type != BTRFS_SUPER_MAGIC && disk.f_type != TMPFS_MAGIC) {
    return absl::UnavailableError("use a folder on a local file system such as ext4, XFS or Btrfs");
  }
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(fd.get(), &info), "fstat"));
  if ((info.st_mode & S_IROTH) != 0 && (info.st_mode & S_IXOTH) != 0) return fd;
  return absl::UnavailableError(
      "without one, a server can read only what all users can, so run `chmod -R o+rX` on it, and "
      "keep the folder above it private");
}

absl::StatusOr<UniqueFd> OpenInChild(const ChildTask& open) {
  ASSIGN_OR_RETURN(Child opener, RunChild(0, open));
  if (!opener.result.valid())
    return absl::AbortedError("the process that opens your folder was killed; try again");
  return std::move(opener.result);
}

// Runs in a child, which then only waits to be killed.
absl::StatusOr<UniqueFd> EnterUserNamespace(int link) {
  if (unshare(CLONE_NEWUSER) < 0) {
    if (errno != ENOSPC) return ErrnoError("this host allows no user namespace");
    return absl::UnavailableError("this host's user.max_user_namespaces allows no user namespace");
  }
  RETURN_IF_ERROR(DieWithParent(link));
  return UniqueFd();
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
  ASSIGN_OR_RETURN(const Child holder, RunChild(0, EnterUserNamespace));
  const std::string proc = absl::StrCat("/proc/", holder.process.pid());
  RETURN_IF_ERROR(WriteAt(AT_FDCWD, proc + "/uid_map", absl::StrCat(folder.uid(), " ", id, " 1")));
  RETURN_IF_ERROR(WriteAt(AT_FDCWD, proc + "/gid_map", gid_map));
  return Open(proc + "/ns/user", O_RDONLY);
}

absl::Status MapToJail(const jail::UserFolder& folder, int mount, uint32_t id) {
  ASSIGN_OR_RETURN(const UniqueFd id_map, MakeIdMap(folder, id));
  return Annotate(MapIds(mount, id_map.get()), "the kernel has none for this file system");
}

// `why` is the reason that the folder has no id mapping.
absl::Status CheckUsableWithoutIdMap(const jail::UserFolder& folder, const absl::Status& why) {
  const std::string problem = absl::StrCat("cannot mount ", folder.label(), " ", folder.path(),
                                           " with an id mapping (", why.message(), ")");
  if (!folder.read_only()) {
    return absl::UnavailableError(problem +
                                  "; without one, a hosted server cannot write to a folder");
  }
  const absl::StatusOr<UniqueFd> checked =
      OpenInChild([&folder](int link) { return OpenIfPublic(folder, link); });
  return Annotate(checked.status(), problem);
}

}  // namespace

absl::StatusOr<UserMount> MakeUserMount(const jail::UserFolder& folder, uint32_t id) {
  if (folder.is_copy()) {
    ASSIGN_OR_RETURN(const UniqueFd copy, Open(folder.path(), O_PATH | O_DIRECTORY));
    ASSIGN_OR_RETURN(UniqueFd mount, CloneMount(copy.get(), kDataOnly));
    return UserMount{std::move(mount)};
  }
  ASSIGN_OR_RETURN(const UniqueFd source,
                   OpenInChild([&folder](int link) { return OpenAsUser(folder, link); }));
  // One clone serves both cases, so that a user cannot make the mapping fail with a mount that is
  // gone a moment later.
  ASSIGN_OR_RETURN(
      UniqueFd mount,
      CloneMount(source.get(), kDataOnly | (folder.read_only() ? MOUNT_ATTR_RDONLY : 0)));
  const absl::Status mapped = MapToJail(folder, mount.get(), id);
  if (!mapped.ok()) RETURN_IF_ERROR(CheckUsableWithoutIdMap(folder, mapped));
  return UserMount{std::move(mount), /*must_be_single=*/!mapped.ok()};
}

}  // namespace sandy::spawn
