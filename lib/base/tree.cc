#include "lib/base/tree.h"

#include <dirent.h>

#include <memory>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy {
namespace {

class Lister {
 public:
  explicit Lister(uint64_t max_bytes) : max_bytes_(max_bytes) {}

  // The limit on a path bounds the depth.
  void Enter(int parent, const std::string& name, const std::string& prefix) {
    UniqueFd fd(openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(fd.valid() ? fdopendir(fd.get()) : nullptr,
                                                     closedir);
    if (!folder) return Omit(ErrnoError(Quote(prefix)));
    const int own = fd.Release();
    while (true) {
      errno = 0;
      const dirent* entry = readdir(folder.get());
      if (entry == nullptr) return Omit(errno == 0 ? absl::OkStatus() : ErrnoError(Quote(prefix)));
      const std::string child = entry->d_name;
      if (child == "." || child == "..") continue;
      if (++seen_ > kMaxCopyEntries) {
        return Omit(absl::OutOfRangeError(
            absl::StrCat("there are over ", kMaxCopyEntries, " files and folders")));
      }
      Omit(Add(own, child, prefix + child));
    }
  }

  Tree Finish() && { return std::move(tree_); }

 private:
  absl::Status Add(int parent, const std::string& name, const std::string& path) {
    RETURN_IF_ERROR(CheckCopyPath(path));
    const std::string quoted = Quote(path);
    struct stat info = {};
    RETURN_IF_ERROR(Sys(fstatat(parent, name.c_str(), &info, AT_SYMLINK_NOFOLLOW), quoted));
    if (S_ISDIR(info.st_mode)) {
      Enter(parent, name, path + "/");
    } else if (!S_ISREG(info.st_mode)) {
      return absl::InvalidArgumentError(quoted + " is neither a regular file nor a folder");
    } else if (static_cast<uint64_t>(info.st_size) > max_bytes_ - tree_.bytes) {
      return absl::OutOfRangeError(absl::StrCat(quoted, " takes the folder past ",
                                                max_bytes_ / kMiB,
                                                " MB, the grant's limits.output_mb"));
    } else {
      tree_.bytes += info.st_size;
    }
    tree_.entries[path] = info;
    return absl::OkStatus();
  }

  void Omit(const absl::Status& why) {
    if (tree_.omission.empty()) tree_.omission = Message(why);
  }

  const uint64_t max_bytes_;
  size_t seen_ = 0;
  Tree tree_;
};

// Removes one entry of `top`. The folders inside it move up into `top` to await their turn, so a
// tree of any depth, which a script can make, costs no more stack or descriptors than a flat one.
absl::Status RemoveEntry(int top, const std::string& name) {
  const std::string operation = "remove " + Printable(name);
  if (unlinkat(top, name.c_str(), 0) == 0 || errno == ENOENT) return absl::OkStatus();
  if (errno != EISDIR) return ErrnoError(operation);

  // A script can remove the owner's permissions, so restore them. If this fails, the next step
  // reports why.
  const auto unlock = [](int parent, const std::string& folder) {
    std::ignore = fchmodat(parent, folder.c_str(), S_IRWXU, AT_SYMLINK_NOFOLLOW);
  };
  unlock(top, name);
  ASSIGN_OR_RETURN(const UniqueFd folder, OpenWithoutLinks(top, name, O_PATH | O_DIRECTORY));
  ASSIGN_OR_RETURN(const std::vector<std::string> children, ListDirectory(folder.get()));
  for (const std::string& child : children) {
    if (unlinkat(folder.get(), child.c_str(), 0) == 0) continue;
    if (errno != EISDIR) return ErrnoError(operation);
    unlock(folder.get(), child);
    const std::string moved = RandomHex(16);
    RETURN_IF_ERROR(Sys(renameat(folder.get(), child.c_str(), top, moved.c_str()), operation));
  }
  return Sys(unlinkat(top, name.c_str(), AT_REMOVEDIR), operation);
}

}  // namespace

absl::Status CheckCopyPath(absl::string_view path) {
  bool sound = path.size() <= kMaxCopyPathBytes && !absl::StrContains(path, '\0') &&
               ToValidUtf8(path) == path;
  for (const absl::string_view part : absl::StrSplit(path, '/')) {
    sound = sound && !part.empty() && part != "." && part != "..";
  }
  if (sound) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(Quote(path),
                                                 " is not a plain relative path of at most ",
                                                 kMaxCopyPathBytes, " bytes of UTF-8"));
}

Tree ListTree(int root, uint64_t max_bytes) {
  Lister lister(max_bytes);
  lister.Enter(root, ".", "");
  return std::move(lister).Finish();
}

absl::Status EmptyFolder(int folder) {
  while (true) {
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(folder));
    if (names.empty()) return absl::OkStatus();
    for (const std::string& name : names) RETURN_IF_ERROR(RemoveEntry(folder, name));
  }
}

}  // namespace sandy
