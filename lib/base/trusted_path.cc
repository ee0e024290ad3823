#include "lib/base/trusted_path.h"

#include <sys/stat.h>

#include <deque>
#include <filesystem>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/file.h"

namespace sandy {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;

absl::StatusOr<struct stat> CheckEntry(const fs::path& path, bool is_last) {
  struct stat info = {};
  const std::string name = path.string();
  RETURN_IF_ERROR(Sys(lstat(name.c_str(), &info), name));
  if (info.st_uid != 0) {
    return absl::PermissionDeniedError(absl::StrCat(name, " belongs to uid ", info.st_uid,
                                                    ", not to root; use a path that only root can ",
                                                    "change, or run: chown root ", name));
  }
  // An ACL that lets anyone else write shows in the group bits.
  const bool shared = (info.st_mode & (S_IWGRP | S_IWOTH)) != 0 && !S_ISLNK(info.st_mode);
  const bool sticky_parent = !is_last && S_ISDIR(info.st_mode) && (info.st_mode & S_ISVTX) != 0;
  if (shared && !sticky_parent) {
    return absl::PermissionDeniedError(
        absl::StrCat(name, " is writable by users other than root; run: chmod go-w ", name));
  }
  return info;
}

void PushComponents(const fs::path& path, std::deque<std::string>& pending) {
  const std::vector<std::string> names = absl::StrSplit(path.string(), '/', absl::SkipEmpty());
  pending.insert(pending.begin(), names.begin(), names.end());
}

}  // namespace

// Checking by name is free of races here: each step is taken inside a folder that has just been
// shown to be safe from changes by anyone but root.
absl::StatusOr<UniqueFd> OpenTrusted(const std::string& path, std::optional<mode_t> create_mode) {
  std::error_code error;
  std::deque<std::string> pending;
  PushComponents(fs::absolute(path, error), pending);
  if (error) return ErrnoError(path, error.value());

  fs::path current = "/";
  RETURN_IF_ERROR(CheckEntry(current, /*is_last=*/false).status());
  for (int links = 0; !pending.empty();) {
    const fs::path next = (current / pending.front()).lexically_normal();
    pending.pop_front();
    if (create_mode && mkdir(next.c_str(), *create_mode) == 0) {
      RETURN_IF_ERROR(Sys(chmod(next.c_str(), *create_mode), path));  // Whatever the umask.
    }
    ASSIGN_OR_RETURN(const struct stat info, CheckEntry(next, pending.empty()));
    if (!S_ISLNK(info.st_mode)) {
      current = next;
      continue;
    }
    const fs::path target = fs::read_symlink(next, error);
    if (error || ++links > kMaxLinks) return ErrnoError(path, error ? error.value() : ELOOP);
    if (target.is_absolute()) current = "/";
    PushComponents(target, pending);
  }
  return OpenWithoutLinks(AT_FDCWD, current.string(), O_RDONLY | O_NONBLOCK);
}

}  // namespace sandy
