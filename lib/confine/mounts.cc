#include "lib/confine/mounts.h"

#include "lib/base/file.h"

namespace sandy::spawn {

absl::StatusOr<UniqueFd> NewFileSystem(const std::string& type,
                                       const std::map<std::string, std::string>& options,
                                       uint64_t attributes) {
  const std::string operation = "make a " + type + " file system";
  ASSIGN_OR_RETURN(const UniqueFd context, OwnFd(fsopen(type.c_str(), FSOPEN_CLOEXEC), operation));
  for (const auto& [key, value] : options) {
    RETURN_IF_ERROR(Sys(fsconfig(context.get(), FSCONFIG_SET_STRING, key.c_str(), value.c_str(), 0),
                        operation));
  }
  RETURN_IF_ERROR(
      Sys(fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), operation));
  return OwnFd(fsmount(context.get(), FSMOUNT_CLOEXEC, attributes | MOUNT_ATTR_NOSUID), operation);
}

absl::StatusOr<UniqueFd> CloneMount(int source, uint64_t attributes) {
  constexpr unsigned kWholeTree = AT_EMPTY_PATH | AT_RECURSIVE;
  ASSIGN_OR_RETURN(
      UniqueFd mount,
      OwnFd(open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | kWholeTree), "open_tree"));
  mount_attr change = {.attr_set = attributes | MOUNT_ATTR_NOSUID, .propagation = MS_PRIVATE};
  RETURN_IF_ERROR(
      Sys(mount_setattr(mount.get(), "", kWholeTree, &change, sizeof change), "mount_setattr"));
  return mount;
}

absl::Status MapIds(int mount, int id_map) {
  mount_attr change = {.attr_set = MOUNT_ATTR_IDMAP, .userns_fd = static_cast<uint64_t>(id_map)};
  return Sys(mount_setattr(mount, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change),
             "mount_setattr");
}

absl::Status MakeReadOnly(int mount) {
  mount_attr change = {.attr_set = MOUNT_ATTR_RDONLY};
  return Sys(mount_setattr(mount, "", AT_EMPTY_PATH, &change, sizeof change),
             "make a mount read-only");
}

absl::Status PlaceMount(int mount, int target) {
  return Sys(move_mount(mount, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
             "move_mount");
}

absl::Status WriteFiles(int root, const google::protobuf::RepeatedPtrField<jail::File>& files) {
  for (const jail::File& file : files) {
    RETURN_IF_ERROR(MakeDirectories(root, DirName(file.path()), 0755).status());
    ASSIGN_OR_RETURN(const UniqueFd fd,
                     OpenWithoutLinks(root, "./" + file.path(), O_WRONLY | O_CREAT | O_EXCL, 0444));
    RETURN_IF_ERROR(Annotate(WriteAll(fd.get(), file.content()), file.path()));
  }
  return absl::OkStatus();
}

}  // namespace sandy::spawn
