// The files that a run sees in /workspace/scripts. They are read once and sent by value, so the
// bytes that sandyd hashes, checks and runs are the same, whatever then happens on disk.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/names.h"
#include "lib/base/status.h"

namespace sandy::client {

struct Snapshot {
  // OUT_OF_RANGE if the file, or the snapshot with it, is past a limit of lib/base/limits.h.
  absl::Status Add(const ScriptPath& path, std::string content);
  // Notes that `path` is not among the files.
  void LeaveOut(absl::string_view path, absl::string_view reason);

  std::string script;                        // Which of `files` runs.
  std::map<std::string, std::string> files;  // Contents, by path.
  size_t bytes = 0;
  std::vector<std::string> warnings;
};

// Reads the folder `scripts`, with `content`, if given, in place of `script`.
//
// A fault in `script` itself is an error. Any other entry that cannot be sent (a symlink, a special
// or oversized file, node_modules) is left out with a warning, so that a stray file blocks nothing.
// Too many files or bytes in all is an error, since any choice among them would be a guess.
absl::StatusOr<Snapshot> SnapshotFolder(int scripts, const ScriptPath& script,
                                        const std::optional<std::string>& content);

// Reads the file at `path`, and the files in or below its folder that it imports, directly or
// indirectly.
absl::StatusOr<Snapshot> SnapshotFile(const std::string& path);

}  // namespace sandy::client
