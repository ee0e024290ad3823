#include "sandyd/output_copies/owner_change.h"

#include <string>
#include <vector>

#include "lib/base/file.h"

namespace sandy {
namespace {

// A folder that the walk is inside.
struct OpenLevel {
  ino_t inode;
  std::vector<std::string> unvisited;
};

// A script can nest folders without end, so the walk does not recurse, and holds only the
// descriptor of the folder that it is in.
class OwnerChange {
 public:
  OwnerChange(uid_t id, const FileChanged& changed) : id_(id), changed_(changed) {}

  absl::Status Walk(int top) {
    RETURN_IF_ERROR(Visit(top, "."));
    while (!levels_.empty()) {
      std::vector<std::string>& unvisited = levels_.back().unvisited;
      if (unvisited.empty()) {
        RETURN_IF_ERROR(Leave());
        continue;
      }
      const std::string name = std::move(unvisited.back());
      unvisited.pop_back();
      RETURN_IF_ERROR(Visit(folder_.get(), name));
    }
    return absl::OkStatus();
  }

 private:
  // The check and the change use one descriptor, so they concern the same file.
  absl::Status Visit(int parent, const std::string& name) {
    UniqueFd entry(openat(parent, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    // The last run has been sent SIGKILL, but a call that it had begun may only now have ended.
    if (!entry.valid() && errno == ENOENT) return absl::OkStatus();
    struct stat before = {};
    RETURN_IF_ERROR(Sys(entry.valid() ? fstat(entry.get(), &before) : -1, "look at an entry"));
    const bool is_folder = S_ISDIR(before.st_mode);
    if (!is_folder && (!S_ISREG(before.st_mode) || before.st_nlink != 1)) return absl::OkStatus();
    RETURN_IF_ERROR(Sys(fchownat(entry.get(), "", id_, id_, AT_EMPTY_PATH), "chown"));
    if (is_folder) {
      ASSIGN_OR_RETURN(std::vector<std::string> names, ListDirectory(entry.get()));
      levels_.push_back({before.st_ino, std::move(names)});
      folder_ = std::move(entry);
      return absl::OkStatus();
    }
    struct stat after = {};
    RETURN_IF_ERROR(Sys(fstat(entry.get(), &after), "fstat"));
    changed_(before, after);
    return absl::OkStatus();
  }

  // If the folder had been moved, ".." could lead out of the tree. So it must be the folder that
  // the walk came from.
  absl::Status Leave() {
    levels_.pop_back();
    if (levels_.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(folder_, OpenAt(folder_.get(), "..", O_PATH | O_DIRECTORY));
    struct stat info = {};
    RETURN_IF_ERROR(Sys(fstat(folder_.get(), &info), "fstat"));
    if (info.st_ino == levels_.back().inode) return absl::OkStatus();
    return absl::AbortedError("a folder was moved meanwhile; try again");
  }

  const uid_t id_;
  const FileChanged& changed_;
  UniqueFd folder_;
  std::vector<OpenLevel> levels_;
};

}  // namespace

absl::Status ChangeOwnerOfTree(int top, uid_t id, const FileChanged& changed) {
  return OwnerChange(id, changed).Walk(top);
}

}  // namespace sandy
