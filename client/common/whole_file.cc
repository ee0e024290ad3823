#include "client/common/whole_file.h"

#include <unistd.h>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"

namespace sandy::client {

absl::Status WriteWholeFile(int folder, const std::string& name, mode_t mode,
                            const std::function<absl::Status(const UniqueFd&)>& write) {
  const std::string draft = ".sandy-" + RandomHex(8);
  const absl::Cleanup remove_draft = [&] { unlinkat(folder, draft.c_str(), 0); };
  UniqueFd file(openat(folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
  const bool is_unnamed = file.valid();
  if (!is_unnamed) {
    ASSIGN_OR_RETURN(
        file, OwnFd(openat(folder, draft.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode),
                    "create a file in its folder"));
  }
  RETURN_IF_ERROR(write(file));
  RETURN_IF_ERROR(Sys(fdatasync(file.get()), "sync"));
  if (is_unnamed) {
    const std::string self = absl::StrCat("/proc/self/fd/", file.get());
    RETURN_IF_ERROR(
        Sys(linkat(AT_FDCWD, self.c_str(), folder, draft.c_str(), AT_SYMLINK_FOLLOW), "link"));
  }
  return Sys(renameat(folder, draft.c_str(), folder, name.c_str()), "rename");
}

}  // namespace sandy::client
