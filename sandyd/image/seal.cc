#include "sandyd/image/seal.h"

#include <sys/stat.h>

#include <filesystem>
#include <vector>

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy {
namespace {

constexpr int kMaxDepth = 64;

class Sealer {
 public:
  absl::Status Visit(int parent, const std::string& name, const std::string& path, int depth) {
    // Check the type before opening, so that a device or FIFO is never opened.
    struct stat info = {};
    RETURN_IF_ERROR(Sys(fstatat(parent, name.c_str(), &info, AT_SYMLINK_NOFOLLOW), path));
    const bool is_folder = S_ISDIR(info.st_mode);
    if (is_folder ? depth > kMaxDepth : !S_ISREG(info.st_mode) || info.st_nlink != 1) {
      return absl::InternalError(Quote(path) + " is a link or special file, or lies too deep");
    }
    ASSIGN_OR_RETURN(const UniqueFd fd, OpenAt(parent, name, O_RDONLY | O_NOFOLLOW));
    const mode_t mode = is_folder || (info.st_mode & S_IXUSR) != 0 ? 0755 : 0644;
    RETURN_IF_ERROR(Sys(fchown(fd.get(), 0, 0), path));
    RETURN_IF_ERROR(Sys(fchmod(fd.get(), mode), path));
    hash_.UpdateField(path);
    hash_.UpdateField(is_folder ? "folder" : absl::StrCat(mode, " ", info.st_size));
    if (!is_folder) return AddContent(fd.get());

    ASSIGN_OR_RETURN(const std::vector<std::string> children, ListDirectory(fd.get()));
    for (const std::string& child : children) {
      RETURN_IF_ERROR(Visit(fd.get(), child, absl::StrCat(path, "/", child), depth + 1));
    }
    return absl::OkStatus();
  }

  SealedTree Finish() {
    tree_.digest = hash_.FinishHex();
    return tree_;
  }

 private:
  absl::Status AddContent(int fd) {
    ++tree_.files;
    while (true) {
      const ssize_t count = read(fd, buffer_.data(), buffer_.size());
      if (count <= 0) return Sys(count, "read");
      hash_.Update({buffer_.data(), static_cast<size_t>(count)});
      tree_.bytes += count;
    }
  }

  Sha256 hash_;
  SealedTree tree_;
  std::string buffer_ = std::string(256 * kKiB, '\0');
};

}  // namespace

absl::StatusOr<SealedTree> SealTree(const std::string& path) {
  Sealer sealer;
  RETURN_IF_ERROR(Annotate(sealer.Visit(AT_FDCWD, path, ".", 0), "cannot seal what was built"));
  return sealer.Finish();
}

absl::Status RemoveTree(const std::string& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  return error ? ErrnoError("remove " + path, error.value()) : absl::OkStatus();
}

}  // namespace sandy
