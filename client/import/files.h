// Changing several of the user's files, all or none.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace sandy::importer {

struct FileChange {
  std::string path;
  std::string text;
  // What the file held when it was read. The change fails if that has changed, and it keeps the
  // file's mode, its owner and any link to it. If absent, the file is created with mode 0600, in a
  // folder that is made if it is missing.
  std::optional<std::string> before;
};

// Writes each beside its target, and only then renames them, in order. If one fails, those before
// it are put back.
absl::Status ChangeFiles(const std::vector<FileChange>& changes);

// Locks the folder that contains `path`, after symlinks, against other imports. The file need not
// exist. Closing the result unlocks it.
absl::StatusOr<UniqueFd> LockFolderOf(const std::string& path);

}  // namespace sandy::importer
