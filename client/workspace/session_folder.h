// Sessions on disk. All of this runs as the user, and follows no symlink.
#pragma once

#include <string>

#include "lib/base/fd.h"
#include "lib/base/names.h"
#include "lib/base/status.h"

namespace sandy::client {

// Makes the folder that holds new sessions, and returns its absolute path. That is `.sandy` in the
// working directory; if the user cannot write there, or it is someone else's, a private folder in
// the temporary directory takes its place.
absl::StatusOr<std::string> MakeSessionsFolder();

// The same folder, if it already holds a session `name` that is the user's own. Makes nothing.
// NOT_FOUND if there is no such session.
absl::StatusOr<std::string> FindSessionsFolder(const SessionName& name);

// One session's folder, known to belong to the user.
class SessionFolder {
 public:
  // `path` is absolute. NOT_FOUND if it is missing.
  static absl::StatusOr<SessionFolder> Open(const std::string& path);
  // ALREADY_EXISTS if something is there.
  static absl::StatusOr<SessionFolder> Create(const std::string& path);

  const std::string& path() const { return path_; }
  std::string scripts_path() const { return path_ + "/scripts"; }
  std::string output_path() const { return path_ + "/output"; }

  // Each makes its folder if that is missing.
  absl::StatusOr<UniqueFd> OpenScripts() const { return OpenPart("scripts"); }
  absl::StatusOr<UniqueFd> OpenOutput() const { return OpenPart("output"); }

  // Replaces scripts/<script> in one step.
  absl::Status WriteScript(const ScriptPath& script, absl::string_view content) const;

  // Writes logs/<run id>.log, and returns its path.
  absl::StatusOr<std::string> WriteLog(const std::string& run_id, absl::string_view text) const;

  // For Sandy's own notes, which lie beside scripts/ and output/.
  int fd() const { return fd_.get(); }
  absl::Status WriteNote(const std::string& name, absl::string_view content) const {
    return Replace(fd(), name, content);
  }

  // Removes the folder and all that it holds.
  absl::Status Remove() const;

 private:
  SessionFolder(std::string path, UniqueFd fd) : path_(std::move(path)), fd_(std::move(fd)) {}

  absl::StatusOr<UniqueFd> OpenPart(const std::string& name) const;
  absl::Status Replace(int folder, const std::string& name, absl::string_view content) const;

  std::string path_;
  UniqueFd fd_;
};

}  // namespace sandy::client
