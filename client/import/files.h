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
  // What the file held when it was read. It must still, and a link to it, its mode and its owner
  // are kept. Without this, the file is the user's alone, and its folder is made if need be.
  std::optional<std::string> before;
};

// Writes each beside its target, and only then renames them, in order. If one fails, those before
// it are put back.
absl::Status ChangeFiles(const std::vector<FileChange>& changes);

// Keeps other imports from the folder in which `path` really is, until the result is closed.
absl::StatusOr<UniqueFd> LockFolderOf(const std::string& path);

}  // namespace sandy::importer
