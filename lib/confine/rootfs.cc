#include "lib/confine/rootfs.h"

#include <linux/major.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <array>
#include <map>

#include "lib/base/file.h"
#include "lib/confine/mounts.h"

namespace sandy::spawn {
namespace {

absl::StatusOr<UniqueFd> MakeMount(const jail::Mount& mount, int source, uint32_t id) {
  switch (mount.kind()) {
    case jail::Mount::READ_ONLY:
      return CloneMount(source, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV);
    case jail::Mount::WRITABLE:
      return CloneMount(source, kDataOnly);
    case jail::Mount::DEVICE:
      // A device can still be written through a read-only mount; its times and mode cannot.
      return CloneMount(source, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOEXEC);
    case jail::Mount::TMPFS:
      return NewFileSystem("tmpfs",
                           {{"size", std::to_string(mount.size_bytes())},
                            {"nr_inodes", "65536"},
                            {"mode", "0700"},
                            {"uid", std::to_string(id)},
                            {"gid", std::to_string(id)}},
                           kDataOnly);
    case jail::Mount::PROC:
      return NewFileSystem("proc", {{"subset", "pid"}, {"hidepid", "invisible"}},
                           kDataOnly | MOUNT_ATTR_RDONLY);
    default:
      return absl::InternalError("unknown kind of mount");
  }
}

// Makes a folder or an empty file, to match what will cover it.
absl::StatusOr<UniqueFd> MakeTarget(int root, const std::string& path, int mount) {
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(mount, &info), "fstat"));
  if (S_ISDIR(info.st_mode)) return MakeDirectories(root, path, 0755);
  RETURN_IF_ERROR(MakeDirectories(root, DirName(path), 0755).status());
  RETURN_IF_ERROR(OpenWithoutLinks(root, "./" + path, O_WRONLY | O_CREAT | O_EXCL, 0444).status());
  return OpenWithoutLinks(root, "./" + path, O_PATH);
}

absl::Status LinkStandardStreams(int root) {
  ASSIGN_OR_RETURN(const UniqueFd dev, MakeDirectories(root, "dev", 0755));
  constexpr std::array<std::pair<const char*, const char*>, 4> kLinks = {
      {{"fd", "/proc/self/fd"},
       {"stdin", "/proc/self/fd/0"},
       {"stdout", "/proc/self/fd/1"},
       {"stderr", "/proc/self/fd/2"}}};
  for (const auto& [name, target] : kLinks) {
    RETURN_IF_ERROR(Sys(symlinkat(target, dev.get(), name), "link a standard stream"));
  }
  return absl::OkStatus();
}

// Creates a /dev/kvm for the jail, because its uid cannot open the host's.
absl::Status AddKvm(int root, uint32_t id) {
  constexpr unsigned kKvmMinor = 232;
  RETURN_IF_ERROR(Sys(mknodat(root, "dev/kvm", S_IFCHR | 0600, makedev(MISC_MAJOR, kKvmMinor)),
                      "make /dev/kvm"));
  return Sys(fchownat(root, "dev/kvm", id, id, AT_SYMLINK_NOFOLLOW), "chown /dev/kvm");
}

absl::Status Populate(int root, const jail::JailSpec& spec, const std::vector<UniqueFd>& mounts) {
  RETURN_IF_ERROR(WriteFiles(root, spec.files()));
  RETURN_IF_ERROR(LinkStandardStreams(root));
  if (spec.kvm()) RETURN_IF_ERROR(AddKvm(root, spec.id()));
  for (int i = 0; i < spec.mounts_size(); ++i) {
    const std::string& path = spec.mounts(i).target();
    ASSIGN_OR_RETURN(const UniqueFd target, MakeTarget(root, path, mounts[i].get()));
    RETURN_IF_ERROR(Annotate(PlaceMount(mounts[i].get(), target.get()), "mount /" + path));
  }
  // These come last, because a mount point may be inside the /tmp mounted above.
  for (const std::string& path : spec.mount_points()) {
    RETURN_IF_ERROR(MakeDirectories(root, path, 0755).status());
  }
  return MakeReadOnly(root);
}

// Nothing can be mounted on a detached mount, so the tree is built on `stage`, which may be any
// folder of the jail's private namespace.
absl::StatusOr<UniqueFd> BuildTree(const jail::JailSpec& spec, const std::vector<UniqueFd>& mounts,
                                   const std::string& stage) {
  ASSIGN_OR_RETURN(UniqueFd root, NewFileSystem("tmpfs", {{"mode", "0755"}},
                                                spec.kvm() ? MOUNT_ATTR_NOEXEC : kDataOnly));
  ASSIGN_OR_RETURN(const UniqueFd place, OpenWithoutLinks(AT_FDCWD, stage, O_PATH | O_DIRECTORY));
  RETURN_IF_ERROR(PlaceMount(root.get(), place.get()));
  RETURN_IF_ERROR(Populate(root.get(), spec, mounts));
  return root;
}

}  // namespace

absl::StatusOr<std::vector<UniqueFd>> MakeMounts(const jail::JailSpec& spec,
                                                 const std::vector<UniqueFd>& fds) {
  std::vector<UniqueFd> mounts;
  for (const jail::Mount& mount : spec.mounts()) {
    absl::StatusOr<UniqueFd> made = MakeMount(mount, fds[mount.source_fd()].get(), spec.id());
    RETURN_IF_ERROR(Annotate(made.status(), "mount /" + mount.target()));
    mounts.push_back(*std::move(made));
  }
  return mounts;
}

absl::Status EnterRoot(const jail::JailSpec& spec, const std::vector<UniqueFd>& mounts) {
  ASSIGN_OR_RETURN(const UniqueFd root, BuildTree(spec, mounts, "/proc"));
  // pivot_root(".", ".") stacks the old root on the new, from where it is unmounted.
  RETURN_IF_ERROR(Sys(fchdir(root.get()), "enter the new root"));
  RETURN_IF_ERROR(Sys(syscall(SYS_pivot_root, ".", "."), "pivot_root"));
  return Sys(umount2(".", MNT_DETACH), "drop the host's mounts");
}

absl::Status CoverRoot(const jail::JailSpec& spec, const std::vector<UniqueFd>& mounts) {
  ASSIGN_OR_RETURN(const UniqueFd root, BuildTree(spec, mounts, "/sys"));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(root.get()));
  std::map<std::string, UniqueFd> covers;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const UniqueFd part, OpenWithoutLinks(root.get(), name, O_PATH));
    ASSIGN_OR_RETURN(covers[name], CloneMount(part.get(), 0));
  }
  RETURN_IF_ERROR(Sys(umount2("/sys", MNT_DETACH), "clear the stage"));
  for (const auto& [name, cover] : covers) {
    ASSIGN_OR_RETURN(const UniqueFd target, OpenWithoutLinks(AT_FDCWD, "/" + name, O_PATH));
    RETURN_IF_ERROR(Annotate(PlaceMount(cover.get(), target.get()), "mount /" + name));
  }
  return absl::OkStatus();
}

}  // namespace sandy::spawn
